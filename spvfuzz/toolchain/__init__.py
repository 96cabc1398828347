"""Installing and finding releases of the tools under test."""
