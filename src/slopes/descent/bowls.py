"""Descending a penalised bowl, by the rule that suits it."""

from __future__ import annotations

import numpy as np

from slopes.arrays import Floats
from slopes.descent.coordinate import Coordinate, WorkingSet
from slopes.descent.loop import Rule, Run, Stop, minimise
from slopes.descent.rules import ConjugateGradient, Preconditioned
from slopes.moments.whiten import Scaling, factor
from slopes.moments.wide import RowProducts
from slopes.objectives.penalty import Penalty
from slopes.objectives.point import Metric
from slopes.objectives.quadratic import Bowl, Kinked, Quadratic

TOLERANCE = 1e-10


def descend_bowl(
    bowl: Bowl,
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
    wide = isinstance(bowl.hessian, RowProducts)
    objective: Quadratic | Kinked
    if penalty.smooth:
        if metric is None and wide:
            metric = Scaling.of(bowl.hessian.diagonal() + penalty.l2)
        metric = metric or factor(bowl.hessian, penalty.l2)
        objective = Quadratic(bowl, metric, penalty.l2 if penalty.l2.any() else None)
    else:
        objective = Kinked(bowl, penalty)
    first = objective.at(np.asarray(start))
    tolerance = max(tolerance, reduction * first.optimality)

    rule: Rule
    if isinstance(objective, Kinked):
        rule, limit = WorkingSet(tolerance) if wide else Coordinate(tolerance), 300
    elif wide:
        rule, limit = ConjugateGradient(objective.metric), 5000
    else:
        rule, limit = Preconditioned(objective.metric), 3
    return minimise(objective, rule, first, Stop(tolerance, steps or limit))
