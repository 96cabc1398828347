"""The programs and drivers under test, and how each is run."""
