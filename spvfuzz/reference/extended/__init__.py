"""The extended instruction sets OpenCL.std and GLSL.std.450. Importing this fills their tables."""

from spvfuzz.reference.extended import geometric, glsl, integer, maths, packing, vectors

DEFINED_IN = (geometric, glsl, integer, maths, packing, vectors)
