"""Every group's least squares at once: a stack of moments goes down the same loop as one."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from slopes.compute.arrays import Floats
from slopes.descent.loop import Run, Status, Stop, minimise
from slopes.descent.penalised import TOLERANCE
from slopes.descent.quadratic import RidgeObjective
from slopes.descent.rules import Preconditioned
from slopes.descent.trace import Trace
from slopes.hessians.dense import DenseData
from slopes.moments.margins import centre_of
from slopes.moments.moments import Moments
from slopes.moments.whiten import Whitening, factor
from slopes.rows.line import Line
from slopes.solvers.specification import Solution
from slopes.solvers.squares import relative_error

_FAINT_RIDGE = 1e-13
"""Lets every group be factorised, whatever its columns."""
_WELL_APART = 1e4
"""Under this variance inflation, the moments alone give both the fit and its covariance."""


@dataclass(frozen=True)
class GroupSolutions:
    centre: Floats
    """The point that each group's line passes through: its inputs, then its target."""
    whitening: Whitening
    run: Run
    sound: NDArray[np.bool_]
    """The groups for which this is the answer. The others need a fit of their own."""

    def solution(self, group: int, data: DenseData, intercept: bool) -> Solution:
        """That of one sound group, whose own data this is."""
        slopes, trace = self.run.point.w[group], Trace()
        for step, point in self.run.trace.points.items():
            trace.finish(step, replace(point, cost=point.cost[group]))
        whitening = Whitening(self.whitening.root[group], self.whitening.inflation[group])
        end = RidgeObjective(data.quadratic_form(intercept), whitening).at(slopes)
        line = Line(self.centre[group, :-1], float(self.centre[group, -1]), slopes)
        return Solution(line, (Run(end, Status.CONVERGED, self.run.steps, trace),), whitening)


def solve_groups(data: DenseData, intercept: bool) -> GroupSolutions:
    """The data's moments have a leading axis of groups."""
    moments, form = data.moments, data.quadratic_form(intercept)
    squares = form.hessian.diagonal()
    varies = squares > 1e-24 * moments.weight[:, None] * moments.mean[:, :-1] ** 2
    whitening = form.hessian.preconditioner(_FAINT_RIDGE * squares)
    assert isinstance(whitening, Whitening)
    sound = varies.all(axis=1) & (whitening.inflation.max(axis=1) < _WELL_APART)
    sound &= moments.count > data.rows.width + int(intercept)
    whitening = Whitening(np.where(sound[:, None, None], whitening.root, 0), whitening.inflation)

    objective = RidgeObjective(form, whitening)
    start = objective.at(np.zeros(squares.shape))
    run = minimise(objective, Preconditioned(whitening), start, Stop(1e-14, 2))
    sound &= whitening.norm(run.point.gradient) <= TOLERANCE * objective.spread
    sound &= relative_error(moments, whitening, run.point.w, run.point.cost, intercept) <= TOLERANCE
    return GroupSolutions(centre_of(moments, intercept), whitening, run, sound)


def may_span_constant(moments: Moments) -> NDArray[np.bool_]:
    """For each group, whether its columns may add up to a constant."""
    centred = factor(moments.cross[:, :-1, :-1], _FAINT_RIDGE * moments.squares[:, :-1])
    apart = (centred.inflation < 1e9) & (moments.squares[:, :-1] != 0)
    return np.asarray(~apart.all(axis=1))
