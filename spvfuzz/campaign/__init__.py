"""Fuzzing campaigns: settings, scheduling, workers and the store."""
