"""The printer of SPIR-V, for OpenCL (`Kernel`) and for Vulkan (`GLCompute`)."""
