"""Least squares and ridge: descend on the moments, then on the rows if the moments lost digits."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from slopes.compute.arrays import EPSILON, Floats, dot
from slopes.descent.loop import Stop, minimise
from slopes.descent.penalised import TOLERANCE, minimise_quadratic
from slopes.descent.rules import Preconditioned
from slopes.hessians.dense import DenseData
from slopes.moments.margins import through_means
from slopes.moments.moments import Moments
from slopes.moments.twofold import Twofold
from slopes.moments.whiten import REDUNDANT, Whitening, whiten
from slopes.objectives.exact import ExactSquares, WithLevel
from slopes.rows.line import Line
from slopes.solvers.shortest import shortest_line
from slopes.solvers.specification import Solution, Specification

FEW_ROWS = 128
"""With no more rows than this a pass is nearly free, so every digit is worth having."""


def fit_squares(data: DenseData, spec: Specification) -> Solution:
    moments, penalty = data.moments, spec.penalty * data.moments.weight
    form, start = data.quadratic_form(spec.intercept), np.zeros(data.rows.width)
    whitening = whiten(moments, data.rows if data.whole else None, spec.intercept, penalty.l2)
    run = minimise_quadratic(form, penalty, start, metric=whitening)
    solution = Solution(through_means(moments, run.point.w, spec.intercept), (run,), whitening)
    few = data.whole and moments.count <= FEW_ROWS
    tolerance = 1e-14 if few else TOLERANCE
    error = relative_error(moments, whitening, run.point.w, run.point.cost, spec.intercept, few)
    if not data.whole:
        solution = replace(solution, rounding=float(error))
    elif error > tolerance or not solution.converged:
        solution = _refine(data, solution, penalty.l2, spec.intercept, tolerance)
    if spec.minimum_norm and whitening.redundant:
        shortest = shortest_line(solution.line, whitening, data, spec.intercept)
        # What is taken for no change in the fit is a faint one, which a long move makes felt.
        moved = form.hessian.diagonal() @ (shortest.slopes - solution.line.slopes) ** 2
        solution = replace(solution, line=shortest)
        if data.whole and (few or REDUNDANT**2 * moved > TOLERANCE * run.point.cost):
            solution = _refine(data, solution, penalty.l2, spec.intercept, tolerance)
    return solution


def relative_error(
    moments: Moments,
    whitening: Whitening,
    slopes: Floats,
    cost: Floats,
    intercept: bool,
    strict: bool = False,
) -> Floats:
    """An estimate of the largest relative error that rounding in the moments left in a coefficient.

    A coefficient that is zero as far as the data can tell is measured against the largest one,
    unless `strict`. It takes a stack of fits too.
    """
    mean, squares, weight = moments.mean, moments.squares, np.asarray(moments.weight)
    if not intercept:
        squares = squares + weight[..., None] * mean**2
    scale = np.sqrt(np.maximum(squares, 1e-300))
    # In z-scored units every moment is wrong by about EPSILON, and inflation magnifies that.
    sizes, reach = np.abs(slopes) * scale[..., :-1], np.sqrt(whitening.inflation)
    total, furthest = dot(sizes, sizes) ** 0.5 + scale[..., -1], reach.max(axis=-1, initial=1)
    noise, overall = 2 * EPSILON * total * furthest, 2 * EPSILON * furthest**2
    stderr = np.sqrt(np.maximum(2 * cost - 8 * EPSILON * total**2, 0) / moments.count)
    if not strict and (noise < TOLERANCE * stderr).all():  # Any that counts is above its stderr.
        return np.maximum(overall, noise / stderr)

    if intercept:
        lever = mean[..., :-1] * np.sqrt(weight)[..., None] / scale[..., :-1] * reach
        lever[squares[..., :-1] == 0] = 0
        own = np.abs(mean[..., -1] - np.vecdot(mean[..., :-1], slopes)) * np.sqrt(weight)
        sizes = np.concatenate([sizes, own[..., None]], axis=-1)
        reach = np.concatenate([reach, np.sqrt(1 + np.vecdot(lever, lever))[..., None]], axis=-1)
    distinct = np.maximum(0 if strict else 4 * stderr, 100 * noise)
    signal = sizes / np.maximum(reach, 1e-300)
    weakest = np.where((signal > distinct[..., None]) & (reach > 0), signal, np.inf)
    return np.maximum(overall, noise / weakest.min(axis=-1, initial=np.inf))


def _refine(
    data: DenseData, rough: Solution, ridge: Floats, intercept: bool, tolerance: float
) -> Solution:
    """Take further whitened steps, with the gradient from the rows in compensated arithmetic."""
    moments, whitening, line = data.moments, rough.whitening, rough.line
    assert whitening is not None
    metric = WithLevel.of(whitening, moments, line.anchor, intercept)
    spread = np.sqrt(moments.normal_equations(intercept)[2])
    negligible = 1e-6 * spread * np.linalg.norm(metric.root(whitening), axis=1)
    objective = ExactSquares(data.rows.densely_cut(), line.anchor, metric, ridge, negligible)
    start = Twofold(np.append(line.level, line.slopes), np.zeros(len(line.slopes) + 1))
    # The last gradient is already paid for, so its step is taken too, and leaves only this share.
    left = 1 if whitening.from_rows else min(1e3 * EPSILON * whitening.inflation.sum() + 1e-4, 1)
    stop = Stop(tolerance / left, 12)
    run = minimise(objective, Preconditioned(metric), objective.at(start), stop)
    step = metric.solve(run.point.gradient)
    w = run.point.w - step
    squares = max(2 * run.point.cost - step @ run.point.gradient - ridge @ w.high[1:] ** 2, 0)
    line = Line(line.anchor, float(w.high[0]), w.high[1:], w.low)
    return Solution(line, (*rough.runs, run), whitening, float(squares))
