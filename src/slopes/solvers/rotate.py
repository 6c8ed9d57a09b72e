"""Changes of basis that spare wide data's descent its worst directions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from slopes.moments.gather import MAX_WIDTH, gather
from slopes.moments.whiten import whiten
from slopes.moments.wide import WideMoments
from slopes.objectives.losses import Squared
from slopes.objectives.penalty import Penalty
from slopes.rows.block import Block, collect, rebase, select
from slopes.rows.line import Line
from slopes.rows.matrix import Dense, Mixed
from slopes.solvers.problem import Data, Goal, Solution


def worth_rotating(data: Data, goal: Goal) -> bool:
    count, width = data.moments.count, data.rows.width
    if not (data.whole and goal.penalty.smooth and count < width and count <= MAX_WIDTH):
        return False
    if not data.wide:
        return width > max(2 * count, 256) and not goal.penalty.absent
    # Where a large squared fit is well scaled, conjugate gradient is quicker than the rotation.
    squares = data.moments.squares[:-1][data.moments.squares[:-1] > 0]
    easy = isinstance(goal.loss, Squared) and squares.max(initial=0) <= 100 * squares.min(
        initial=np.inf
    )
    return count * width <= 2**25 and not (easy and count * count * width > 2**30)


def solve_rotated(data: Data, goal: Goal, solve: Callable[[Data, Goal], Solution]) -> Solution:
    """With more columns than rows, descend in the few directions that the rows span.

    A step in any other changes no fitted value, and only adds to a ridge penalty.
    """
    moments, ridge = data.moments, goal.penalty.l2.max()
    centre = moments.mean[:-1] * goal.intercept
    sizes = goal.penalty.l2 / ridge if ridge else moments.squares[:-1] ** (not goal.minimum_norm)
    # In these units the penalty is the same on every slope, and so on any rotation of them.
    units = np.divide(1, np.sqrt(sizes), out=np.zeros(len(sizes)), where=sizes > 0)
    basis = np.linalg.qr((collect(data.rows).X.minus(centre) * units).T)[0] * units[:, None]

    narrow = Data.read(rebase(data.rows, centre, basis))
    solution = solve(narrow, replace(goal, penalty=Penalty.uniform(basis.shape[1], l2=ridge)))
    line = Line(centre, solution.line.intercept, basis @ solution.line.slopes)
    return replace(solution, line=line, whitening=None)


def solve_whitened(
    data: Data, goal: Goal, solve: Callable[[Data, Goal], Solution]
) -> Solution | None:
    """Whiten a few dense columns among many sparse ones; None if they are well apart already."""
    if not isinstance(data.moments, WideMoments) or goal.minimum_norm or not goal.penalty.absent:
        return None
    few = data.moments.dense
    if not 1 < len(few) <= 64:
        return None
    dense = select(data.rows, few)
    whitening = whiten(moments := gather(dense), dense, goal.intercept)
    if whitening.inflation.max() < 1e4:
        return None
    centre, basis = moments.mean[:-1] * goal.intercept, np.zeros((len(few), len(few)))
    basis[:, whitening.kept] = whitening.root

    def step(block: Block) -> Block:
        assert isinstance(block.X, Mixed)
        return replace(block, X=replace(block.X, dense=Dense(block.X.dense.minus(centre) @ basis)))

    solution = solve(Data.read(data.rows.map(step), wide=True), goal)
    anchor, slopes = np.zeros(data.rows.width), solution.line.slopes.copy()
    anchor[few], slopes[few] = centre, basis @ slopes[few]
    return replace(solution, line=Line(anchor, solution.line.intercept, slopes))
