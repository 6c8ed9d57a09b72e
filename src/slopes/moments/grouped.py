"""The moments of every group of rows, in one pass."""

from __future__ import annotations

import numpy as np

from slopes.compute.arrays import Floats, Indices
from slopes.compute.policy import use_kernels
from slopes.moments.moments import Moments
from slopes.rows.block import Block, Rows
from slopes.rows.source import grain_for


def for_groups(rows: Rows, count: int) -> Rows:
    """The rows in slices that cost more to read than `count` groups' results cost to merge."""
    return rows.cut(max(grain_for(rows.width), min(64 * count, 2**23 // (rows.width + 2))))


def grouped_moments(block: Block, count: int) -> Moments:
    """A stack of `count` moments, one for each of the block's groups."""
    X, weights = block.X.minus(), block.weighted(np.ones(len(block)))
    example = np.zeros(count, dtype=np.intp)
    example[block.group_codes] = np.arange(len(block))
    origin = np.column_stack([X[example], block.y[example]])
    products = grouped_products(X, block.y, weights, block.group_codes, origin, block.compiled)
    return Moments.from_products(np.bincount(block.group_codes, minlength=count), origin, products)


def grouped_products(
    X: Floats, y: Floats, weights: Floats, groups: Indices, origin: Floats, compiled: bool
) -> Floats:
    """For each group, Σ weight u uᵀ with u = (row − the group's origin, 1)."""
    size = origin.shape[1] + 1
    products = np.empty((len(origin), size, size))
    if use_kernels(compiled):
        from slopes.moments.kernels.grouped import accumulate

        accumulate(
            np.ascontiguousarray(X.T),
            np.require(y, np.float64, ["C", "W"]),
            weights,
            groups,
            origin,
            products,
            (0,) * X.shape[1],
        )
        return products
    U = np.vstack([X.T, y])
    U -= origin.T.take(groups, axis=1)
    for i, weighted in enumerate([*(U * weights), weights]):
        for j in range(i, size):
            terms = weighted * U[j] if j < len(U) else weighted
            products[:, i, j] = products[:, j, i] = np.bincount(groups, terms, len(origin))
    return products


def grouped_leverage(
    X: Floats, groups: Indices, centre: Floats, slopes: Floats, root: Floats, compiled: bool
) -> tuple[Floats, Floats]:
    """For each row, u · slopes and ‖rootᵀ u‖², where u = x − centre, all of the row's group."""
    if use_kernels(compiled):
        from slopes.moments.kernels.grouped import project

        return project(
            *map(np.ascontiguousarray, (X.T, groups, centre, slopes, root)), (0,) * X.shape[1]
        )
    U, distance = X.T - centre.T.take(groups, axis=1), np.zeros(len(X))
    for j, column in enumerate(root.T, 1):  # The root is upper triangular.
        distance += np.einsum("ij,ij->j", U[:j], column[:j].take(groups, axis=1)) ** 2
    return np.einsum("ij,ij->j", U, slopes.T.take(groups, axis=1)), distance
