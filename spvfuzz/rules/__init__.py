"""Validity rules of SPIR-V and of its environments: each can check a module, and break one."""
