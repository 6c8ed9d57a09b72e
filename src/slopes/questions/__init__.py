"""What can be asked of a finished fit: tests, effects, mean intervals and diagnostics."""
