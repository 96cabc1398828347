"""Mutators of SPIR-V. Each takes a `Bench`, and returns one patch, or None if the module has no place for it."""
