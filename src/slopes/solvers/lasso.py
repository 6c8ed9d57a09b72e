"""Squared loss with a lasso penalty or a sign constraint."""

from __future__ import annotations

import numpy as np

from slopes.compute.arrays import EPSILON, Floats, Indices
from slopes.descent.active_set import ActiveSet, dual_start
from slopes.descent.factored import Factored
from slopes.descent.loop import Run, Status, Stop, minimise
from slopes.descent.penalised import TOLERANCE, minimise_lasso, minimise_quadratic
from slopes.descent.quadratic import LassoObjective
from slopes.hessians.data import Data
from slopes.losses.penalty import Penalty
from slopes.moments.gather import MAX_WIDTH
from slopes.moments.margins import centre_of, through_means
from slopes.moments.scaling import Scaling
from slopes.moments.triangle import triangle_of
from slopes.objectives.residual import form_at, rounding_of
from slopes.rows.block import select
from slopes.rows.line import Line
from slopes.solvers.specification import Solution, Specification

_CANCELLED = 1e-5
"""A cost under this share of the sums that it is the difference of has too few digits to go by."""
_EXACT_CELLS = 2**22
"""The exact finish takes in any number of columns, if they hold no more numbers than this."""


def fit_lasso(data: Data, spec: Specification) -> Solution:
    """Descend on the moments and, where they cannot vouch for the result, go on from the rows."""
    moments, penalty = data.moments, spec.penalty * data.moments.weight
    objective = LassoObjective(data.quadratic_form(spec.intercept), penalty)
    zero = np.zeros(data.rows.width)
    runs = [minimise_lasso(objective, zero)]
    line = through_means(moments, runs[0].point.w, spec.intercept)
    sums = 2 * objective.form.height + objective.squares @ line.slopes**2
    if not data.whole:
        rounding = float(EPSILON * sums / (2 * objective.form.height or 1))
        return Solution(line, tuple(runs), rounding=rounding)

    vouched = runs[0].status is Status.CONVERGED and _vouches(objective)
    if vouched and runs[0].point.cost < _CANCELLED * sums:
        objective = LassoObjective(form_at(data, spec.intercept, line), penalty)
        runs.append(minimise_lasso(objective, line.slopes, steps=3))
        line = through_means(moments, runs[-1].point.w, spec.intercept)
        vouched = runs[-1].status is Status.CONVERGED and _vouches(objective)
        vouched &= runs[-1].point.cost > _CANCELLED * objective.form.height
    if vouched:
        return Solution(line, tuple(runs))
    return _finish(data, spec.intercept, penalty, line, runs)


def fit_lasso_exactly(data: Data, spec: Specification) -> Solution:
    """The exact finish alone, from zero."""
    penalty, zero = spec.penalty * data.moments.weight, np.zeros(data.rows.width)
    at_zero = minimise_quadratic(data.quadratic_form(spec.intercept), penalty, zero, np.inf)
    flat = through_means(data.moments, zero, spec.intercept)
    return _finish(data, spec.intercept, penalty, flat, [at_zero])


def _vouches(objective: LassoObjective) -> bool:
    """Whether its optimality bounds the excess cost. A subgradient's does if nothing is flat."""
    return objective.has_gap or objective.form.hessian.curves_everywhere(objective.penalty.l2)


def _finish(data: Data, intercept: bool, penalty: Penalty, line: Line, runs: list[Run]) -> Solution:
    """Solve exactly among the columns that may matter, until no other is pulled from zero."""
    done = np.zeros(data.rows.width, dtype=np.bool_)
    for _ in range(20):
        columns = _candidates(data, intercept, penalty, line)
        if done[columns].all():
            return Solution(line, tuple(runs))
        if np.count_nonzero(line.slopes) > len(columns):
            break
        run, slopes = _solve_exactly(data, intercept, penalty, line, columns)
        runs.append(run)
        line = through_means(data.moments, slopes, intercept)
        if run.status is not Status.CONVERGED or len(columns) == data.rows.width:
            return Solution(line, tuple(runs))
        done = np.isin(np.arange(data.rows.width), columns)
    return Solution(line, tuple(runs)).uncertified()


def _candidates(data: Data, intercept: bool, penalty: Penalty, line: Line) -> Indices:
    """All the columns if they can be written out. Else those in use, and those most pulled."""
    width = data.rows.width
    if width <= max(MAX_WIDTH, _EXACT_CELLS // data.moments.count):
        return np.arange(width)
    form = form_at(data, intercept, line)
    need = (penalty.pull(form.slope) - penalty.l1) * np.sqrt(
        Scaling.of(form.hessian.diagonal()).inverse_squares
    )
    wanted = (need > -rounding_of(data.moments, line)) & (form.hessian.diagonal() > 0)
    need[line.slopes != 0] = np.inf
    order = np.argsort(-need, kind="stable")
    return np.sort(order[(wanted | (line.slopes != 0))[order]][:MAX_WIDTH])


def _solve_exactly(
    data: Data, intercept: bool, penalty: Penalty, line: Line, columns: Indices
) -> tuple[Run, Floats]:
    centre = centre_of(data.moments, intercept)[np.append(columns, -1)]
    root, own = triangle_of(select(data.rows, columns), centre, intercept), penalty[columns]
    root = root[1:, 1:] if intercept else root
    scale = np.sqrt(np.vecdot(root.T, root.T)[:-1] + own.l2)
    scale[scale == 0] = 1
    objective = Factored(
        root[:, :-1] / scale,
        root[:, -1],
        Penalty(own.l1 / scale, own.l2 / scale**2, own.positive),
        rounding_of(data.moments, through_means(data.moments, 0 * line.slopes, intercept)),
    )
    # Each step factorises the support afresh, so a large one gets fewer of them.
    work = root.size * (int(np.count_nonzero(line.slopes)) + 1)
    stop = Stop(TOLERANCE, min(10 * len(columns) + 100, max(2**38 // (work + 1), 30)))
    start = line.slopes[columns] * scale
    if 0 < len(root) < len(columns) and own.l2[root[:, :-1].any(axis=0)].all():
        start = dual_start(objective)
    run = minimise(objective, ActiveSet(), objective.at(start), stop)
    slopes = np.zeros(data.rows.width)
    slopes[columns] = run.point.w / scale
    return run, slopes
