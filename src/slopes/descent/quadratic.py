"""Squared loss on the moments: a quadratic form, alone or under a penalty."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from slopes.compute.arrays import Floats, dot
from slopes.descent.hessian import FLAT, Hessian
from slopes.descent.point import Metric, Point
from slopes.losses.penalty import Penalty


@dataclass(frozen=True)
class QuadraticForm:
    """height + slope · d + ½ dᵀ hessian d, where d = w − base. It may be one for each group."""

    hessian: Hessian
    slope: Floats
    height: Any
    base: Floats | None = None
    """None is zero."""

    def at(self, w: Floats, gradient: Floats | None = None) -> tuple[Any, Floats]:
        """The cost and the gradient. A caller that already knows the gradient can pass it in."""
        distance = w if self.base is None else w - self.base
        if gradient is None:
            gradient = self.slope + self.hessian.dot(distance)
        # On a parabola, the rise is the distance times the mean of the slopes at both ends.
        return self.height + dot(distance, self.slope + gradient) / 2, gradient


def principal_axes(hessian: Floats) -> tuple[Floats, Floats]:
    """The curvatures, flattest first, and their directions. Level ones are left out."""
    curvatures, directions = np.linalg.eigh(hessian)
    curved = curvatures > 1e-14 * curvatures[-1]
    return curvatures[curved], directions[:, curved]


def extremes(curvatures: Floats) -> tuple[float, float]:
    """The flattest that a rate can be tuned to, and the steepest."""
    flattest, steepest = curvatures[[0, -1]].tolist()
    return max(flattest, FLAT * steepest), steepest


@dataclass(frozen=True)
class RidgeObjective:
    """A quadratic form with a ridge penalty. Optimality is the gradient's length in the metric.

    In the whitened metric that is the distance of the fitted values from the best ones, here as a
    fraction of the spread of the target.
    """

    form: QuadraticForm
    metric: Metric
    ridge: Floats | None = None

    @cached_property
    def spread(self) -> Any:
        return (2 * self.form.height + (self.form.height == 0)) ** 0.5

    def curvature(self, direction: Floats) -> Floats:
        """How the gradient changes along `direction`."""
        change = self.form.hessian.dot(direction)
        return change if self.ridge is None else change + self.ridge * direction

    def at(self, w: Floats, gradient: Floats | None = None) -> Point:
        """The point at `w`. A rule that already knows the gradient there can pass it in."""
        if self.ridge is None:
            cost, gradient = self.form.at(w, gradient)
        else:
            shrink = self.ridge * w
            cost, gradient = self.form.at(w, None if gradient is None else gradient - shrink)
            cost, gradient = cost + shrink.dot(w) / 2, gradient + shrink
        optimality = self.metric.norm(gradient) / self.spread
        return Point(w, cost, gradient, optimality if w.ndim == 1 else optimality.max(initial=0))


@dataclass(frozen=True)
class LassoObjective:
    """A quadratic form with a lasso or a sign constraint. Its gradient is the smooth part's.

    Optimality is the duality gap, a proven bound on the excess cost, relative to the cost. With no
    lasso term there is no such bound, and it is the length of the shortest subgradient.
    """

    form: QuadraticForm
    penalty: Penalty

    @cached_property
    def squares(self) -> Floats:
        return self.form.hessian.diagonal() + self.penalty.l2

    def at(self, w: Floats) -> Point:
        penalty, shrink = self.penalty, self.penalty.l2 * w
        smooth, gradient = self.form.at(w)
        smooth, kink = float(smooth + shrink.dot(w) / 2), float(penalty.l1.dot(np.abs(w)))
        gradient += shrink
        height = float(self.form.height) or 1.0
        if self._inverse_l1 is None:
            excess = penalty.subgradient(w, gradient) ** 2 / np.maximum(self.squares, 1e-300)
            return Point(w, smooth + kink, gradient, float(np.sqrt(excess.sum() / (2 * height))))
        # Scaled until it pulls no slope harder than the penalty, the residual is dual feasible.
        scale = 1 / (penalty.pull(gradient) * self._inverse_l1).max(initial=1.0)
        gap = smooth * (1 - scale) ** 2 + scale * w.dot(gradient) + kink
        # A cost far below the form's height is known only to the rounding of that height.
        return Point(w, smooth + kink, gradient, abs(gap) / (abs(smooth) + kink + 1e-3 * height))

    @property
    def has_gap(self) -> bool:
        return self._inverse_l1 is not None

    @cached_property
    def _inverse_l1(self) -> Floats | None:
        l1 = np.where(self.squares > 0, self.penalty.l1, np.inf)
        return 1 / l1 if (l1 * l1 > 1e-20 * self.form.height * self.squares).all() else None
