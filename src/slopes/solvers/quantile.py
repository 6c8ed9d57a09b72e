"""Quantile loss: descend with the corner rounded off, then finish exactly on the rows nearby."""

from __future__ import annotations

import numpy as np

from slopes.descent.loop import Run, Stop, minimise
from slopes.descent.newton import Newton
from slopes.losses.quantile import Quantile
from slopes.objectives.robust import Robust
from slopes.rows.block import Block
from slopes.rows.line import Line
from slopes.solvers.near_rows import MOST_ROWS, NearRows
from slopes.solvers.problem import Data, Solution


def fit_quantile(
    objective: Robust, data: Data, loss: Quantile, line: Line, sample: Block
) -> Solution:
    count, width = data.moments.count, data.rows.width + 1
    near = NearRows(objective, loss, sample)
    near_share = (np.sqrt(count * width) + 10 * width + 100) / count
    runs: list[Run] = []
    share = min(0.2, loss.quantile, 1 - loss.quantile)
    while near_share < MOST_ROWS and data.moments.squares[-1]:
        band = near.band(line, max(share, 2 * near_share))
        start = objective.at(np.concatenate([[line.level], line.slopes, [band]]), damping=0.001)
        # Rounding the corner moves the minimum by about this much, so more care is wasted.
        stop = Stop(0.3 * np.sqrt(max(share, near_share) * width / count), 12)
        runs.append(minimise(objective, Newton(damping=0.001), start, stop))
        line = objective.line(runs[-1].point.w)
        if share <= 3 * near_share:
            break
        share /= 6
    optimum, last = near.finish(line, near_share)
    return Solution(optimum.line, (*runs, *last))
