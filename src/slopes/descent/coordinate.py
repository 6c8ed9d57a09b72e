"""The step rule for a quadratic form with a lasso penalty or a sign constraint."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from slopes.compute.arrays import Floats
from slopes.compute.policy import use_kernels
from slopes.descent.point import Point
from slopes.descent.quadratic import LassoObjective
from slopes.moments.whiten import factor


@dataclass(frozen=True)
class Coordinate:
    """Minimise over one slope at a time, in sweeps.

    Sweeps soon find which slopes are zero, but crawl where columns are correlated. So a step whose
    sweeps do not settle ends with whitened steps on the slopes that are not zero.
    """

    hessian: Floats
    tolerance: float
    compiled: bool
    sweeps: int = 40

    def steps(self, objective: LassoObjective, point: Point) -> Iterator[Point]:
        if use_kernels(self.compiled):
            from slopes.descent.sweep_kernel import sweep
        else:
            from slopes.descent.sweep import sweep

        hessian, penalty = np.ascontiguousarray(self.hessian), objective.penalty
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
    penalty, hessian = objective.penalty[support], objective.form.hessian.block(support)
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
