"""Huber loss: Newton's steps in the line and σ, and an exact finish where those leave a doubt."""

from __future__ import annotations

import numpy as np

from slopes.descent.loop import Stop, minimise
from slopes.descent.newton import Newton
from slopes.losses.huber import Huber
from slopes.moments.gather import MAX_WIDTH
from slopes.objectives.robust import CurvedPoint, Robust
from slopes.rows.block import Block
from slopes.rows.line import Line
from slopes.solvers.near_rows import NearRows
from slopes.solvers.problem import Data, Solution, Specification

TOLERANCE = 1e-9
_RESOLVED = 1e-10
"""Once a residual's rounding is this share of σ, the loss is all but a corner."""
_CORNERED_ROWS, _CORNERED_WORK = 4000, 2**28
"""Newton's steps then end within about σ of the minimum. Up to so many rows, and so many rows times
columns², the last digits are found too."""
_HELD_CELLS = 2**23
"""The exact finish writes out the rows, so it is for data of up to so many numbers."""
_FEW_ROWS = 64
"""With no more rows than this, Newton's steps under a lasso stray over thousands of columns."""


def fit_huber(
    objective: Robust, data: Data, spec: Specification, line: Line, sample: Block, certifiable: bool
) -> Solution:
    """`certifiable` says that no direction is too flat for the objective's metric to see."""
    assert isinstance(spec.loss, Huber)
    near, count = NearRows(objective, spec.loss, sample), data.moments.count
    held = count * data.rows.width <= _HELD_CELLS and not spec.rough
    pure_lasso = not (spec.penalty.smooth or spec.penalty.l2.any())
    if held and data.wide and pure_lasso and count <= _FEW_ROWS:
        optimum, runs = near.finish(line)
        return Solution(optimum.line, tuple(runs), scale=optimum.scale)

    residual = np.abs(line.residual(sample))
    scale = max(np.median(residual) or residual.mean(), 1e3 * objective.resolution)
    start = objective.at(np.concatenate([[line.level], line.slopes, [scale]]), damping=0.01)
    with np.errstate(all="ignore"):  # A step that overflows is not taken.
        run = minimise(objective, Newton(damping=0.01), start, Stop(TOLERANCE, 60 if held else 500))
    point = run.point
    assert isinstance(point, CurvedPoint)
    solution = Solution(objective.line(point.w), (run,), scale=float(point.w[-1]))
    if not certifiable:
        solution = solution.uncertified()

    free = np.count_nonzero((objective.sizes > 0) & (spec.penalty.l1 == 0) | (point.w[1:-1] != 0))
    cornered = point.rounding > _RESOLVED * point.w[-1] and count <= _CORNERED_ROWS
    cornered &= count * int(free) ** 2 <= _CORNERED_WORK
    if (solution.converged and not cornered) or not held or free > MAX_WIDTH:
        return solution
    optimum, runs = near.finish(solution.line)
    return Solution(optimum.line, (run, *runs), scale=optimum.scale)
