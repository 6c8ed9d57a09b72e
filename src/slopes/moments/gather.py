"""The pass that reads rows into moments."""

from __future__ import annotations

from functools import partial

import numpy as np

from slopes.compute.arrays import Array, Floats, beside, namespace, on_host, widened
from slopes.compute.policy import use_kernels
from slopes.moments.moments import Moments
from slopes.rows.block import Block, Rows, only_block
from slopes.rows.matrix import Dense, Mixed

MAX_WIDTH = 2048
"""Past this many columns, no columns × columns matrix is formed."""

_KERNEL_TYPES = frozenset(map(np.dtype, ("f8", "f4", "i8", "i4", "i2", "i1", "u1")))
_THREAD_CELLS = 2**18
_WRITTEN_OUT = 2**22
"""So many multiplications take less time than it takes to set up a sparse product."""


def gather(rows: Rows, rough: bool = False) -> Moments:
    """The moments of all the rows, in one pass."""
    read = partial(moments_of, rough=rough)
    block = only_block(rows)
    if block and isinstance(block.X, Dense) and suits_kernel(block, block.X.values):
        # The kernel copies nothing, so each thread can take its whole share at once.
        threaded = len(block) * (rows.width + 2) > _THREAD_CELLS
        grain = len(block) - 1 if threaded else len(block)  # One slice would get one thread.
        return rows.cut(grain).reduce(read)
    return for_moments(rows).reduce(read)


def for_moments(rows: Rows) -> Rows:
    """The rows in slices that cost more to read than their moments cost to merge."""
    return rows if rows.grain >= 2 * rows.width else rows.cut(2 * rows.width)


def moments_of(block: Block, rough: bool = False) -> Moments:
    """The moments of one block, in float64 whatever its type, unless they may be `rough`."""
    X = block.X.dense.values if isinstance(block.X, Mixed) else block.X.values
    Y = block.y if block.y.ndim == 2 else block.net_y[:, None]
    products = partial(products_about, block, X, Y, rough=rough)
    origin = _middle(X, Y)
    moments = Moments.from_products(len(block), origin, products(origin))
    if np.count_nonzero(moments.offset**2 * (moments.weight / 64) > moments.squares):
        # Centring would cancel digits, so far is the origin from the mean. Start from the mean.
        moments = Moments.from_products(len(block), moments.mean, products(moments.mean))
    if isinstance(block.X, Mixed):
        return _with_sparse(moments, block, block.X, Y)
    return moments


def products_about(block: Block, X: Array, Y: Array, origin: Floats, rough: bool = False) -> Floats:
    """Σ weight u uᵀ for u = (row − origin, 1), where a row is that of X and then of Y."""
    if suits_kernel(block, X):
        from slopes.moments.kernels.dense import products

        return products(X, Y, block.weights, origin, rough)
    xp, (count, width) = namespace(X), X.shape
    U = xp.empty((len(origin) + 1, count), dtype=xp.float64, device=X.device)
    U[:width, :], U[width:-1, :], U[-1, :] = widened(X).T, widened(Y).T, 1.0
    U[:-1, :] -= beside(origin, U)[:, None]
    if block.weights is not None:
        U *= xp.sqrt(widened(block.weights))
    return on_host(U @ U.T)


def suits_kernel(block: Block, X: Array) -> bool:
    """Whether the compiled kernels should, and can, read these inputs where they lie."""
    return use_kernels(block.compiled) and all(
        isinstance(array, np.ndarray)
        and array.dtype in _KERNEL_TYPES
        and all(stride >= 0 and stride % array.itemsize == 0 for stride in array.strides)
        for array in (X, block.y, block.weights)
        if array is not None
    )


def _middle(X: Array, Y: Array) -> Floats:
    """Each column's median over a few rows: near the mean, and exact for a constant column."""
    step = X.shape[0] // 9 + 1
    few = np.concatenate([on_host(X[::step, :]), on_host(Y[::step, :])], axis=1)
    few.sort(axis=0)
    return few[len(few) // 2]


def _by_index(block: Block, X: Mixed, Y: Floats, origin: Floats) -> tuple[Floats, Floats]:
    """The sparse columns' weighted products: with each other, and with (the rest − origin, 1)."""
    weights = block.weights
    if suits_kernel(block, X.dense.values):
        from slopes.moments.kernels.sparse import by_index

        return by_index(X, Y, weights, origin)
    rest = np.column_stack([X.dense.values, Y, np.ones(len(Y))]) - np.append(origin, 0)
    if X.shape[0] * X.shape[1] ** 2 <= _WRITTEN_OUT:
        columns = X.sparse.toarray()
        weighted = block.weighted(columns.T)
        return weighted @ columns, weighted @ rest
    weighted = X.sparse.T if weights is None else X.sparse.T.multiply(weights)
    return (weighted @ X.sparse).toarray(), weighted @ rest


def _with_sparse(dense: Moments, block: Block, X: Mixed, Y: Floats) -> Moments:
    """Widen the moments of the dense columns by the sparse ones, which are summed by index."""
    width, size = X.shape[1], X.shape[1] + Y.shape[1] + 1
    at, products = np.concatenate([X.at, np.arange(width, size)]), np.zeros((size, size))
    products[:width, :width], products[:width, at] = _by_index(block, X, Y, dense.origin)
    products[at, :] = products[:, at].T
    products[np.ix_(at, at)] = with_ones(dense, dense.origin)
    origin = np.zeros(size - 1)
    origin[at[:-1]] = dense.origin
    return Moments.from_products(dense.count, origin, products)


def with_ones(moments: Moments, point: Floats) -> Floats:
    """Σ weight u uᵀ for u = (row − point, 1): the inverse of `Moments.from_products`."""
    size = moments.origin.shape[-1] + 1
    weight = np.asarray(moments.weight)
    products = np.empty((*weight.shape, size, size))
    products[..., :-1, :-1] = moments.about(point)
    sums = ((moments.origin - point) + moments.offset) * weight[..., None]
    products[..., :-1, -1] = products[..., -1, :-1] = sums
    products[..., -1, -1] = weight
    return products
