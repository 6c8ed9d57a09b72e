"""Finding the flat directions of data too wide to whiten.

A small gradient shows that a point is near the minimum only if the cost curves in every direction.
So descend on a problem whose answer is known: a target of zero, from random slopes. What descent
removes was curved. What it leaves is either a direction that changes no fitted value, or one that
changes them faintly, which then joins the preconditioner.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import Enum, auto

import numpy as np

from slopes.compute.arrays import Floats
from slopes.descent.hessian import FIRM_RIDGE, FLAT, Conditioning, Hessian
from slopes.descent.loop import Stop, minimise
from slopes.descent.point import Point
from slopes.descent.quadratic import QuadraticForm, RidgeObjective
from slopes.descent.rules import ConjugateGradient
from slopes.moments.scaling import Deflated, Scaling
from slopes.moments.whiten import REDUNDANT

GONE = 1e-5
"""Random slopes start at about 1 in each direction, and this small by chance once in 100,000."""
MAX_DIRECTIONS = 64
MAX_STEPS = 10_000
_RESTARTS = 40


def find_flat_directions(hessian: Hessian, rounding: Floats, ridge: Floats) -> Conditioning:
    """`rounding` is how much of each diagonal entry may be the rounding of its column."""
    squares = hessian.diagonal() + ridge
    metric = Deflated(Scaling.of(squares), np.empty((len(squares), 0)))
    from_ridge = float((ridge[squares > 0] / squares[squares > 0]).min(initial=1))
    if from_ridge >= FIRM_RIDGE:
        return Conditioning(metric, from_ridge)

    search, random = _Search(hessian, rounding, ridge, metric.scaling), np.random.default_rng(0)
    for _ in range(MAX_DIRECTIONS):
        start = random.normal(size=len(squares)) * np.sqrt(metric.scaling.inverse_squares)
        left, point = search.leftover(start, metric.directions)
        if left is _Left.CURVED:
            break
        if left is not _Left.FLAT:
            return Conditioning(metric, FLAT, point.w if left is _Left.NULL else None)
        direction = point.w / np.sqrt(2 * point.cost)
        metric = replace(metric, directions=np.column_stack([metric.directions, direction]))
    return Conditioning(metric, from_ridge)


class _Left(Enum):
    """What is left of the random slopes."""

    NOTHING = auto()
    NULL = auto()
    FLAT = auto()
    CURVED = auto()


@dataclass
class _Search:
    hessian: Hessian
    rounding: Floats
    ridge: Floats
    scaling: Scaling
    steps: int = 0

    def leftover(self, w: Floats, known: Floats) -> tuple[_Left, Point]:
        """Descend until no curved direction is left of `w`, nor any of the `known` flat ones.

        Steps carry the cost along, and it soon drowns in rounding, so each run is judged afresh.
        """
        for _ in range(_RESTARTS):
            product = self.hessian.dot(w)
            form = QuadraticForm(self.hessian, product, max(float(w @ product), 0) / 2, w)
            objective = _UntilFlat(form, self.scaling, self.ridge, rounding=self.rounding)
            point = objective.at(w)
            left = objective.left(point)
            if left is _Left.CURVED:
                stop = Stop(0, MAX_STEPS - self.steps)
                run = minimise(objective, ConjugateGradient(self.scaling), point, stop)
                w, self.steps = run.point.w, self.steps + run.steps
                if not run.steps:
                    break
                continue
            shared = point.gradient @ known
            w = w - known @ shared
            if left is not _Left.FLAT or shared @ shared < 1e-2 * point.cost:
                return left, replace(point, w=w)
        return _Left.CURVED, point


@dataclass(frozen=True)
class _UntilFlat(RidgeObjective):
    """A form whose minimum is at zero. A point is optimal once no curved direction is left."""

    metric: Scaling
    rounding: Floats = field(kw_only=True)

    def at(self, w: Floats, gradient: Floats | None = None) -> Point:
        point = super().at(w, gradient)
        point.optimality = float(self.left(point) is _Left.CURVED)
        return point

    def left(self, point: Point) -> _Left:
        length = self.metric.length(point.w)
        if length <= GONE:
            return _Left.NOTHING
        if 2 * point.cost <= (REDUNDANT * length) ** 2 + 4 * self.rounding @ point.w**2:
            return _Left.NULL
        flat = self.metric.norm(point.gradient) ** 2 <= FLAT * 2 * point.cost
        return _Left.FLAT if flat else _Left.CURVED
