"""Passes for SPIR-V modules, valid or not."""
