"""SPIR-V modules, driven by the Khronos grammar files."""
