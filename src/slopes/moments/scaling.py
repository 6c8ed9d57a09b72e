"""The metrics that stand in for whitening, where there are too many columns to whiten."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slopes.compute.arrays import Floats


@dataclass(frozen=True)
class Scaling:
    """The metric of z-scoring."""

    inverse_squares: Floats

    @classmethod
    def of(cls, squares: Floats) -> Scaling:
        return cls(np.divide(1, squares, out=np.zeros_like(squares), where=squares > 0))

    def solve(self, gradient: Floats) -> Floats:
        return gradient * self.inverse_squares

    def norm(self, gradient: Floats) -> Floats:
        return gradient.dot(gradient * self.inverse_squares) ** 0.5

    def length(self, w: Floats) -> float:
        """Of some slopes, on z-scored columns."""
        used = self.inverse_squares > 0
        return float(np.sqrt(w[used] ** 2 @ (1 / self.inverse_squares[used])))


@dataclass(frozen=True)
class Deflated:
    """Z-scoring, and whitening along the few directions that z-scoring leaves flat."""

    scaling: Scaling
    directions: Floats
    """One in each column, of the length at which the curvature along it is 1."""

    def solve(self, gradient: Floats) -> Floats:
        step = self.scaling.solve(gradient)
        return (
            step + self.directions @ (gradient @ self.directions) if self.directions.size else step
        )

    def norm(self, gradient: Floats) -> Floats:
        norm = self.scaling.norm(gradient)
        if not self.directions.size:
            return norm
        return np.hypot(norm, np.linalg.norm(gradient @ self.directions))

    @property
    def gain(self) -> float:
        """How many times the norm may magnify the rounding of a z-scored gradient."""
        return 1 + sum(map(self.scaling.length, self.directions.T))
