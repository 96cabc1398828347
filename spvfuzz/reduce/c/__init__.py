"""Passes for OpenCL C and C++ for OpenCL, on the syntax tree of the text."""
