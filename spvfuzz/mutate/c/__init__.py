"""Mutators of OpenCL C. Each takes a `Page`, and returns the new text, or None if there is no place for it."""
