"""Squared loss on data too wide to whiten: conjugate gradient, checked on the rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from slopes.compute.arrays import Floats
from slopes.descent.hessian import FLAT
from slopes.descent.loop import Stop, minimise
from slopes.descent.penalised import TOLERANCE, minimise_quadratic
from slopes.descent.quadratic import QuadraticForm, RidgeObjective
from slopes.descent.rules import ConjugateGradient
from slopes.hessians.data import Data
from slopes.losses.penalty import Penalty
from slopes.moments.margins import through_means
from slopes.moments.scaling import Deflated, Scaling
from slopes.objectives.residual import BasedPoint, RowSquares, rounding_of
from slopes.solvers.specification import Solution, Specification

DISTANCE = 1e-5
"""The fitted values are shown to be this near the best ones, as a share of the residuals."""
_LOOSEST = 3e-8
"""Well-conditioned data gets this much, which leaves the cost within rounding of its minimum."""
_ROUGH = 1e-4
"""The same, for a fit that is only to be scored on other rows."""


def fit_by_conjugate_gradient(data: Data, spec: Specification) -> Solution:
    moments, penalty = data.moments, spec.penalty * data.moments.weight
    form, start = data.quadratic_form(spec.intercept), np.zeros(data.rows.width)
    found = form.hessian.conditioning(penalty.l2)
    assert isinstance(found.metric, Deflated)
    if spec.minimum_norm and found.null is not None:
        start = _shortest_start(form, np.ones(len(start)))
    elif penalty.l2.any() and moments.count < len(start):
        start = _shortest_start(form, penalty.l2, penalty.l2)

    # The distance from the minimum is at most the gradient over the root of the least curvature.
    certifiable = found.least_curvature >= FLAT**2
    tolerance = min(_LOOSEST, DISTANCE * np.sqrt(found.least_curvature if certifiable else FLAT))
    if spec.rough:
        tolerance *= _ROUGH / _LOOSEST
    first = minimise_quadratic(form, penalty, start, tolerance / 3, metric=found.metric)
    objective = RowSquares(data, spec.intercept, found.metric, penalty.l2)
    rule = Restarted(penalty, tolerance / 3)
    run = minimise(objective, rule, objective.at(first.point.w), Stop(tolerance, 8))

    line = through_means(moments, run.point.w, spec.intercept)
    assert isinstance(run.point, BasedPoint)
    squares = 2 * run.point.form.height
    solution = Solution(line, (first, run), squares=squares, null=found.null)
    exact = np.sqrt(2 * run.point.cost) <= 2 * rounding_of(moments, line)
    return solution if certifiable or exact else solution.uncertified()


@dataclass(frozen=True)
class Restarted:
    """Descend the quadratic form that is based at the present point."""

    penalty: Penalty
    tolerance: float

    def steps(self, objective: RowSquares, point: BasedPoint) -> Iterator[BasedPoint]:
        while True:
            reduction = min(self.tolerance / point.optimality, 0.1)
            run = minimise_quadratic(
                point.form, self.penalty, point.w, 0, reduction, objective.metric
            )
            yield (point := objective.at(run.point.w))


def _shortest_start(form: QuadraticForm, sizes: Floats, ridge: Floats | None = None) -> Floats:
    """Descend with lengths measured by `sizes`.

    From zero, such steps never enter a flat direction, and so end on the shortest slopes. Z-scored
    steps would enter them, and a faint ridge would hardly show it in the gradient.
    """
    objective = RidgeObjective(
        form, Scaling.of(form.hessian.diagonal() + (0 if ridge is None else ridge)), ridge
    )
    rule, start = ConjugateGradient(Scaling.of(sizes)), np.zeros(len(sizes))
    return minimise(objective, rule, objective.at(start), Stop(TOLERANCE, 5000)).point.w
