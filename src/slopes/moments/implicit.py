"""Moments of data too wide for a columns × columns matrix, which stay implicit in the rows."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from slopes.compute.arrays import (
    EPSILON,
    Array,
    Floats,
    Indices,
    beside,
    namespace,
    on_host,
    widened,
)
from slopes.compute.policy import use_kernels
from slopes.moments.gather import gather
from slopes.moments.moments import Moments
from slopes.rows.block import Block, Rows, select
from slopes.rows.line import Line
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

    def __add__(self, other: Margins) -> Margins:
        weight, gap = self.weight + other.weight, other.mean - self.mean
        pull = gap * (self.weight * other.weight / weight)
        return Margins(
            self.count + other.count,
            weight,
            self.mean + gap * (other.weight / weight),
            self.squares + other.squares + pull * gap,
            self.with_target + other.with_target + pull * gap[-1],
        )


@dataclass(frozen=True)
class ImplicitMoments(Margins):
    """Margins, and the rows from which any other product can be had."""

    rows: Rows

    def normal_equations(self, intercept: bool) -> tuple[RowProducts, Floats, float]:
        """As `Moments.normal_equations`, with XᵀX left as a pass over the rows."""
        anchor = anchor_of(self, intercept)
        away, squares, with_target = self.mean[:-1] - anchor, self.squares[:-1], self.with_target
        if not intercept:
            away, squares = 0 * away, squares + self.weight * away**2
            with_target = with_target + self.weight * self.mean * self.mean[-1]
        rounding = 4 * self.weight * (EPSILON * self.mean[:-1]) ** 2
        squares = np.where(squares > rounding, squares, 0)
        products = RowProducts(
            self.rows, anchor, away, squares, rounding, np.empty((0, len(anchor)))
        )
        return products, with_target[:-1], float(with_target[-1])


@dataclass(frozen=True)
class RowProducts:
    """The matrix Σ weight (x − c)(x − c)ᵀ − Σ u uᵀ, for the vectors u in `removed`."""

    rows: Rows
    anchor: Floats
    away: Floats
    """The centre c, less the anchor."""
    squares: Floats
    rounding: Floats
    """How much of each column's sum of squares may be the rounding of its values."""
    removed: Floats

    def dot(self, v: Floats) -> Floats:
        """Each row is centred before it is summed, or a nearly flat direction would be lost."""
        anchor, level = self.anchor, float(self.away @ v)

        def product(block: Block) -> tuple[Floats, float]:
            X = block.X
            compiled = use_kernels(block.compiled)
            if compiled and isinstance(X, Mixed) and not np.delete(anchor, X.at).any():
                from slopes.moments.kernels.sparse import there_and_back

                return there_and_back(X, v, anchor, level, block.weights)
            pull = block.weighted(X.times(v, anchor) - level)
            return X.transposed_times(pull, anchor), float(namespace(pull).sum(pull))

        if not v.any():
            return np.zeros_like(v)
        products, total = self.rows.reduce(product)
        return products - total * self.away - (self.removed @ v) @ self.removed

    def diagonal(self) -> Floats:
        return np.maximum(self.squares - (self.removed**2).sum(axis=0), 0)

    def less(self, u: Floats) -> RowProducts:
        """This matrix less u uᵀ."""
        return replace(self, removed=np.vstack([self.removed, u]))

    def block(self, columns: Indices) -> Floats:
        """The rows and columns of a few inputs, written out."""
        moments = gather(select(self.rows, columns))
        mean = (moments.origin[:-1] - self.anchor[columns]) + moments.offset[:-1]
        away = np.sqrt(moments.weight) * (mean - self.away[columns])
        removed = self.removed[:, columns]
        return moments.cross[:-1, :-1] + (np.outer(away, away) - removed.T @ removed)


AnyMoments: TypeAlias = Moments | ImplicitMoments
Products: TypeAlias = "Floats | RowProducts"


def anchor_of(moments: AnyMoments, intercept: bool) -> Floats:
    """The mean of each input that lies so far from zero that products with it would lose digits."""
    mean, squares = moments.mean[..., :-1], moments.squares[..., :-1]
    far = np.asarray(moments.weight)[..., None] * mean * mean > 1e4 * squares
    return mean * far if intercept else np.zeros_like(mean)


def through_means(moments: AnyMoments, slopes: Floats, intercept: bool) -> Line:
    """The line with these slopes that passes through the means, or else through the origin."""
    anchor = anchor_of(moments, intercept)
    if not intercept:
        return Line(anchor, 0.0, slopes)
    if isinstance(moments, Moments):
        away = (moments.origin[:-1] - anchor) + moments.offset[:-1]
    else:
        away = moments.mean[:-1] - anchor
    return Line(anchor, float(moments.mean[-1] - away @ slopes), slopes)


def widen(margins: Margins, rows: Rows) -> ImplicitMoments:
    return ImplicitMoments(**vars(margins), rows=rows)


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
    return Margins(len(block), weight, means, sums, products)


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
    squares = squared.T @ weights - weight * mean**2
    squares[squares < 1e-13 * weight * mean**2] = 0  # Rounding is all that is left of a constant.
    return np.stack([mean, squares, sparse.T @ pull])
