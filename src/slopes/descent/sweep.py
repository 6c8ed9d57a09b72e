"""Coordinate sweeps, in the plain loops that Numba can compile."""

from __future__ import annotations

from slopes.compute.arrays import Floats, Indices


def sweep(
    hessian: Floats,
    w: Floats,
    gradient: Floats,
    l1: Floats,
    l2: Floats,
    positive: bool,
    settled: float,
    sweeps: int,
    columns: Indices,
) -> bool:
    """Update `w` and `gradient` in place. True once no move gains more than `settled`."""
    for _ in range(sweeps):
        largest = 0.0
        for j in columns:
            if w[j] == 0 and abs(gradient[j]) <= l1[j]:
                continue
            curvature = hessian[j, j] + l2[j]
            if curvature <= 0:
                continue
            pull = curvature * w[j] - gradient[j]
            above, below = max(pull - l1[j], 0.0), 0.0 if positive else min(pull + l1[j], 0.0)
            best = (above + below) / curvature  # The soft threshold.
            move, w[j] = best - w[j], best
            if move:
                gradient += move * hessian[j]
                gradient[j] += move * l2[j]
                largest = max(largest, curvature * move * move)
        if largest <= settled:
            return True
    return False
