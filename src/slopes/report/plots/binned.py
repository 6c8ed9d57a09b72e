"""Means over lots of similar rows. A yes or a no shows little until it is averaged."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slopes.compute.arrays import Floats

_MOST_LOTS, _ROWS_A_LOT = 12, 25


@dataclass(frozen=True)
class Binned:
    x: Floats
    y: Floats
    margin: Floats
    """Two standard errors of each `y`."""

    @classmethod
    def of(cls, x: Floats, y: Floats, weights: Floats | None) -> Binned:
        """Rows with the same `x` stay together, and a few distinct values get a lot each."""
        known = np.isfinite(x + y)
        x, y = x[known], y[known]
        weights = np.ones(len(x)) if weights is None else weights[known]
        values, lots = np.unique(x, return_inverse=True)
        if len(values) > 2 * _MOST_LOTS:
            count = int(np.clip(len(x) // _ROWS_A_LOT, 3, _MOST_LOTS))
            edges = np.quantile(x, np.arange(1, count) / count, method="nearest")
            lots = np.unique(np.searchsorted(edges, x), return_inverse=True)[1]
        totals = np.bincount(lots, weights)
        middles, means = (np.bincount(lots, weights * values) / totals for values in (x, y))
        squares = np.bincount(lots, (weights * (y - means[lots])) ** 2)
        return cls(middles, means, 2 * np.sqrt(squares) / totals)
