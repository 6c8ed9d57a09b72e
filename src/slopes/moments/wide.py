"""Moments of data too wide for a columns × columns matrix, which stay implicit in the rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from slopes.arrays import Array, Floats, Indices, beside, namespace, on_host, widened
from slopes.effort import use_kernels
from slopes.moments.gather import gather
from slopes.moments.moments import Moments
from slopes.rows.block import Block, Rows, select
from slopes.rows.matrix import Dense, Mixed


@dataclass(frozen=True)
class Margins:
    """The part of the moments that grows only with the width. It merges as `Moments` does."""

    count: int
    weight: float
    mean: Floats
    squares: Floats
    with_target: Floats
    """Each column's centred cross-product with the target."""
    dense: Indices
    """The dense columns among sparse ones."""

    def __add__(self, other: Margins) -> Margins:
        weight, gap = self.weight + other.weight, other.mean - self.mean
        pull = gap * (self.weight * other.weight / weight)
        return Margins(
            self.count + other.count,
            weight,
            self.mean + gap * (other.weight / weight),
            self.squares + other.squares + pull * gap,
            self.with_target + other.with_target + pull * gap[-1],
            self.dense,
        )


@dataclass(frozen=True)
class WideMoments(Margins):
    """Margins, and the rows from which any other product can be had."""

    rows: Rows

    def normal_equations(self, intercept: bool) -> tuple[RowProducts, Floats, float]:
        """As `Moments.normal_equations`, with XᵀX left as a pass over the rows."""
        anchor = anchor_of(self, intercept)
        away = self.mean[:-1] - anchor
        squares = self.squares[:-1] + self.weight * away**2
        products = RowProducts(self.rows, anchor, squares, np.empty((0, len(anchor))))
        with_target = self.with_target
        if intercept:
            products = products.less(np.sqrt(self.weight) * away)
        else:
            with_target = with_target + self.weight * self.mean * self.mean[-1]
        return products, with_target[:-1], float(with_target[-1])


@dataclass(frozen=True)
class RowProducts:
    """The matrix Σ weight (x − anchor)(x − anchor)ᵀ − Σ u uᵀ, for the vectors u in `removed`."""

    rows: Rows
    anchor: Floats
    squares: Floats
    removed: Floats

    def dot(self, v: Floats) -> Floats:
        anchor = self.anchor

        def product(block: Block) -> Floats:
            X = block.X
            compiled = use_kernels(block.compiled)
            if compiled and isinstance(X, Mixed) and not np.delete(anchor, X.at).any():
                from slopes.moments.sparse_kernel import there_and_back

                return there_and_back(X, v, anchor, block.weights)
            return X.transposed_times(block.weighted(X.times(v, anchor)), anchor)

        if not v.any():
            return np.zeros_like(v)
        return self.rows.reduce(product) - (self.removed @ v) @ self.removed

    def diagonal(self) -> Floats:
        return np.maximum(self.squares - (self.removed**2).sum(axis=0), 0)

    def less(self, u: Floats) -> RowProducts:
        """This matrix less u uᵀ."""
        return replace(self, removed=np.vstack([self.removed, u]))

    def block(self, columns: Indices) -> Floats:
        """The rows and columns of a few inputs, written out."""
        moments = gather(select(self.rows, columns))
        away = np.sqrt(moments.weight) * (
            (moments.origin[:-1] - self.anchor[columns]) + moments.offset[:-1]
        )
        removed = self.removed[:, columns]
        return moments.cross[:-1, :-1] + (np.outer(away, away) - removed.T @ removed)


AnyMoments: TypeAlias = Moments | WideMoments
Products: TypeAlias = "Floats | RowProducts"


def anchor_of(moments: AnyMoments, intercept: bool) -> Floats:
    """The mean of each input that lies so far from zero that products with it would lose digits."""
    mean, squares = moments.mean[..., :-1], moments.squares[..., :-1]
    far = np.asarray(moments.weight)[..., None] * mean * mean > 1e4 * squares
    return mean * far if intercept else np.zeros_like(mean)


def widen(margins: Margins, rows: Rows) -> WideMoments:
    return WideMoments(**vars(margins), rows=rows)


def margins_of(block: Block) -> Margins:
    """The margins of one block."""
    y = widened(block.y)
    xp = namespace(y)
    weights = block.weighted(xp.ones_like(y))
    weight = float(xp.sum(weights))
    first = float(y[0])
    mean = first + block.total(y - first) / weight
    pull = block.weighted(y - mean)

    if isinstance(block.X, Dense):
        columns = _dense_margins(block.X, weights, weight, pull)
    else:
        columns = _sparse_margins(block.X, weights, weight, pull)
        columns[:, block.X.at] = _dense_margins(block.X.dense, weights, weight, pull)
    squares = float(pull @ (y - mean))
    means, sums, products = np.column_stack([columns, [mean, squares, squares]])
    dense = block.X.at if isinstance(block.X, Mixed) else np.empty(0, dtype=np.intp)
    return Margins(len(block), weight, means, sums, products, dense)


def _dense_margins(X: Dense, weights: Array, weight: float, pull: Array) -> Floats:
    first = on_host(X.values[0, :])
    shifted = widened(X.values) - beside(first, X.values)
    offset, with_target = on_host(namespace(pull).stack([weights / weight, pull]) @ shifted)
    shifted *= shifted
    squares = np.maximum(on_host(weights @ shifted) - weight * offset**2, 0)
    return np.stack([first + offset, squares, with_target])


def _sparse_margins(X: Mixed, weights: Floats, weight: float, pull: Floats) -> Floats:
    sparse: Any = X.sparse
    squared = type(sparse)((sparse.data**2, sparse.indices, sparse.indptr), shape=sparse.shape)
    mean = sparse.T @ weights / weight
    return np.stack([mean, np.maximum(squared.T @ weights - weight * mean**2, 0), sparse.T @ pull])
