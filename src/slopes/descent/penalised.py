"""Descending a penalised bowl, by the rule that suits it."""

from __future__ import annotations

import numpy as np

from slopes.compute.arrays import Floats
from slopes.descent.coordinate import Coordinate, WorkingSet
from slopes.descent.loop import Rule, Run, Stop, minimise
from slopes.descent.point import Metric
from slopes.descent.quadratic import LassoObjective, QuadraticForm, RidgeObjective
from slopes.descent.rules import ConjugateGradient, Preconditioned
from slopes.losses.penalty import Penalty
from slopes.moments.implicit import RowProducts
from slopes.moments.whiten import Scaling, factor

TOLERANCE = 1e-10


def minimise_quadratic(
    form: QuadraticForm,
    penalty: Penalty,
    start: Floats,
    tolerance: float = TOLERANCE,
    reduction: float = 0.0,
    metric: Metric | None = None,
    steps: int | None = None,
) -> Run:
    """Go on until optimality is under `tolerance`, or has fallen by the factor `reduction`.

    |                | moments written out | moments left in the rows |
    | smooth penalty | whitened steps      | conjugate gradient       |
    | kinked penalty | coordinate sweeps   | working sets             |
    """
    wide = isinstance(form.hessian, RowProducts)
    objective: RidgeObjective | LassoObjective
    if penalty.smooth:
        if metric is None and wide:
            metric = Scaling.of(form.hessian.diagonal() + penalty.l2)
        metric = metric or factor(form.hessian, penalty.l2)
        objective = RidgeObjective(form, metric, penalty.l2 if penalty.l2.any() else None)
    else:
        objective = LassoObjective(form, penalty)
    first = objective.at(np.asarray(start))
    tolerance = max(tolerance, reduction * first.optimality)

    rule: Rule
    if isinstance(objective, LassoObjective):
        rule, limit = WorkingSet(tolerance) if wide else Coordinate(tolerance), 300
    elif wide:
        rule, limit = ConjugateGradient(objective.metric), 5000
    else:
        rule, limit = Preconditioned(objective.metric), 3
    return minimise(objective, rule, first, Stop(tolerance, steps or limit))
