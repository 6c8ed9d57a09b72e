"""Choosing among the minima of a lasso, which has many where its columns overlap."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from slopes.compute.arrays import Floats, namespace
from slopes.descent.quadratic import QuadraticForm
from slopes.losses.huber import Huber
from slopes.losses.quantile import Quantile
from slopes.moments.gather import MAX_WIDTH
from slopes.moments.moments import Moments
from slopes.moments.whiten import whiten
from slopes.rows.block import Block, select
from slopes.solvers.problem import Data, Solution, Specification

_FIRM = 1e7
"""The weight that holds the fitted values and the penalty where they are."""


def with_shortest_tie(data: Data, spec: Specification, solution: Solution) -> Solution:
    """Of the lines with the same fitted values and penalty, the one with the shortest slopes.

    Descent ends on whichever it meets first, and that depends on the order of the columns. The
    interior-point steps of a quantile fit end in the middle of them, whatever the order.
    """
    if not spec.breaks_ties or isinstance(spec.loss, Quantile):
        return solution
    line, away = solution.line, (data.moments.mean[:-1] - solution.line.anchor) * spec.intercept

    def pull_of(block: Block) -> Floats:
        score = line.residual(block)
        if isinstance(spec.loss, Huber):
            score = 2 * spec.loss.rounded.clip(score / solution.scale)
        score = block.weighted(score)
        total = float(namespace(score).sum(score))
        return block.X.transposed_times(score, line.anchor) - total * away

    form = QuadraticForm.of(data.moments, spec.intercept)
    pull = data.rows.reduce(pull_of) if isinstance(spec.loss, Huber) else -form.at(line.slopes)[1]
    slopes = shortest_tie(data, spec, line.slopes, pull)
    level = line.level - float(away @ (slopes - line.slopes))
    return replace(solution, line=replace(line, level=level, slopes=slopes))


def shortest_tie(data: Data, spec: Specification, slopes: Floats, pull: Floats) -> Floats:
    """`pull` is minus the loss's gradient. A slope can leave 0 only where it meets the penalty."""
    l1 = spec.penalty.l1 * data.moments.weight
    taut = np.flatnonzero(((slopes != 0) | (np.abs(pull) > (1 - 1e-5) * l1)) & (l1 > 0))
    if not 1 < len(taut) <= MAX_WIDTH:
        return slopes
    few = Data.read(select(data.rows, taut)) if data.wide else data.select(taut)
    assert isinstance(few.moments, Moments)
    rows = few.rows if data.whole and not spec.rough else None
    mixes = list(whiten(few.moments, rows, spec.intercept).redundant.values())
    xx, _, yy = few.moments.normal_equations(spec.intercept)
    # Between large slopes that nearly cancel, even the rounding of a move would be felt.
    if not mixes or xx.diagonal() @ slopes[taut] ** 2 > 1e8 * yy:
        return slopes

    from scipy.optimize import nnls

    # In these units each slope is positive, and the penalty is their sum.
    units = np.sign(np.where(slopes != 0, slopes, pull))[taut] / l1[taut]
    felt = np.linalg.qr((mixes / units).T, mode="complete")[0][:, len(mixes) :]
    held = _FIRM * np.vstack([felt.T, np.ones(len(taut))])
    wanted = np.append(held @ (slopes[taut] / units), np.zeros(len(taut)))
    sizes = nnls(np.vstack([held, np.eye(len(taut))]), wanted, maxiter=30 * len(taut))[0]
    shortest = slopes.copy()
    shortest[taut] = np.where(sizes > 1e-12 * sizes.max(), sizes * units, 0)
    return shortest
