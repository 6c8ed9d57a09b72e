"""Choosing among the minima of a lasso, which has many where its columns overlap."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from slopes.arrays import Floats, namespace
from slopes.moments.gather import MAX_WIDTH
from slopes.moments.whiten import factor
from slopes.moments.wide import RowProducts
from slopes.objectives.losses import Huber, Quantile
from slopes.objectives.penalty import Penalty
from slopes.objectives.quadratic import Bowl
from slopes.rows.block import Block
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
    slopes = shortest_tie(bowl, goal.penalty * data.moments.weight, line.slopes, pull)
    level = line.level - float(away @ (slopes - line.slopes))
    return replace(solution, line=replace(line, level=level, slopes=slopes))


def shortest_tie(bowl: Bowl, penalty: Penalty, slopes: Floats, pull: Floats) -> Floats:
    """`pull` is minus the loss's gradient. A slope can leave 0 only where it meets the penalty."""
    l1 = penalty.l1
    taut = np.flatnonzero(((slopes != 0) | (np.abs(pull) > (1 - 1e-5) * l1)) & (l1 > 0))
    if not 1 < len(taut) <= MAX_WIDTH:
        return slopes
    H = bowl.hessian
    H = H.block(taut) if isinstance(H, RowProducts) else H[np.ix_(taut, taut)]
    if factor(H).inflation.max() < 1e10:
        return slopes

    from scipy.optimize import nnls

    # In these units each slope is positive, and the penalty is their sum.
    units = np.sign(np.where(slopes != 0, slopes, pull))[taut] / l1[taut]
    values, vectors = np.linalg.eigh(H * np.outer(units, units))
    held = _FIRM * np.vstack([vectors[:, values > 1e-13 * values[-1]].T, np.ones(len(taut))])
    wanted = np.append(held @ (slopes[taut] / units), np.zeros(len(taut)))
    sizes = nnls(np.vstack([held, np.eye(len(taut))]), wanted, maxiter=30 * len(taut))[0]
    shortest = slopes.copy()
    shortest[taut] = np.where(sizes > 1e-9 * sizes.max(), sizes * units, 0)
    return shortest
