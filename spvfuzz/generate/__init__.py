"""Random kernels that are valid, defined and end."""
