"""Quantile loss: descend with the corner rounded off, then finish exactly on the rows nearby.

Only the side of the line on which a far row lies matters. So the far rows above are summed into
one row, those below into another, and the small problem that is left is solved exactly. If no far
row has changed sides, that is the optimum of the whole problem (Portnoy and Koenker, 1997).
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from slopes.arrays import EPSILON, Floats, namespace, on_host
from slopes.descent.interior import InteriorPoint
from slopes.descent.loop import Run, Status, Stop, minimise
from slopes.descent.newton import Newton
from slopes.moments.whiten import Scaling, Whitening
from slopes.objectives.losses import Quantile
from slopes.objectives.program import Program
from slopes.objectives.robust import Robust
from slopes.rows.block import Block
from slopes.rows.line import Line
from slopes.solvers.problem import Data, Solution


def fit_quantile(
    objective: Robust, data: Data, loss: Quantile, line: Line, sample: Block
) -> Solution:
    count, width = data.moments.count, data.rows.width + 1
    near_share = (np.sqrt(count * width) + 10 * width + 100) / count
    runs: list[Run] = []
    share = min(0.2, loss.quantile, 1 - loss.quantile)
    while near_share < 0.25:
        band = _band(objective, line, sample, max(share, 2 * near_share))
        start = objective.at(np.concatenate([[line.level], line.slopes, [band]]), damping=0.001)
        # Rounding the corner moves the minimum by about this much, so more care is wasted.
        stop = Stop(0.3 * np.sqrt(max(share, near_share) * width / count), 12)
        runs.append(minimise(objective, Newton(damping=0.001), start, stop))
        line = objective.line(runs[-1].point.w)
        if share <= 3 * near_share:
            break
        share /= 6
    return _finish(objective, loss, line, sample, near_share, runs)


def _finish(
    objective: Robust, loss: Quantile, line: Line, sample: Block, share: float, runs: list[Run]
) -> Solution:
    """Solve on the near rows, taking in more of them until no far row changes sides."""
    typical, tried = _band(objective, line, sample, 0.5), [line]
    band = _band(objective, line, sample, share) if share < 0.25 else 1e3 * typical
    for _ in range(100):
        sorting = partial(_sort_rows, tried, band, 1e3 * max(band, typical))
        near, far, crossed = objective.rows.reduce(sorting)
        if len(tried) > 1 and not crossed:
            break
        if crossed > sum(map(len, near)) / 4:  # The band was too narrow to hold the line.
            band, tried = 4 * band, tried[:1]
            continue
        run, best = _solve_exactly(objective, loss, line, np.vstack([*near, far]), typical)
        runs.append(run)
        tried.append(best)
        if not far.any():
            break
    else:
        runs.append(replace(runs[-1], status=Status.OUT_OF_STEPS, steps=0))
    return Solution(tried[-1], tuple(runs))


def _band(objective: Robust, line: Line, sample: Block, share: float) -> float:
    """The distance within which about `share` of the rows lie, besides those on it."""
    distance = np.sort(np.abs(line.residual(sample)))
    off = distance[distance > 1e3 * objective.resolution]
    magnitude = objective.resolution / EPSILON
    if not len(off):
        return 1e-6 * magnitude
    seen = max(share, 0.02)  # A smaller share of the sample is too few rows to go by.
    band = float(off[int(seen * len(off))] * share / seen)
    return min(band, magnitude) if 2 * len(off) < len(distance) else band


def _sort_rows(
    tried: list[Line], band: float, cap: float, block: Block
) -> tuple[list[Floats], Floats, int]:
    """The near rows, the sums of the far rows on each side, and how many the last line crossed.

    A row is its weight times (1, x − anchor, residual from the first line). One that any later line
    has crossed counts as near. Far rows are brought in to `cap`, lest an outlier cost digits.
    """
    first = tried[0]
    residual = first.residual(block)
    xp = namespace(residual)
    near, crossed = xp.abs(residual) <= band, 0
    for line in tried[1:]:
        newly = ~near & (line.residual(block) * residual < 0)
        near, crossed = near | newly, int(xp.count_nonzero(newly))
    far = np.empty((2, len(first.slopes) + 2))
    for sums, side in zip(far, (residual > 0, residual < 0), strict=True):
        weights = block.weighted(xp.astype(side & ~near, xp.float64))
        sums[0], sums[-1] = float(xp.sum(weights)), float(weights @ xp.clip(residual, -cap, cap))
        sums[1:-1] = block.X.transposed_times(weights, first.anchor)
    few = replace(block, y=residual).where(near)
    rows = np.column_stack([np.ones(len(few)), on_host(few.X.minus(first.anchor)), on_host(few.y)])
    return [rows if few.weights is None else rows * on_host(few.weights)[:, None]], far, crossed


def _solve_exactly(
    objective: Robust, loss: Quantile, line: Line, rows: Floats, typical: float
) -> tuple[Run, Line]:
    """Minimise over a change to `line`, in whitened variables."""
    metric, penalty, w = objective.metric, objective.penalty, np.append(line.level, line.slopes)
    whitening = metric.slopes
    if isinstance(whitening, Scaling):
        inverse_scale = np.sqrt(whitening.inverse_squares)
        # No slope can gain more than its column's spread, so a stronger penalty holds it at zero.
        free = (inverse_scale > 0) & (penalty.l1 * inverse_scale < np.sqrt(objective.weight))
        whitening = Whitening(np.diag(inverse_scale)[:, free], np.ones(len(free)))
        rows[:, -1] += rows[:, 1:-1] @ (line.slopes * ~free)
        w[1:] *= free
    assert isinstance(whitening, Whitening)
    basis = metric.root(whitening) * np.sqrt(objective.weight)
    basis = basis[:, basis.any(axis=0)]

    # |slope| is the quantile loss of the slope plus that of its negative: two more rows.
    kinks = (np.column_stack([np.eye(len(w))[1:], -w[1:]]) * penalty.l1[:, None])[penalty.l1 > 0]
    rows = np.vstack([rows, kinks, -kinks])
    X = rows[:, :-1] @ basis
    useful = X.any(axis=1) | ~X.any()
    shrink = basis[1:].T * penalty.l2
    size = max(typical, 1e-6 * objective.resolution / EPSILON)
    program = Program(
        X[useful],
        rows[useful, -1],
        loss.quantile,
        shrink @ basis[1:],
        shrink @ w[1:],
        objective.weight * size,
    )
    run = minimise(program, InteriorPoint(), program.at(program.start()), Stop(1e-13, 200))
    w += basis @ run.point.w.line
    w[1:][(penalty.l1 > 0) & (np.abs(w[1:]) < 1e-9 * size * np.linalg.norm(basis[1:], axis=1))] = 0
    return run, Line(line.anchor, float(w[0]), w[1:])
