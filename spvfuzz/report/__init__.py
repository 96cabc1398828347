"""Presenting results to people."""
