"""The passes over the rows, compiled by Numba. Each has a plain twin that says what it computes."""
