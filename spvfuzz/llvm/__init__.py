"""The reader that lowers LLVM IR of kernels to a SPIR-V module."""
