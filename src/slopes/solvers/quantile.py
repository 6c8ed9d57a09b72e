"""Quantile loss: descend with the corner rounded off, then finish exactly on the rows nearby."""

from __future__ import annotations

import numpy as np

from slopes.descent.loop import Run, Stop, minimise
from slopes.descent.newton import Newton
from slopes.losses.quantile import Quantile
from slopes.objectives.robust import RobustObjective
from slopes.solvers.near_rows import MOST_ROWS, NearRows
from slopes.solvers.on_rows import Start
from slopes.solvers.specification import Solution, Specification

_DAMPING = 0.001


def fit_quantile(loss: Quantile, start: Start, spec: Specification) -> Solution:
    objective, line = RobustObjective(**vars(start.objective), loss=loss.rounded), start.line
    data, near = objective.data, NearRows(objective, loss, start.sample)
    count, width = data.moments.count, data.rows.width + 1
    near_share = (np.sqrt(count * width) + 10 * width + 100) / count
    runs: list[Run] = []
    share = min(0.2, loss.quantile, 1 - loss.quantile)
    while near_share < MOST_ROWS and data.moments.squares[-1]:
        band = near.band(line, max(share, 2 * near_share))
        first = objective.at(np.concatenate([[line.level], line.slopes, [band]]), _DAMPING)
        # Rounding the corner moves the minimum by about this much, so more care is wasted.
        stop = Stop(0.3 * np.sqrt(max(share, near_share) * width / count), 12)
        runs.append(minimise(objective, Newton(_DAMPING), first, stop))
        line = objective.line(runs[-1].point.w)
        if share <= 3 * near_share:
            break
        share /= 6
    optimum, last = near.finish(line, near_share)
    return Solution(optimum.line, (*runs, *last))
