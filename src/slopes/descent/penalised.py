"""Minimising a penalised quadratic form, by the rule that its Hessian offers."""

from __future__ import annotations

import numpy as np

from slopes.compute.arrays import Floats, Indices
from slopes.descent.hessian import Hessian
from slopes.descent.loop import Run, Status, Stop, minimise
from slopes.descent.point import Metric
from slopes.descent.quadratic import LassoObjective, QuadraticForm, RidgeObjective
from slopes.losses.penalty import Penalty

TOLERANCE = 1e-10
_LASSO_STEPS = 300
_INVERSE_ERROR = 1e-7
"""A standard error is read to a few digits, so the inverse behind it needs no more than this."""


def minimise_quadratic(
    form: QuadraticForm,
    penalty: Penalty,
    start: Floats,
    tolerance: float = TOLERANCE,
    reduction: float = 0.0,
    metric: Metric | None = None,
    steps: int | None = None,
) -> Run:
    """Go on until optimality is under `tolerance`, or has fallen by the factor `reduction`."""
    hessian = form.hessian
    if not penalty.smooth:
        return minimise_lasso(LassoObjective(form, penalty), start, tolerance, reduction, steps)

    metric = metric or hessian.preconditioner(penalty.l2)
    ridge = RidgeObjective(form, metric, penalty.l2 if penalty.l2.any() else None)
    first = ridge.at(start)
    stop = Stop(max(tolerance, reduction * first.optimality), steps or hessian.smooth_steps)
    return minimise(ridge, hessian.smooth_rule(metric), first, stop)


def minimise_lasso(
    objective: LassoObjective,
    start: Floats,
    tolerance: float = TOLERANCE,
    reduction: float = 0.0,
    steps: int | None = None,
) -> Run:
    """The same, for a penalty that has a kink."""
    first = objective.at(start)
    stop = Stop(max(tolerance, reduction * first.optimality), steps or _LASSO_STEPS)
    return minimise(objective, objective.form.hessian.lasso_rule(stop.tolerance), first, stop)


def inverse_columns(hessian: Hessian, columns: Indices, metric: Metric | None) -> Floats | None:
    """Some columns of H⁻¹, each by a descent of its own. None if any falls short."""
    squares = hessian.diagonal()
    free, zero = Penalty.uniform(len(squares)), np.zeros(len(squares))
    runs = []
    for j in columns:
        form = QuadraticForm(hessian, -np.eye(1, len(squares), j)[0], 1 / squares[j])
        runs.append(minimise_quadratic(form, free, zero, 0, _INVERSE_ERROR, metric))
    if runs and all(run.status is Status.CONVERGED for run in runs):
        return np.array([run.point.w for run in runs]).T
    return None
