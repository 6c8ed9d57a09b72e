"""The graph of the levels, as the three arrays of a CSR matrix."""

from __future__ import annotations

from typing import Any

import numpy as np

from slopes.compute.arrays import Floats, Indices
from slopes.compute.jit import compiled

LANES = 4
"""`through` takes so many vectors at once."""


@compiled()
def pair_weights(
    first: Indices, second: Indices, weights: Floats | None, shape: tuple[int, int]
) -> tuple[Any, Any, Any]:
    """A counting sort by the first level, and then a merge of the repeats in each."""
    ends = np.zeros(shape[0] + 1, np.int64)
    for level in first:
        ends[np.uintp(level) + np.uintp(1)] += 1
    ends = np.cumsum(ends)
    columns, values = np.empty(len(first), np.int32), np.empty(len(first))
    for i in range(len(first)):
        at = np.uintp(ends[np.uintp(first[i])])
        ends[np.uintp(first[i])] += 1
        columns[at], values[at] = second[i], 1.0 if weights is None else weights[i]

    starts, places = np.zeros(shape[0] + 1, np.int32), np.full(shape[1], -1, np.int64)
    read = kept = 0
    for level in range(shape[0]):
        for k in range(read, ends[level]):
            column, value = np.uintp(columns[np.uintp(k)]), values[np.uintp(k)]
            if places[column] < starts[level]:
                places[column], columns[kept], values[kept] = kept, column, value
                kept += 1
            else:
                values[np.uintp(places[column])] += value
        read, starts[level + 1] = ends[level], kept
    return values[:kept], columns[:kept], starts


@compiled("contract")
def through(values: Any, columns: Any, starts: Any, inverse: Floats, v: Floats) -> Floats:
    """Bᵀ diag(inverse) B v, for the rows of B that have these `starts`."""
    out = np.zeros_like(v)
    for row in range(len(inverse)):
        a = b = c = d = 0.0
        for k in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
            j, x = np.uintp(columns[k]), values[k]
            a, b, c, d = a + x * v[j, 0], b + x * v[j, 1], c + x * v[j, 2], d + x * v[j, 3]
        a, b, c, d = a * inverse[row], b * inverse[row], c * inverse[row], d * inverse[row]
        for k in range(np.uintp(starts[row]), np.uintp(starts[row + 1])):
            j, x = np.uintp(columns[k]), values[k]
            p, q, r, s = out[j, 0] + x * a, out[j, 1] + x * b, out[j, 2] + x * c, out[j, 3] + x * d
            out[j, 0], out[j, 1], out[j, 2], out[j, 3] = p, q, r, s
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
