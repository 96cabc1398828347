"""Litmus tests: their syntax, and the kernels that run them."""
