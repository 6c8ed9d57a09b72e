"""Squared loss on the rows, in compensated arithmetic: for data whose moments lost digits."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from slopes.compute.arrays import Floats
from slopes.descent.point import Metric, Point
from slopes.moments.compensated import residual_products
from slopes.moments.margins import AnyMoments
from slopes.moments.twofold import Twofold
from slopes.moments.whiten import Whitening
from slopes.rows.block import Rows


@dataclass(frozen=True)
class WithLevel:
    """A metric for the slopes, extended to (level, slopes)."""

    slopes: Metric
    away: Floats
    """The mean of the inputs, less the anchor."""
    inverse_weight: float
    """0 holds the level where it is."""

    @classmethod
    def of(cls, slopes: Metric, moments: AnyMoments, anchor: Floats, intercept: bool) -> WithLevel:
        if not intercept:
            return cls(slopes, np.zeros_like(anchor), 0.0)
        return cls(slopes, moments.mean_less(anchor), 1 / moments.weight)

    def solve(self, gradient: Floats) -> Floats:
        step = self.slopes.solve(gradient[1:] - self.away * gradient[0])
        return np.concatenate([[gradient[0] * self.inverse_weight - self.away @ step], step])

    def norm(self, gradient: Floats) -> Floats:
        return np.sqrt(np.abs(gradient @ self.solve(gradient)))

    def root(self, whitening: Whitening) -> Floats:
        """The whitening basis of (level, slopes). Its first column is zero with no intercept."""
        root = np.zeros((len(self.away) + 1, whitening.root.shape[1] + 1))
        root[0, 0], root[0, 1:] = np.sqrt(self.inverse_weight), -self.away @ whitening.root
        root[1:, 1:] = whitening.root
        return root


@dataclass(frozen=True)
class ExactSquares:
    """½ Σ weight residual² + ½ Σ ridge slope², as a function of (level, slopes).

    Optimality is the largest relative change that one more step would make to a coefficient.
    """

    rows: Rows
    anchor: Floats
    metric: WithLevel
    ridge: Floats
    negligible: Floats
    """For each coefficient, a size below which its relative error is of no account."""

    def at(self, w: Twofold) -> Point:
        squares, products = self.rows.reduce(partial(residual_products, anchor=self.anchor, w=w))
        shrink = np.append(0, self.ridge * w.high[1:])
        gradient = (shrink - products.high) - products.low
        change = np.abs(self.metric.solve(gradient)) / (np.abs(w.high) + self.negligible + 1e-300)
        return Point(w, (squares + shrink @ w.high) / 2, gradient, float(change.max()))
