"""Writes a finding as a regression test in the form that its project expects, or as a bug report."""
