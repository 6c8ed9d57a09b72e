"""Huber loss: Newton's steps in the line and σ, and an exact finish where those leave a doubt."""

from __future__ import annotations

import numpy as np

from slopes.compute.arrays import lower_quantile
from slopes.descent.loop import Run, Stop, minimise
from slopes.descent.newton import Newton
from slopes.hessians.data import Data
from slopes.losses.huber import Huber
from slopes.moments.gather import MAX_WIDTH
from slopes.objectives.robust import RobustObjective, RobustPoint
from slopes.rows.line import Line
from slopes.solvers.near_rows import NearRows
from slopes.solvers.on_rows import Start
from slopes.solvers.specification import Solution, Specification

TOLERANCE = 1e-9
_DAMPING = 0.01
_RESOLVED = 1e-10
"""Once a residual's rounding is this share of σ, the loss is all but a corner."""
_CORNERED_ROWS, _CORNERED_WORK = 4000, 2**28
"""Newton's steps then end within about σ of the minimum. Up to so many rows, and so many rows times
columns², the last digits are found too."""
_CROWDED, _MANY_COLUMNS, _VANISHING = 0.7, 256, 1e-2
"""With so many columns for each row, a σ that falls so far is on its way to 0. Newton's steps would
only crawl after it."""
_HELD_CELLS = 2**23
"""The exact finish writes out the rows, so it is for data of up to so many numbers."""


def can_finish_exactly(data: Data, spec: Specification) -> bool:
    return data.moments.count * data.rows.width <= _HELD_CELLS and not spec.rough


def fit_huber(loss: Huber, start: Start, spec: Specification) -> Solution:
    objective, line = RobustObjective(**vars(start.objective), loss=loss.rounded), start.line
    residual, exact = np.abs(line.residual(start.sample)), can_finish_exactly(objective.data, spec)
    scale = max(lower_quantile(residual, 0.5) or residual.mean(), 1e3 * objective.resolution)
    first = objective.at(np.concatenate([[line.level], line.slopes, [scale]]), _DAMPING)
    count, rule = objective.data.moments.count, Newton(_DAMPING)
    if exact and max(_CROWDED * count, _MANY_COLUMNS) < objective.data.rows.width <= MAX_WIDTH:
        rule = Newton(_DAMPING, until=lambda point: point.scale < _VANISHING * scale)
    with np.errstate(all="ignore"):  # A step that overflows is not taken.
        run = minimise(objective, rule, first, Stop(TOLERANCE, 60 if exact else 500))
    point = run.point
    assert isinstance(point, RobustPoint)
    solution = Solution(objective.line(point.w), (run,), scale=point.scale)
    if not start.certifiable:
        solution = solution.uncertified()

    unpenalised = (objective.sizes > 0) & (spec.penalty.l1 == 0)
    free = int(np.count_nonzero(unpenalised | (solution.line.slopes != 0)))
    cornered = point.rounding > _RESOLVED * point.scale and count <= _CORNERED_ROWS
    cornered &= count * free**2 <= _CORNERED_WORK
    if (solution.converged and not cornered) or not exact or free > MAX_WIDTH:
        return solution
    return _finish(loss, start, solution.line, run)


def fit_huber_exactly(loss: Huber, start: Start, spec: Specification) -> Solution:
    """The exact finish alone."""
    return _finish(loss, start, start.line)


def _finish(loss: Huber, start: Start, line: Line, *earlier: Run) -> Solution:
    optimum, runs = NearRows(start.objective, loss, start.sample).finish(line)
    return Solution(optimum.line, (*earlier, *runs), scale=optimum.scale)
