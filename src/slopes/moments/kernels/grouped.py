"""The grouped passes, compiled. `slopes.moments.grouped` says what each computes."""

from __future__ import annotations

import numpy as np

from slopes.compute.arrays import Floats, Indices
from slopes.compute.jit import compiled
from slopes.moments.kernels.intrinsics import prefetch

AHEAD = 16
"""How many rows ahead a group's sums are asked for."""

Lanes = tuple[int, ...]
"""An item for each input. A tuple's length is part of its type, so the loops can be unrolled."""


@compiled("contract")
def accumulate(
    columns: Floats,
    y: Floats,
    weights: Floats,
    groups: Indices,
    origin: Floats,
    products: Floats,
    lanes: Lanes,
) -> None:
    width = len(lanes)
    u, size = np.ones(width + 2), width + 2
    # A group's sums are packed, so that many groups' fit in cache.
    packed = np.zeros((len(products), size * (size + 1) // 2))
    for row in range(len(y)):
        group, weight = np.uint64(groups[row]), weights[row]
        soon = groups[min(row + AHEAD, len(y) - 1)]
        prefetch(origin, soon * (width + 1))
        for k in range(0, packed.shape[1] + 7, 8):
            prefetch(packed, soon * packed.shape[1] + k)
        for j in range(width):
            u[j] = columns[j, row] - origin[group, j]
        u[width] = y[row] - origin[group, width]
        for i in range(size):
            weighted = weight * u[i]
            for j in range(i + 1):
                packed[group, i * (i + 1) // 2 + j] += weighted * u[j]
    for k in range(len(products)):
        for i in range(size):
            for j in range(i + 1):
                products[k, i, j] = products[k, j, i] = packed[k, i * (i + 1) // 2 + j]


@compiled("contract")
def project(
    columns: Floats, groups: Indices, centre: Floats, slopes: Floats, root: Floats, lanes: Lanes
) -> tuple[Floats, Floats]:
    width = len(lanes)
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
