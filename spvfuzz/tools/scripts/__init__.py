"""Host programs. They import nothing of spvfuzz, so that they can travel with a bug report."""
