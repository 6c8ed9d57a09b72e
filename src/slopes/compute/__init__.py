"""Where arithmetic runs: array libraries, threads, compiling, and the one rule for when."""
