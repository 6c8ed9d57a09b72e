"""Choosing among the minima of a lasso, which has many where its columns overlap."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from slopes.arrays import Floats, namespace
from slopes.moments.gather import MAX_WIDTH
from slopes.moments.moments import Moments
from slopes.moments.whiten import whiten
from slopes.objectives.losses import Huber, Quantile
from slopes.objectives.quadratic import Bowl
from slopes.rows.block import Block, select
from slopes.solvers.problem import Data, Goal, Solution

_FIRM = 1e7
"""The weight that holds the fitted values and the penalty where they are."""


def with_shortest_tie(data: Data, goal: Goal, solution: Solution) -> Solution:
    """Of the lines with the same fitted values and penalty, the one with the shortest slopes.

    Descent ends on whichever it meets first, and that depends on the order of the columns. The
    interior-point steps of a quantile fit end in the middle of them, whatever the order.
    """
    if not goal.breaks_ties or isinstance(goal.loss, Quantile):
        return solution
    line, away = solution.line, (data.moments.mean[:-1] - solution.line.anchor) * goal.intercept

    def pull_of(block: Block) -> Floats:
        score = line.residual(block)
        if isinstance(goal.loss, Huber):
            score = 2 * goal.loss.rounded.clip(score / solution.scale)
        score = block.weighted(score)
        total = float(namespace(score).sum(score))
        return block.X.transposed_times(score, line.anchor) - total * away

    bowl = Bowl.of(data.moments, goal.intercept)
    pull = data.rows.reduce(pull_of) if isinstance(goal.loss, Huber) else -bowl.at(line.slopes)[1]
    slopes = shortest_tie(data, goal, line.slopes, pull)
    level = line.level - float(away @ (slopes - line.slopes))
    return replace(solution, line=replace(line, level=level, slopes=slopes))


def shortest_tie(data: Data, goal: Goal, slopes: Floats, pull: Floats) -> Floats:
    """`pull` is minus the loss's gradient. A slope can leave 0 only where it meets the penalty."""
    l1 = goal.penalty.l1 * data.moments.weight
    taut = np.flatnonzero(((slopes != 0) | (np.abs(pull) > (1 - 1e-5) * l1)) & (l1 > 0))
    if not 1 < len(taut) <= MAX_WIDTH:
        return slopes
    few = Data.read(select(data.rows, taut)) if data.wide else data.select(taut)
    assert isinstance(few.moments, Moments)
    rows = few.rows if data.whole and not goal.rough else None
    mixes = list(whiten(few.moments, rows, goal.intercept).redundant.values())
    xx, _, yy = few.moments.normal_equations(goal.intercept)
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
