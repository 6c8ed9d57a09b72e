"""The step rule for a lasso whose Hessian is left in the rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from slopes.descent.loop import Status, Stop, minimise
from slopes.descent.point import Point
from slopes.descent.quadratic import LassoObjective, QuadraticForm, RidgeObjective
from slopes.descent.rules import ConjugateGradient
from slopes.hessians.dense import DenseHessian
from slopes.moments.gather import MAX_WIDTH
from slopes.moments.scaling import Scaling

_MANY = 350
"""The moments of twice so many columns cost more than a descent by passes."""
_MOST_PASSES, _REDUCTION = 100, 1e-3
_HALVINGS = 4


@dataclass(frozen=True)
class WorkingSet:
    """Gather the moments of the few columns that matter, and descend on those.

    Where many matter, conjugate gradient takes their place for as long as it serves.
    """

    tolerance: float
    compiled: bool

    def steps(self, objective: LassoObjective, point: Point) -> Iterator[Point]:
        penalty, scale = objective.penalty, np.sqrt(np.maximum(objective.squares, 1e-300))
        takes_passes = True
        while True:
            used = point.w != 0
            if takes_passes and used.sum() > _MANY:
                if lower := _under_its_signs(objective, point):
                    yield (point := lower)
                    continue
                takes_passes = False
            size = min(max(200, 2 * int(used.sum())), MAX_WIDTH, len(used))
            if used.sum() < MAX_WIDTH * 3 // 4:
                need = np.where(used, np.inf, (penalty.pull(point.gradient) - penalty.l1) / scale)
            else:  # Too many to take at once: take those furthest from their own minimum.
                need = np.abs(penalty.subgradient(point.w, point.gradient)) / scale
            columns = np.sort(np.argpartition(-need, size - 1)[:size])

            few, base = penalty[columns], point.w[columns]
            slope = point.gradient[columns] - few.l2 * base
            height = max(point.cost - penalty.value(point.w), 1e-3 * objective.form.height)
            hessian = DenseHessian(objective.form.hessian.block(columns), self.compiled)
            part = LassoObjective(QuadraticForm(hessian, slope, height, base), few)
            stop = Stop(self.tolerance / 10, 100)
            run = minimise(part, hessian.lasso_rule(stop.tolerance), part.at(base), stop)
            if (run.point.w == base).all():
                return
            w = point.w.copy()
            w[columns] = run.point.w
            yield (point := objective.at(w))


def _under_its_signs(objective: LassoObjective, point: Point) -> Point | None:
    """Descend the smooth cost that the present signs give. A slope that crosses zero stops there.

    None if the columns are too alike for that to be quick, or if it finds no lower point.
    """
    penalty, form, w = objective.penalty, objective.form, point.w
    pulled = (w == 0) & (penalty.pull(point.gradient) > penalty.l1)
    signs = np.sign(w) - pulled * np.sign(point.gradient)
    slope = point.gradient - penalty.l2 * w + signs * penalty.l1
    metric = Scaling.of(objective.squares * (signs != 0))  # It holds the other slopes at zero.
    smooth = RidgeObjective(QuadraticForm(form.hessian, slope, form.height, w), metric, penalty.l2)
    start = smooth.at(w)
    stop = Stop(_REDUCTION * start.optimality, _MOST_PASSES)
    run = minimise(smooth, ConjugateGradient(metric), start, stop)
    if run.status is not Status.CONVERGED:
        return None
    for halving in range(_HALVINGS):
        moved = w + (run.point.w - w) / 2**halving
        trial = objective.at(moved * (moved * signs > 0))
        # Near the minimum, the cost has too few digits to show a gain.
        if trial.cost < point.cost or trial.optimality < point.optimality / 10:
            return trial
    return None
