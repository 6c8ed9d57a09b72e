"""What the size of the noise follows: the rows' weights, some inputs, or the fitted value."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slopes.compute.arrays import Floats, on_host
from slopes.rows.matrix import Matrix


@dataclass(frozen=True)
class Followed:
    """Something that the noise may follow."""

    columns: range | None
    """A numeric input's column, or all of a category's. None is the fitted value."""
    by_level: bool = False

    def values(self, X: Matrix, fitted: Floats) -> Floats:
        """A category's are its columns' places from 1, and 0 at the baseline."""
        if self.columns is None:
            return fitted
        places = np.arange(1.0, len(self.columns) + 1)
        return on_host(X.select(np.array(self.columns)).times(places, 0 * places))


@dataclass(frozen=True)
class SpreadFactor:
    followed: Followed
    knots: Floats
    sizes: Floats

    def at(self, values: Floats) -> Floats:
        return extended(values, self.knots, self.sizes)


@dataclass(frozen=True)
class Spread:
    factors: tuple[SpreadFactor, ...] = ()
    power: float = 0.0
    """The noise's variance goes as the row's weight to minus this power."""

    def at(self, X: Matrix, fitted: Floats, weights: Floats | None = None) -> Floats:
        size = np.ones(len(fitted)) if weights is None else weights ** (-self.power / 2)
        for factor in self.factors:
            size *= factor.at(factor.followed.values(X, fitted))
        return size


def extended(values: Floats, knots: Floats, sizes: Floats) -> Floats:
    """Interpolate the sizes. Past either end they go on growing if they were, or else are level."""
    found = np.interp(values, knots, sizes)
    middle = (len(knots) - 1) // 2
    for end, inner in (0, len(knots) - 1 - middle), (-1, middle):
        if sizes[end] > sizes[inner] and knots[end] != knots[inner]:
            beyond = np.maximum((values - knots[end]) / (knots[end] - knots[inner]), 0)
            found += beyond * (sizes[end] - sizes[inner])
    return found
