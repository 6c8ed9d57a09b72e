"""The passes over sparse columns, compiled."""

from __future__ import annotations

from typing import Any

import numpy as np

from slopes.compute.arrays import Floats
from slopes.compute.jit import compiled
from slopes.moments.kernels.dense import PITCH, ROWS, Strided, load, new_buffer, strided
from slopes.moments.kernels.intrinsics import LANES, add_multiple, transpose
from slopes.rows.matrix import Mixed


def by_index(X: Mixed, Y: Floats, weights: Floats | None, origin: Floats) -> tuple[Floats, Floats]:
    """As `gather._by_index`."""
    sparse, width, size = X.sparse, X.shape[1], len(origin) + 1
    padded = -(-size // LANES) * LANES
    among, with_rest = np.zeros((width, width)), np.zeros((width, padded))
    weights = np.ones(len(Y)) if weights is None else np.array(weights, dtype=np.float64)
    buffer = new_buffer(padded)
    buffer[(size - 1) * PITCH : size * PITCH] = 1
    entries = (sparse.indptr, sparse.indices, sparse.data)
    rest = (strided(X.dense.values), strided(Y))
    _scatter(*entries, *rest, weights, np.array(origin), buffer, among, with_rest.ravel(), padded)
    # Each pair of entries was added on one side only, and each entry's square was halved.
    return among + among.T, with_rest[:, :size]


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
    size: int,
) -> None:
    by_row, zeros, one = np.empty(ROWS * size), np.zeros(LANES), np.uint64(1)
    for start in range(0, len(weights), ROWS):
        count = min(ROWS, len(weights) - start)
        load(X, start, count, origin, buffer, PITCH)
        load(Y, start, count, origin[X[3] :], buffer[X[3] * PITCH :], PITCH)
        for j in range(0, size, LANES):
            for r in range(0, count, LANES):
                transpose(buffer, j * PITCH + r, PITCH, by_row, r * size + j, size, zeros, 0)
        for r in range(count):
            row = np.uint64(start + r)
            end = np.uint64(starts[row + one])
            for k in range(np.uint64(starts[row]), end):
                column, weighted = np.uint64(columns[k]), values[k] * weights[row]
                for j in range(0, size, LANES):
                    add_multiple(
                        with_rest, np.intp(column) * size + j, weighted, by_row, r * size + j
                    )
                among[column, column] += weighted * values[k] / 2
                for other in range(k + one, end):
                    among[column, np.uint64(columns[other])] += weighted * values[other]


def add_quadratic(sparse: Any, U: Floats, across: Floats, among: Floats, totals: Floats) -> None:
    """Add s · (across u + among[1:, 1:] s), for each sparse row s and its column u of `U`."""
    entries = sparse.indptr, sparse.indices, sparse.data
    _quadratic(*entries, U, np.ascontiguousarray(across), np.ascontiguousarray(among), totals)


@compiled("contract")
def _quadratic(
    starts: Any,
    columns: Any,
    values: Floats,
    U: Floats,
    across: Floats,
    among: Floats,
    totals: Floats,
) -> None:
    one = np.uint64(1)
    for row in range(np.uint64(len(totals))):
        end, total = np.uint64(starts[row + one]), 0.0
        for k in range(np.uint64(starts[row]), end):
            column, pairs = np.uint64(columns[k]), 0.0
            own = among[column + one, column + one] * values[k]
            for j in range(np.uint64(len(U))):
                own += across[column, j] * U[j, row]
            for other in range(k + one, end):
                pairs += among[column + one, np.uint64(columns[other]) + one] * values[other]
            total += values[k] * (own + 2 * pairs)
        totals[row] += total


def there_and_back(
    X: Mixed, v: Floats, anchor: Floats, fitted: Floats, weights: Floats | None
) -> tuple[Floats, float]:
    """As in `products`, from the start `fitted`. The anchor is zero in the sparse columns."""
    sparse, product = X.sparse, np.zeros(len(v))
    if len(X.at):
        fitted += X.dense.times(v[X.at], anchor[X.at])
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
