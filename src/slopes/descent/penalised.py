"""Minimising a penalised quadratic form, by the rule that its Hessian offers."""

from __future__ import annotations

import numpy as np

from slopes.compute.arrays import Floats
from slopes.descent.loop import Run, Stop, minimise
from slopes.descent.point import Metric
from slopes.descent.quadratic import LassoObjective, QuadraticForm, RidgeObjective
from slopes.losses.penalty import Penalty

TOLERANCE = 1e-10
_LASSO_STEPS = 300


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
    ridge = RidgeObjective(form, metric, penalty.l2 if np.count_nonzero(penalty.l2) else None)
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
