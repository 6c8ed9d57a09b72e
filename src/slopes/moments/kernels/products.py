"""A product with dense rows and then with their transpose, compiled. The rows are read once."""

from __future__ import annotations

from typing import Any

import numpy as np

from slopes.compute.arrays import Floats
from slopes.compute.jit import compiled
from slopes.moments.kernels.dense import Strided, strided

_ROWS = 256
"""Of a matrix that is held by column, so many rows stay in cache between the two products."""


def there_and_back(
    X: Any, v: Floats, anchor: Floats, start: Floats, weights: Floats | None
) -> tuple[Floats, float]:
    """(X − anchor)ᵀ r and Σ r, for r = weights (start + (X − anchor) v). It overwrites `start`.

    X is of any type, and either its rows or its columns are contiguous.
    """
    weights = np.ones(len(X)) if weights is None else np.array(weights, dtype=np.float64)
    product, both = np.zeros(len(v)), _by_row if X.strides[1] == X.itemsize else _by_column
    both(strided(X), np.array(v), np.array(anchor), weights, start, product)
    return product, float(start.sum())


@compiled("contract", "reassoc")
def _by_row(
    X: Strided, v: Floats, anchor: Floats, weights: Floats, pull: Floats, product: Floats
) -> None:
    """Four rows at a time, so that each slope is fetched once for all of them."""
    memory, down, _, width = X
    last = len(pull) - 1
    for row in range(0, len(pull), 4):
        a, b = memory[row * down :], memory[min(row + 1, last) * down :]
        c, d = memory[min(row + 2, last) * down :], memory[min(row + 3, last) * down :]
        of_a = of_b = of_c = of_d = 0.0
        for j in range(width):
            of_a += (a[j] - anchor[j]) * v[j]
            of_b += (b[j] - anchor[j]) * v[j]
            of_c += (c[j] - anchor[j]) * v[j]
            of_d += (d[j] - anchor[j]) * v[j]
        of_a = _finished(pull, weights, row, of_a)
        of_b = _finished(pull, weights, row + 1, of_b)
        of_c = _finished(pull, weights, row + 2, of_c)
        of_d = _finished(pull, weights, row + 3, of_d)
        for j in range(width):
            product[j] += (
                (a[j] - anchor[j]) * of_a
                + (b[j] - anchor[j]) * of_b
                + (c[j] - anchor[j]) * of_c
                + (d[j] - anchor[j]) * of_d
            )


@compiled("contract")
def _finished(pull: Floats, weights: Floats, row: int, height: float) -> float:
    """The row's r, which is 0 past the last row."""
    if row >= len(pull):
        return 0.0
    pull[row] = (pull[row] + height) * weights[row]
    return pull[row]


@compiled("contract", "reassoc")
def _by_column(
    X: Strided, v: Floats, anchor: Floats, weights: Floats, pull: Floats, product: Floats
) -> None:
    memory, _, across, width = X
    for start in range(0, len(pull), _ROWS):
        own = pull[start : start + _ROWS]
        for j in range(width):
            values, centre, slope = memory[start + j * across :], anchor[j], v[j]
            for r in range(len(own)):
                own[r] += (values[r] - centre) * slope
        own *= weights[start : start + _ROWS]
        for j in range(width):
            values, centre, total = memory[start + j * across :], anchor[j], 0.0
            for r in range(len(own)):
                total += (values[r] - centre) * own[r]
            product[j] += total
