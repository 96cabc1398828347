"""Runs saved findings again."""
