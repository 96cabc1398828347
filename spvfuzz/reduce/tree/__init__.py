"""Passes for the tree of a generated kernel, whose candidates are checked in-process before any tool runs."""
