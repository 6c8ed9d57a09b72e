"""Moments: all that squared loss needs to know about any number of rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from slopes.compute.arrays import Floats, Indices


def outer(a: Floats, b: Floats) -> Floats:
    """The outer product along the last axis."""
    return a[..., :, None] * b[..., None, :]


@dataclass(frozen=True)
class Moments:
    """The weight, means and centred cross-products of some rows: the inputs, then the target.

    With one more leading axis on every field, this is a stack of them, one for each group.
    """

    count: Any
    weight: Any
    origin: Floats
    offset: Floats
    """The mean, less the origin. Kept apart, means that are large and close subtract exactly."""
    cross: Floats
    """Σ weight (z − mean)(z − mean)ᵀ over the rows z."""

    @classmethod
    def from_products(cls, count: Any, origin: Floats, products: Floats) -> Moments:
        """From Σ weight u uᵀ, where u is a row less `origin`, followed by a one."""
        weight, sums = products[..., -1, -1], products[..., :-1, -1]
        offset = sums / (weight + (weight == 0))[..., None]
        cross = outer(offset, -sums)
        cross += products[..., :-1, :-1]
        return cls(count, weight.copy()[()], origin, offset, cross)

    def __add__(self, other: Moments) -> Moments:
        """The moments of both sets of rows, by Chan's pairwise update."""
        weight = self.weight + other.weight
        share = np.asarray(other.weight / (weight + (weight == 0)))[..., None]
        own = np.asarray(self.weight)[..., None]
        origin = np.where(own > 0, self.origin, other.origin)
        gap = (other.origin - origin) + (other.offset - self.offset)
        cross = outer(gap, gap * (own * share))
        cross += self.cross
        cross += other.cross
        return Moments(self.count + other.count, weight, origin, self.offset + share * gap, cross)

    def __getitem__(self, groups: int | Indices) -> Moments:
        """Some members of a stack."""
        parts = self.count, self.weight, self.origin, self.offset, self.cross
        return Moments(*(part[groups] for part in parts))

    @property
    def mean(self) -> Floats:
        return self.origin + self.offset

    @property
    def squares(self) -> Floats:
        """Each column's centred sum of squares."""
        return self.cross.diagonal(0, -2, -1)

    def mean_less(self, anchor: Floats) -> Floats:
        """The mean of the inputs, less a point near them. No digit is lost."""
        return (self.origin[:-1] - anchor) + self.offset[:-1]

    def select(self, columns: Indices) -> Moments:
        """The moments of some of the columns."""
        cross = self.cross[np.ix_(columns, columns)]
        return Moments(self.count, self.weight, self.origin[columns], self.offset[columns], cross)

    def scaled(self, factors: Floats) -> Moments:
        """The moments of the columns, each times its factor."""
        origin, offset = self.origin * factors, self.offset * factors
        return Moments(
            self.count, self.weight, origin, offset, self.cross * outer(factors, factors)
        )

    def about(self, point: Floats) -> Floats:
        """Σ weight (z − point)(z − point)ᵀ"""
        gap = (self.origin - point) + self.offset
        return self.cross + outer(gap, gap * np.asarray(self.weight)[..., None])

    def normal_equations(self, intercept: bool) -> tuple[Floats, Floats, Any]:
        """XᵀX, Xᵀy and yᵀy, weighted: about the means with an intercept, else about zero."""
        cross = self.cross if intercept else self.about(np.zeros(1))
        return cross[..., :-1, :-1], cross[..., :-1, -1], cross[..., -1, -1][()]
