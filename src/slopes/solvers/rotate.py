"""With more columns than rows, a change of basis to the few directions that the rows span."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from slopes.losses.penalty import Penalty
from slopes.losses.squared import Squared
from slopes.moments.gather import MAX_WIDTH
from slopes.moments.whiten import REDUNDANT
from slopes.rows.block import collect, rebase
from slopes.rows.line import Line
from slopes.solvers.problem import Data, Solution, Specification


def worth_rotating(data: Data, spec: Specification) -> bool:
    count, squares = data.moments.count, data.moments.squares[:-1]
    squares = squares[squares > 0]
    width = len(squares)
    if not (data.whole and spec.penalty.smooth and count < width and count <= MAX_WIDTH):
        return False
    if not data.wide:
        return width > max(2 * count, 256) and not spec.penalty.absent
    # Where a large squared fit is well scaled, conjugate gradient is quicker than the rotation.
    easy = isinstance(spec.loss, Squared) and squares.max() <= 100 * squares.min()
    return count * data.rows.width <= 2**25 and not (easy and count * count * width > 2**30)


def solve_rotated(
    data: Data, spec: Specification, solve: Callable[[Data, Specification], Solution]
) -> Solution:
    """With more columns than rows, descend in the few directions that the rows span.

    A step in any other changes no fitted value, and only adds to a ridge penalty.
    """
    moments, ridge = data.moments, spec.penalty.l2.max()
    centre = moments.mean[:-1] * spec.intercept
    sizes = moments.normal_equations(spec.intercept)[0].diagonal()
    if ridge:
        sizes = spec.penalty.l2 / ridge
    elif spec.minimum_norm:
        sizes = np.ones(len(sizes))
    # In these units the penalty is the same on every slope, and so on any rotation of them.
    units = np.divide(1, np.sqrt(sizes), out=np.zeros(len(sizes)), where=sizes > 0)
    span, R = np.linalg.qr((collect(data.rows).X.minus(centre) * units).T)
    if not ridge:  # Nothing else would keep the fit out of directions that are only rounding.
        turn, lengths, _ = np.linalg.svd(R)
        span = span @ turn[:, lengths > REDUNDANT / 10 * np.linalg.norm(R, axis=1).max()]
    basis = span * units[:, None]

    narrow = Data.read(rebase(data.rows, centre, basis))
    solution = solve(narrow, replace(spec, penalty=Penalty.uniform(basis.shape[1], l2=ridge)))
    line = Line(centre, solution.line.intercept, basis @ solution.line.slopes)
    anywhere = np.random.default_rng(0).normal(size=len(units))
    null = None if ridge else (anywhere - span @ (anywhere @ span)) * units
    return replace(solution, line=line, whitening=None, null=null)
