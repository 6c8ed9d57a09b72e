"""Huber and quantile loss: a start that outliers do not spoil, then steps on the rows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from slopes.compute.arrays import EPSILON, Floats
from slopes.descent.point import Metric
from slopes.descent.quadratic import QuadraticForm
from slopes.errors import InputError
from slopes.hessians.conditioning import FIRM_RIDGE, condition
from slopes.losses.huber import Huber
from slopes.losses.quantile import Quantile
from slopes.moments.gather import MAX_WIDTH
from slopes.moments.implicit import anchor_of, through_means
from slopes.moments.moments import Moments
from slopes.moments.whiten import Scaling, Whitening, factor, whiten
from slopes.objectives.exact import WithLevel
from slopes.objectives.robust import Robust
from slopes.rows.block import Block, collect, rebase
from slopes.rows.line import Line
from slopes.solvers.huber import fit_huber
from slopes.solvers.problem import Data, Solution, Specification
from slopes.solvers.quantile import fit_quantile

_FAINT_RIDGE = 1e-10
"""Lets any columns be whitened. A gradient shows 1e5 times larger where they are alike."""


def fit_robust(data: Data, spec: Specification) -> Solution:
    moments = data.moments
    if not isinstance(moments, Moments):
        if isinstance(spec.loss, Quantile):
            raise InputError(
                f"Quantile loss takes at most {MAX_WIDTH:,} columns; here are {data.rows.width:,}. "
                "Merge rare categories, or use Huber loss."
            )
        return _descend(data, spec, None)
    if not spec.penalty.absent:
        return _descend(data, spec, None)

    whitening = whiten(moments, data.rows, spec.intercept)
    kept = whitening.kept
    narrower = replace(spec, penalty=spec.penalty[kept])
    if whitening.inflation.max(initial=0) > 1e8:  # Descend where the columns are well apart.
        solution = _in_basis(data, narrower, whitening.root)
        line = solution.line
    elif whitening.redundant:
        solution = fit_robust(data.select(kept), narrower)
        line = solution.line.spread_over(kept, data.rows.width)
    else:
        return _descend(data, spec, whitening)
    return replace(solution, line=line, whitening=whitening)


def _in_basis(data: Data, spec: Specification, basis: Floats) -> Solution:
    """Fit combinations of the columns. Where their rounding would show, fit what is left again."""
    moments, anchor = data.moments, anchor_of(data.moments, spec.intercept)
    first = fit_robust(Data.read(rebase(data.rows, anchor, basis)), spec)
    line = Line(anchor, first.line.intercept, basis @ first.line.slopes)
    sizes = np.sqrt(moments.squares[:-1] / moments.weight + (moments.mean[:-1] - anchor) ** 2)
    rounding = EPSILON * sizes @ np.abs(basis) @ np.abs(first.line.slopes)
    if rounding <= 1e-9 * np.abs(line.residual(collect(data.sample))).mean():
        return replace(first, line=line)
    left = data.rows.map(lambda block: replace(block, y=line.residual(block)))
    second = fit_robust(Data.read(rebase(left, anchor, basis)), spec)
    line = Line(
        anchor, line.level + second.line.intercept, line.slopes + basis @ second.line.slopes
    )
    return replace(second, line=line, runs=first.runs + second.runs)


def _descend(data: Data, spec: Specification, whitening: Whitening | None) -> Solution:
    moments, loss = data.moments, spec.loss
    assert isinstance(loss, Huber | Quantile)
    sample = collect(data.rows.sample(4000))
    line = _start(data, spec, sample)
    away = (moments.mean[:-1] - line.anchor) * spec.intercept
    hessian = QuadraticForm.of(moments, spec.intercept).hessian
    squares, found = hessian.diagonal(), None

    of_slopes: Metric
    if not data.wide:
        of_slopes = whitening or factor(hessian, _FAINT_RIDGE * squares)
    elif spec.penalty.smooth:
        # The loss curves by about 2/σ, and the ridge is set against that.
        scale = np.median(np.abs(line.residual(sample)))
        found = condition(hessian, spec.penalty.l2 * moments.weight * scale / 2)
        if found.least_curvature < FIRM_RIDGE and not spec.penalty.absent:
            found = condition(hessian, np.zeros(len(squares)))
        of_slopes = found.metric
    else:  # A lasso penalty is steeper than any direction that z-scoring hides.
        of_slopes = Scaling.of(squares)

    targets = np.abs(sample.y[sample.y != 0], dtype=np.float64)
    sizes = np.abs(away) + np.sqrt(squares / moments.weight)
    magnitude = (np.median(targets) if len(targets) else 1.0) + np.abs(line.slopes) @ sizes
    objective = Robust(
        data.rows,
        loss.rounded,
        spec.penalty * moments.weight,
        line.anchor,
        WithLevel(of_slopes, away, spec.intercept / moments.weight),
        moments.weight,
        data.wide,
        EPSILON * float(magnitude),
        sizes,
    )
    if isinstance(loss, Quantile):
        solution = fit_quantile(objective, data, loss, line, sample)
    else:
        certifiable = found is None or found.least_curvature > 0
        solution = fit_huber(objective, data, spec, line, sample, certifiable)
    return replace(solution, whitening=whitening, null=found.null if found else None)


def _start(data: Data, spec: Specification, sample: Block) -> Line:
    """The least-squares line or a flat one, whichever is nearer to most rows."""
    candidates: list[Floats] = [np.zeros(data.rows.width)]
    if not data.wide and spec.penalty.smooth:
        form = QuadraticForm.of(data.moments, spec.intercept)
        spread = np.sqrt(2 * form.height * data.moments.weight)
        ridge = spec.penalty.l2 * spread + 1e-12 * form.hessian.diagonal()
        candidates.append(-factor(form.hessian, ridge).solve(form.slope))

    best: dict[float, Line] = {}
    for slopes in candidates:
        line = replace(through_means(data.moments, slopes, spec.intercept), level=0.0)
        residual = np.sort(line.residual(sample))
        middle = residual[len(residual) // 2] * spec.intercept
        share = spec.loss.quantile if isinstance(spec.loss, Quantile) else 0.5
        level = float(residual[int(share * len(residual))]) * spec.intercept
        best[float(np.median(np.abs(residual - middle)))] = replace(line, level=level)
    return best[min(best)]
