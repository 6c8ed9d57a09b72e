"""Choosing among the minima of a robust loss, which is level between rows on opposite sides.

Any value between the two rows of a small category fits them equally well. Where descent stops in
that stretch depends on rounding, and so on the order of the columns. The least squares do not.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from slopes.compute.arrays import Floats, beside, on_host
from slopes.hessians.data import Data
from slopes.losses.corners import RobustLoss
from slopes.moments.gather import gather
from slopes.moments.moments import Moments
from slopes.moments.whiten import whiten
from slopes.rows.block import Block, Rows, collect
from slopes.rows.source import SAMPLE_ROWS, grain_for
from slopes.solvers.specification import Solution, Specification

_ON_THE_LINE = 1e-8
"""Under quantile loss, a residual under this share of a typical one is taken to be zero."""


def with_least_squares_on_plateau(
    data: Data, spec: Specification, loss: RobustLoss, solution: Solution
) -> Solution:
    """Of the lines with the same loss, the one with the least sum of squared residuals."""
    if not (spec.any_order and spec.penalty.absent and solution.whitening and solution.converged):
        return solution
    line, edge, tilt = solution.line, loss.epsilon * (solution.scale or 0), 2 * loss.quantile - 1
    reach = (1 - 1e-6) * edge
    if not loss.epsilon:  # The corner is sharp.
        reach = _ON_THE_LINE * np.quantile(np.abs(line.residual(collect(data.sample))), 0.9)

    dropped = solution.whitening.redundant

    def loose_in(rows: Rows) -> tuple[Moments | None, list[Floats]]:
        """The loss is straight at every other row, so only those near it can hold the line."""
        holding = rows.map(lambda block: block.where(abs(line.residual(block)) <= reach))
        if (moments := gather(holding)) is None:
            return None, []
        # A column that is redundant in all the rows was dropped, and must stay at zero.
        mixes = whiten(moments, holding, spec.intercept).redundant
        return moments, [mix for j, mix in mixes.items() if j not in dropped]

    if loss.epsilon and data.moments.count > 2 * SAMPLE_ROWS:  # Most often a sample holds it.
        moments, loose = loose_in(data.sample)
        if moments is not None and not loose:
            return solution
    moments, loose = loose_in(data.rows)
    if moments is None or not loose:
        return solution
    directions, levels = np.array(loose).T, np.zeros(len(loose))
    if spec.intercept:
        levels = (line.anchor - moments.mean[:-1]) @ directions
    rounding = 1e-9 * np.sqrt(data.moments.squares[:-1] / data.moments.weight) @ abs(directions)

    def moved_rows(block: Block) -> list[Floats]:
        moves = on_host(block.X.times(directions, line.anchor) + beside(levels, block.y))
        weights = on_host(block.weighted(0 * line.residual(block) + 1))
        rows = np.column_stack([weights, on_host(line.residual(block)), moves])
        return [rows[(np.abs(moves) > rounding).any(axis=1) & (np.abs(rows[:, 1]) > reach)]]

    rows = np.vstack(data.rows.cut(grain_for(len(loose) + 2)).reduce(moved_rows))
    weights, residual, moves = rows[:, 0], rows[:, 1], rows[:, 2:]
    if not len(rows):
        return solution
    step = _least_squares_within(moves * (np.abs(moves) > rounding), residual, weights, edge)
    gain = weights * (np.sign(residual) + tilt) * (moves @ step)
    if not abs(gain.sum()) <= 1e-8 * np.abs(gain).sum():  # It was a slope, not a plateau.
        return solution
    level, slopes = line.level + float(levels @ step), line.slopes + directions @ step
    return replace(solution, line=replace(line, level=level, slopes=slopes))


def _least_squares_within(X: Floats, y: Floats, weights: Floats, edge: float) -> Floats:
    """Least squares that brings no residual nearer to zero than `edge` (Lawson and Hanson)."""
    from scipy.optimize import nnls

    root, unit = np.sqrt(weights / weights.mean()), np.abs(y).max()
    scale = np.where(X.any(axis=0), np.linalg.norm(X, axis=0), 1)
    basis, lengths, turn = np.linalg.svd(X * root[:, None] / scale, full_matrices=False)
    kept = lengths > 1e-9 * lengths[0]
    free, inward = (root * y / unit) @ basis[:, kept], basis[:, kept] * (np.sign(y) / root)[:, None]
    # The shortest retreat from the free minimum is a multiple of a non-negative fit's residual.
    limits = np.vstack([-inward.T, inward @ free - np.maximum(np.abs(y) - edge, 0) / unit])
    last = np.eye(len(limits))[-1]
    left = limits @ nnls(limits, last, maxiter=30 * len(y))[0] - last
    return unit * ((free - left[:-1] / left[-1]) / lengths[kept]) @ turn[kept] / scale
