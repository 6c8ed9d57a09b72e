"""Quantile loss as the linear program that it is."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from slopes.compute.arrays import EPSILON, Floats
from slopes.descent.point import Point

_NEAR = 1e-9
"""A gap under this share of the size may end the steps, so it is checked."""
_DRIFT = 1e-12
"""The first steps are as long as the residuals, and may leave this share of them as rounding."""


class Iterate(NamedTuple):
    """A line and a certificate for it, in which every number stays positive."""

    line: Floats
    parts: Floats
    """Two rows: what lies outside the corner of the residual is the first less the second."""
    slack: Floats
    """Two rows: how far each row's score is from its upper limit q and from its lower, q − 1."""


@dataclass(frozen=True)
class LinearProgram:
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
        shrink, scores = self.ridge.dot(w.line).dot(self.ridge), self.scores(w)
        gradient = shrink + self.slope - scores.dot(self.X)
        above, below = w.parts.sum(axis=1).tolist()
        cost = self.quantile * above + (1 - self.quantile) * below
        cost += (self.corner * scores).dot(scores) / 2
        # The gap bounds the excess cost only while the scores balance.
        imbalance = np.abs(gradient / self._reach).max(initial=0)
        gap = float(np.vdot(w.parts, w.slack))
        if gap < _NEAR * self.size:
            gap = max(gap, self._true_gap(w.line, scores))
        optimality = float(max(gap / self.size, 1e-2 * imbalance))
        return Point(w, cost + (shrink / 2 + self.slope).dot(w.line), gradient, optimality)

    def _true_gap(self, line: Floats, scores: Floats) -> float:
        """The gap from the line's own residuals, from which the parts may have drifted."""
        residual = self.y - self.X @ line
        steepest = np.where(residual > 0, self.quantile, self.quantile - 1)
        inside = np.abs(residual) < self.corner * np.abs(steepest)
        own = np.divide(residual, self.corner, out=steepest, where=inside)
        rounding = 8 * EPSILON * (np.abs(self.y) + self._magnitudes @ np.abs(line))
        gaps = (own - scores) * (residual - self.corner * (own + scores) / 2)
        return float(np.maximum(gaps - rounding, 0).sum() - _DRIFT * np.abs(self.y).sum())

    @cached_property
    def _magnitudes(self) -> Floats:
        return np.abs(self.X, order="F")

    @cached_property
    def _reach(self) -> Floats:
        shrinks = np.linalg.norm(self.ridge, axis=0) * np.sqrt(self.size)
        return self._magnitudes.sum(axis=0) + shrinks + 1e-300
