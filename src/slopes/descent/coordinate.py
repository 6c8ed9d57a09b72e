"""Step rules for a bowl with a lasso penalty or a sign constraint."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from slopes.compute.arrays import Floats
from slopes.compute.policy import one_off
from slopes.descent.loop import Stop, minimise
from slopes.descent.point import Point
from slopes.descent.quadratic import LassoObjective, QuadraticForm
from slopes.moments.gather import MAX_WIDTH
from slopes.moments.whiten import factor


@dataclass(frozen=True)
class Coordinate:
    """Minimise over one slope at a time, in sweeps.

    Sweeps soon find which slopes are zero, but crawl where columns are correlated. So a step whose
    sweeps do not settle ends with whitened steps on the slopes that are not zero.
    """

    tolerance: float
    sweeps: int = 40

    def steps(self, objective: LassoObjective, point: Point) -> Iterator[Point]:
        if len(point.w) > 16 or not one_off.get():
            from slopes.descent.sweep_kernel import sweep
        else:
            from slopes.descent.sweep import sweep

        hessian, penalty = np.ascontiguousarray(objective.form.hessian), objective.penalty
        settled = (self.tolerance / 30) ** 2 * float(objective.form.height)
        while True:
            w, gradient = point.w.copy(), point.gradient.copy()
            limits = penalty.l1, penalty.l2, penalty.positive
            if not sweep(hessian, w, gradient, *limits, settled, self.sweeps):
                w = _along_support(objective, w, gradient)
            if (w == point.w).all():
                return
            settled /= 100
            yield (point := objective.at(w))


def _along_support(objective: LassoObjective, w: Floats, gradient: Floats) -> Floats:
    """Go to the minimum that keeps every sign, letting go of each slope that reaches zero."""
    support = np.flatnonzero(w)
    penalty, hessian = objective.penalty[support], objective.form.hessian[np.ix_(support, support)]
    # The faint extra ridge keeps the step finite where there are more slopes than rows.
    root = factor(hessian, penalty.l2 + 1e-12 * hessian.diagonal()).root
    slopes, signs = w[support], np.sign(w[support])
    step = -root @ ((gradient[support] + signs * penalty.l1) @ root)
    for _ in support:
        reach = np.divide(-slopes, step, out=np.full(len(step), np.inf), where=step * signs < 0)
        first = reach.argmin()
        slopes = slopes + min(reach[first], 1) * step
        if reach[first] >= 1:
            break
        # Project the rest of the step, and the metric, onto the plane where that slope stays zero.
        normal = root[first] / np.linalg.norm(root[first])
        column = root @ normal
        step = (1 - reach[first]) * (step - column * step[first] / column[first])
        root = root - np.outer(column, normal)
        slopes[first] = step[first] = root[first] = 0
    moved = np.zeros_like(w)
    moved[support] = np.where(slopes * signs > 0, slopes, 0)
    return moved


@dataclass(frozen=True)
class WorkingSet:
    """For wide data: gather the moments of the few columns that matter, and descend on those."""

    tolerance: float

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
            part = LassoObjective(
                QuadraticForm(objective.form.hessian.block(columns), slope, height, base), few
            )
            stop = Stop(self.tolerance / 10, 100)
            run = minimise(part, Coordinate(stop.tolerance), part.at(base), stop)
            if (run.point.w == base).all():
                return
            w = point.w.copy()
            w[columns] = run.point.w
            yield (point := objective.at(w))
