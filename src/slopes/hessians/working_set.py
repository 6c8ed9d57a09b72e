"""The step rule for a lasso whose Hessian is left in the rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from slopes.descent.loop import Stop, minimise
from slopes.descent.point import Point
from slopes.descent.quadratic import LassoObjective, QuadraticForm
from slopes.hessians.dense import DenseHessian
from slopes.moments.gather import MAX_WIDTH


@dataclass(frozen=True)
class WorkingSet:
    """Gather the moments of the few columns that matter, and descend on those."""

    tolerance: float
    compiled: bool

    def steps(self, objective: LassoObjective, point: Point) -> Iterator[Point]:
        penalty, scale = objective.penalty, np.sqrt(np.maximum(objective.squares, 1e-300))
        while True:
            used = point.w != 0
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
