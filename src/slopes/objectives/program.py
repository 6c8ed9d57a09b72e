"""Quantile loss as the linear program that it is."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from slopes.arrays import Floats
from slopes.objectives.point import Point


class Iterate(NamedTuple):
    """A line and a certificate for it, in which every number stays positive."""

    line: Floats
    parts: Floats
    """Two rows: what lies outside the corner of the residual is the first less the second."""
    slack: Floats
    """Two rows: how far each row's score is from its upper limit q and from its lower, q − 1."""


@dataclass(frozen=True)
class Program:
    """Σ quantile loss(y − X w) + ½ ‖ridge w‖² + slope · w, for a few rows held in memory.

    The gradient is that of the Lagrangian. Optimality is the duality gap, relative to `size`.
    """

    X: Floats
    y: Floats
    quantile: float
    ridge: Floats
    slope: Floats
    size: float
    corner: Floats | float = 0.0
    """The width over which each row's corner is rounded off. Within it, the score is r / corner."""

    def scores(self, w: Iterate) -> Floats:
        """The derivative of each row's loss."""
        return self.quantile - w.slack[0]

    def start(self) -> Iterate:
        margin = np.abs(self.y).mean() + 1e-3 * self.size / len(self.y)
        parts = np.maximum([self.y, -self.y], 0) + margin
        slack = np.repeat([[self.quantile], [1 - self.quantile]], len(self.y), axis=1)
        return Iterate(np.zeros(self.X.shape[1]), parts, slack)

    def at(self, w: Iterate) -> Point:
        shrink, scores = self.ridge @ w.line @ self.ridge, self.scores(w)
        gradient = shrink + self.slope - scores @ self.X
        above, below = w.parts.sum(axis=1)
        cost = self.quantile * above + (1 - self.quantile) * below
        cost += (self.corner * scores) @ scores / 2
        # The gap bounds the excess cost only while the scores balance.
        imbalance = np.abs(gradient / self._reach).max(initial=0)
        optimality = float(max(np.vdot(w.parts, w.slack) / self.size, 1e-2 * imbalance))
        return Point(w, cost + (shrink / 2 + self.slope) @ w.line, gradient, optimality)

    @cached_property
    def _reach(self) -> Floats:
        shrinks = np.linalg.norm(self.ridge, axis=0) * np.sqrt(self.size)
        return np.abs(self.X).sum(axis=0) + shrinks + 1e-300
