"""From what the caller has, a table or arrays, here or on a cluster, to rows that solvers read."""
