"""Ridge, lasso and elastic-net penalties."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slopes.compute.arrays import Floats, Indices


@dataclass(frozen=True)
class Penalty:
    """Σ l1 |w| + ½ Σ l2 w², with a strength for each slope. The intercept is never penalised."""

    l1: Floats
    l2: Floats
    positive: bool = False
    """Whether the slopes are also held at or above zero."""

    @classmethod
    def uniform(cls, width: int, l1: float = 0, l2: float = 0, positive: bool = False) -> Penalty:
        return cls(np.full(width, float(l1)), np.full(width, float(l2)), positive)

    @property
    def smooth(self) -> bool:
        return not (self.positive or np.count_nonzero(self.l1))

    @property
    def absent(self) -> bool:
        return self.smooth and not np.count_nonzero(self.l2)

    @property
    def pure_lasso(self) -> bool:
        """Whether it has a kink, and no ridge part."""
        return not (self.smooth or self.l2.any())

    def __mul__(self, factor: float) -> Penalty:
        return Penalty(self.l1 * factor, self.l2 * factor, self.positive)

    def __getitem__(self, columns: Indices) -> Penalty:
        return Penalty(self.l1[columns], self.l2[columns], self.positive)

    def value(self, w: Floats) -> float:
        return float(self.l1 @ np.abs(w) + (self.l2 * w) @ w / 2)

    def pull(self, gradient: Floats) -> Floats:
        """How hard the smooth part pulls each slope away from zero, in a direction it may go."""
        return -gradient if self.positive else np.abs(gradient)

    def flattening(self, gradient: Floats) -> float:
        """The least multiple of this lasso that holds every slope at 0 against such a gradient."""
        l1, pull = self.l1, self.pull(gradient)
        return float(np.divide(pull, l1, out=np.zeros_like(l1), where=l1 > 0).max(initial=0))

    def subgradient(self, w: Floats, gradient: Floats) -> Floats:
        """The shortest subgradient, given the gradient of the smooth part. Zero at the minimum."""
        at_zero = np.copysign(np.maximum(self.pull(gradient) - self.l1, 0), gradient)
        return np.where(w == 0, at_zero, gradient + np.copysign(self.l1, w))
