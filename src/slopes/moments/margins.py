"""The moments that even the widest data can have, and the line through their means."""

from __future__ import annotations

from copy import copy
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from slopes.compute.arrays import (
    Array,
    Floats,
    beside,
    namespace,
    on_host,
    widened,
)
from slopes.moments.moments import Moments
from slopes.rows.block import Block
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

    def mean_less(self, anchor: Floats) -> Floats:
        """The mean of the inputs, less a point near them."""
        return self.mean[:-1] - anchor


AnyMoments: TypeAlias = Moments | Margins


def centre_of(moments: AnyMoments, intercept: bool) -> Floats:
    """The point that a least-squares line passes through: its inputs, then its target."""
    return moments.mean if intercept else np.zeros_like(moments.mean)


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
    return Line(anchor, float(moments.mean[-1] - moments.mean_less(anchor) @ slopes), slopes)


def margins_of(block: Block) -> Margins:
    """The margins of one block."""
    y = widened(block.net_y)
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
    squared = copy(X.transposed)
    squared.data = squared.data**2
    mean = X.transposed @ weights / weight
    squares = squared @ weights - weight * mean**2
    squares[squares < 1e-13 * weight * mean**2] = 0  # Rounding is all that is left of a constant.
    return np.stack([mean, squares, X.transposed @ pull])
