"""A differential fuzzer and reducer for SPIR-V and OpenCL toolchains."""
