"""The passes over sparse columns, compiled."""

from __future__ import annotations

from typing import Any

import numpy as np

from slopes.compute.arrays import Floats
from slopes.compute.jit import compiled
from slopes.moments.kernels.dense import PITCH, ROWS, Strided, load, new_buffer, strided
from slopes.rows.matrix import Mixed


def by_index(X: Mixed, Y: Floats, weights: Floats | None, origin: Floats) -> tuple[Floats, Floats]:
    """As `gather._by_index`."""
    sparse, width, buffer = X.sparse, X.shape[1], new_buffer(len(origin) + 1)
    among, with_rest = np.zeros((width, width)), np.zeros((width, len(origin) + 1))
    weights = np.ones(len(Y)) if weights is None else np.array(weights, dtype=np.float64)
    buffer[-PITCH:] = 1
    entries = (sparse.indptr, sparse.indices, sparse.data)
    rest = (strided(X.dense.values), strided(Y))
    _scatter(*entries, *rest, weights, np.array(origin), buffer, among, with_rest)
    return among, with_rest


@compiled("contract")
def _scatter(
    starts: Any,
    columns: Any,
    values: Floats,
    X: Strided,
    Y: Strided,
    weights: Floats,
    origin: Floats,
    buffer: Floats,
    among: Floats,
    with_rest: Floats,
) -> None:
    for start in range(0, len(weights), ROWS):
        count = min(ROWS, len(weights) - start)
        load(X, start, count, origin, buffer, PITCH)
        load(Y, start, count, origin[X[3] :], buffer[X[3] * PITCH :], PITCH)
        for r in range(count):
            row = np.uint64(start + r)
            entries = range(np.uint64(starts[row]), np.uint64(starts[row + np.uint64(1)]))
            for k in entries:
                column, weighted = np.uint64(columns[k]), values[k] * weights[row]
                for j in range(with_rest.shape[1]):
                    with_rest[column, j] += weighted * buffer[np.uint64(j * PITCH + r)]
                for other in entries:
                    among[column, np.uint64(columns[other])] += weighted * values[other]


def there_and_back(
    X: Mixed, v: Floats, anchor: Floats, level: float, weights: Floats | None
) -> tuple[Floats, float]:
    """(X − anchor)ᵀ r and Σ r, for r = weights ((X − anchor) v − level).

    The anchor is zero in the sparse columns.
    """
    sparse, product = X.sparse, np.zeros(len(v))
    fitted = X.dense.times(v[X.at], anchor[X.at]) if len(X.at) else np.zeros(X.shape[0])
    fitted -= level
    weights = np.empty(0) if weights is None else np.array(weights, dtype=np.float64)
    _both(sparse.indptr, sparse.indices, sparse.data, np.array(v), weights, fitted, product)
    product[X.at] = X.dense.transposed_times(fitted, anchor[X.at])
    return product, float(fitted.sum())


@compiled("contract", "reassoc")
def _both(
    starts: Any,
    columns: Any,
    values: Floats,
    v: Floats,
    weights: Floats,
    fitted: Floats,
    product: Floats,
) -> None:
    """Add the sparse part to `fitted`, weigh it, and carry it back into `product`."""
    for row in range(len(fitted)):
        entries, height = range(np.uint64(starts[row]), np.uint64(starts[row + 1])), fitted[row]
        for k in entries:
            height += values[k] * v[np.uint64(columns[k])]
        fitted[row] = height = height * weights[row] if len(weights) else height
        for k in entries:
            product[np.uint64(columns[k])] += values[k] * height
