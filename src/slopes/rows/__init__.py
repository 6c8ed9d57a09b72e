"""Numeric rows in blocks, and the one thing done with them: map a function, merge the results."""
