"""Choosing among the minima of a lasso, which has many where its columns overlap."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from slopes.compute.arrays import Floats, widened
from slopes.hessians.data import Data
from slopes.hessians.kinds import as_dense
from slopes.losses.protocol import Loss
from slopes.moments.gather import MAX_WIDTH
from slopes.moments.whiten import whiten
from slopes.rows.block import Block
from slopes.rows.line import Line
from slopes.solvers.specification import Solution, Specification

_FIRM = 1e7
"""The weight that holds the fitted values and the penalty where they are."""


Pull: TypeAlias = Callable[[Data, bool, Line], Floats]
"""Minus the loss's gradient by the slopes, with the best level for them if there is one."""


def pull_from_moments(data: Data, intercept: bool, line: Line) -> Floats:
    return -data.quadratic_form(intercept).at(line.slopes)[1]


def pull_from_rows(loss: Loss, data: Data, intercept: bool, line: Line) -> Floats:
    def sums(block: Block) -> tuple[Floats, float]:
        score = -loss.gradient(widened(block.y), line.predict(block.X))
        return block.X.transposed_times(block.weighted(score), line.anchor), block.total(score)

    products, total = data.rows.reduce(sums)
    return products - total * data.moments.mean_less(line.anchor) if intercept else products


def with_shortest_tie(data: Data, spec: Specification, solution: Solution, pull: Pull) -> Solution:
    """Of the lines with the same fitted values and penalty, the one with the shortest slopes.

    Descent ends on whichever it meets first, and that depends on the order of the columns.
    """
    if not spec.breaks_ties:
        return solution
    line, level = solution.line, solution.line.level
    slopes = shortest_tie(data, spec, line.slopes, pull(data, spec.intercept, line))
    if spec.intercept:
        level -= float(data.moments.mean_less(line.anchor) @ (slopes - line.slopes))
    return replace(solution, line=replace(line, level=level, slopes=slopes))


def shortest_tie(data: Data, spec: Specification, slopes: Floats, pull: Floats) -> Floats:
    """`pull` is minus the loss's gradient. A slope can leave 0 only where it meets the penalty."""
    l1 = spec.penalty.l1 * data.moments.weight
    taut = np.flatnonzero(((slopes != 0) | (np.abs(pull) > (1 - 1e-5) * l1)) & (l1 > 0))
    if not 1 < len(taut) <= MAX_WIDTH:
        return slopes
    few = as_dense(data.select(taut), "Breaking ties takes")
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
