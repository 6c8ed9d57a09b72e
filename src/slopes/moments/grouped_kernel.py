"""The grouped passes, compiled. `slopes.moments.grouped` says what each computes."""

from __future__ import annotations

import numpy as np

from slopes.arrays import Floats, Indices
from slopes.jit import compiled


@compiled("contract")
def accumulate(
    columns: Floats, y: Floats, weights: Floats, groups: Indices, origin: Floats, products: Floats
) -> None:
    width = len(columns)
    u = np.ones(width + 2)
    for row in range(len(y)):
        group = np.uint64(groups[row])
        for j in range(width):
            u[j] = columns[j, row] - origin[group, j]
        u[width] = y[row] - origin[group, width]
        for i in range(width + 2):
            weighted = weights[row] * u[i]
            for j in range(i + 1):
                products[group, i, j] += weighted * u[j]
    for square in products:
        for i in range(width + 2):
            for j in range(i):
                square[j, i] = square[i, j]


@compiled("contract")
def project(
    columns: Floats, groups: Indices, centre: Floats, slopes: Floats, root: Floats
) -> tuple[Floats, Floats]:
    width = len(columns)
    u, fitted, distance = np.empty(width), np.empty(len(groups)), np.empty(len(groups))
    for row in range(len(groups)):
        group = np.uint64(groups[row])
        height = squares = 0.0
        for j in range(width):
            u[j] = columns[j, row] - centre[group, j]
            height += u[j] * slopes[group, j]
            whitened = 0.0
            for i in range(j + 1):  # The root is upper triangular.
                whitened += u[i] * root[group, i, j]
            squares += whitened * whitened
        fitted[row], distance[row] = height, squares
    return fitted, distance
