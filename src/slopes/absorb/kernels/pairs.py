"""The graph of the levels, as the three arrays of a CSR matrix."""

from __future__ import annotations

from typing import Any

import numpy as np

from slopes.compute.arrays import Floats, Indices
from slopes.compute.jit import compiled
from slopes.moments.kernels.intrinsics import LANES, add_multiple

_RUN = 64
"""So many rows of the links stay in cache between their two uses."""


@compiled()
def pair_weights(
    first: Indices, second: Indices, weights: Floats | None, shape: tuple[int, int]
) -> tuple[Any, Any, Any]:
    """The rows are in order of their `first` level. Repeats of the second within one are merged."""
    columns, values = np.empty(len(first), np.int32), np.empty(len(first))
    starts, places = np.zeros(shape[0] + 1, np.int32), np.full(shape[1], -1, np.int32)
    row = kept = np.uintp(0)
    for level in range(shape[0]):
        start = np.int32(kept)
        while row < len(first) and first[row] == level:
            column, weight = np.uintp(second[row]), 1.0 if weights is None else weights[row]
            if places[column] < start:
                places[column], columns[kept], values[kept] = kept, column, weight
                kept += np.uintp(1)
            else:
                values[np.uintp(places[column])] += weight
            row += np.uintp(1)
        starts[level + 1] = kept
    return values[:kept], columns[:kept], starts


@compiled()
def counting_order(codes: Indices, count: int) -> Indices:
    """What `argsort` gives, in linear time."""
    starts, order = np.zeros(count + 1, np.intp), np.empty(len(codes), np.intp)
    for code in codes:
        starts[np.uintp(code + 1)] += 1
    starts = np.cumsum(starts)
    for row, code in enumerate(codes):
        order[np.uintp(starts[np.uintp(code)])] = row
        starts[np.uintp(code)] += 1
    return order


@compiled("contract")
def through(links: Any, first: int, inverse: Floats, v: Floats, sums: Floats | None) -> Floats:
    """Bᵀ t, for t = inverse (sums + B v), over some rows of B from the `first`.

    The `links` are B's blocks, each with its first column. `v` has LANES columns, and t replaces
    the `sums`.
    """
    out, t = np.zeros_like(v), np.empty((_RUN, LANES))
    for start in range(0, len(inverse), _RUN):
        count, t[:] = min(_RUN, len(inverse) - start), 0.0
        for values, columns, starts, shift in links:
            own = starts[first + start :]
            for row in range(count):
                for k in range(np.uintp(own[row]), np.uintp(own[row + 1])):
                    add_multiple(t, row * LANES, values[k], v, (shift + columns[k]) * LANES)
        for row in range(count):
            if sums is not None:
                for j in range(sums.shape[1]):
                    t[row, j] += sums[start + row, j]
                    sums[start + row, j] = t[row, j] * inverse[start + row]
            for j in range(LANES):
                t[row, j] *= inverse[start + row]
        for values, columns, starts, shift in links:
            own = starts[first + start :]
            for row in range(count):
                for k in range(np.uintp(own[row]), np.uintp(own[row + 1])):
                    add_multiple(out, (shift + columns[k]) * LANES, values[k], t, row * LANES)
    return out


@compiled()
def joins(columns: Any, starts: Any, count: int) -> int:
    """How many times some row links two sets of columns that were apart: union–find."""
    parents, joined = np.arange(count), 0
    for row in range(len(starts) - 1):
        first = -1
        for k in range(starts[row], starts[row + 1]):
            root = columns[k]
            while parents[root] != root:
                parents[root] = parents[parents[root]]
                root = parents[root]
            if first < 0:
                first = root
            elif root != first:
                parents[max(root, first)] = min(root, first)
                first, joined = min(root, first), joined + 1
        if joined == count - 1:
            break
    return joined
