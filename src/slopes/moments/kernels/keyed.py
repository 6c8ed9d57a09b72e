"""Sums over the rows that share a key."""

from __future__ import annotations

import numpy as np

from slopes.compute.arrays import Floats, Indices
from slopes.compute.jit import compiled


@compiled("contract")
def add_up(X: Floats, factors: Floats | None, places: Indices, count: int) -> Floats:
    """As `sums_by_place`, about zero."""
    sums = np.zeros((count, X.shape[1] + 1))
    for i in range(len(places)):
        place, factor = np.uintp(places[i]), 1.0 if factors is None else factors[i]
        sums[place, 0] += factor
        for j in range(X.shape[1]):
            sums[place, j + 1] += factor * X[i, j]
    return sums
