"""A robust loss on a few rows held in memory, solved to the end by interior-point steps."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from slopes.compute.arrays import EPSILON, Floats, Indices
from slopes.descent.interior import InteriorPoint
from slopes.descent.linear_program import LinearProgram
from slopes.descent.loop import Run, Status, Stop, minimise
from slopes.losses.corners import RobustLoss
from slopes.losses.penalty import Penalty
from slopes.moments.whiten import REDUNDANT
from slopes.rows.line import Line

GAP = 1e-13
"""Steps go on to this duality gap, as a share of the size of the residuals."""
ENOUGH = 1e-10
"""Where rounding stops them sooner, this gap will do."""
_FEW_COLUMNS = 64
"""Under a lasso penalty, columns beyond so many join only once they are pulled from zero."""


@dataclass(frozen=True)
class Optimum:
    line: Line
    run: Run
    scale: float
    """Huber's σ. It is 0 under quantile loss."""
    size: float
    """The cost that the gap is a share of."""


@dataclass(frozen=True)
class FewRows:
    """Each row is its weight times (1, x − anchor, its residual from `line`)."""

    rows: Floats
    line: Line
    loss: RobustLoss
    penalty: Penalty
    intercept: bool
    size: float
    """About the cost of the rows that the line may come to touch."""

    def solve(self) -> Optimum:
        penalty, spread = self.penalty, np.abs(self.rows[:, 1:-1]).sum(axis=0)
        free = (penalty.l1 == 0) | (self.line.slopes != 0) | (len(spread) <= _FEW_COLUMNS)
        steps = 0
        while True:
            optimum, scores = self._among(np.flatnonzero(free & (spread > 0)))
            steps += optimum.run.steps
            beyond = np.abs(scores @ self.rows[:, 1:-1]) - penalty.l1 * (1 + ENOUGH)
            pulled = np.flatnonzero(~free & (beyond > 8 * EPSILON * spread))
            if not len(pulled):
                return replace(optimum, run=replace(optimum.run, steps=steps))
            hardest = np.argsort(-beyond[pulled] / penalty.l1[pulled])
            free[pulled[hardest[: max(_FEW_COLUMNS, int(free.sum()))]]] = True

    def _among(self, columns: Indices) -> tuple[Optimum, Floats]:
        """The optimum with every other slope at zero, and the loss's derivative at each row."""
        gain = self.loss.steepness
        penalty, slopes = self.penalty[columns] * (1 / gain), self.line.slopes[columns]
        program, basis = self._program(columns, penalty, self.size + penalty.value(slopes))
        scale, run = 0.0, None
        if self.loss.epsilon:
            scale, run = _with_scale(program, self.rows[:, 0], self.loss.epsilon)
        run = run or _descend(program)

        change = basis @ run.point.w.line
        if not (program.y.any() or program.slope.any()):  # The cost was zero to begin with.
            change[:] = 0
        slopes = slopes + change[1:]
        reach = penalty.l1 + np.abs(self.rows[:, columns + 1]).sum(axis=0)
        negligible = ENOUGH * program.size * min(program.quantile, 1 - program.quantile)
        zero = (penalty.l1 > 0) & (np.abs(slopes) * reach < negligible)
        scores = gain * program.scores(run.point.w)[: len(self.rows)]
        if np.abs(slopes[zero]) @ reach[zero] > 10 * ENOUGH * abs(run.point.cost):
            # One row outweighs the cost by so much that the others must make up for those slopes.
            return self._among(columns[~zero])[0], scores
        every = np.zeros(len(self.line.slopes))
        every[columns[~zero]] = slopes[~zero]
        line = Line(self.line.anchor, self.line.level + float(change[0]), every)
        return Optimum(line, run, scale, program.size), scores

    def _program(
        self, columns: Indices, penalty: Penalty, size: float
    ) -> tuple[LinearProgram, Floats]:
        """In whitened variables, and the basis that makes them a change to (level, slopes)."""
        slopes, others = self.line.slopes[columns], self.line.slopes.copy()
        others[columns] = 0
        X = self.rows[:, np.append(0, columns + 1)]
        if not self.intercept:
            X[:, 0] = 0
        y = self.rows[:, -1] + self.rows[:, 1:-1] @ others

        # |slope| is the quantile loss of the slope plus that of its negative: two more rows.
        each, kinked = np.eye(len(columns) + 1)[1:], penalty.l1 > 0
        kinks, at = (each * penalty.l1[:, None])[kinked], (penalty.l1 * slopes)[kinked]
        X, y = np.vstack([X, kinks, -kinks]), np.concatenate([y, -at, at])

        basis = _whitening_basis(np.vstack([X, each * np.sqrt(penalty.l2 * size)[:, None]]))
        root = np.sqrt(penalty.l2)
        ridge, slope = (basis[1:] * root[:, None])[root > 0], penalty.l2 * slopes @ basis[1:]
        return LinearProgram(X @ basis, y, self.loss.quantile, ridge, slope, size), basis


def _whitening_basis(X: Floats) -> Floats:
    """Combinations of the columns that are orthonormal. Those that vanish are left out."""
    scale = np.linalg.norm(X, axis=0)
    inverse = np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)
    _, lengths, directions = np.linalg.svd(np.linalg.qr(X * inverse, mode="r"), False)
    kept = lengths > REDUNDANT / 10
    return directions[kept].T / lengths[kept] * inverse[:, None]


def _descend(program: LinearProgram) -> Run:
    with np.errstate(all="ignore"):  # A step that overflows ends the run.
        run = minimise(program, InteriorPoint(ENOUGH), program.at(program.start()), Stop(GAP, 200))
    return replace(run, status=Status.CONVERGED) if run.point.optimality <= ENOUGH else run


def _with_scale(program: LinearProgram, weights: Floats, epsilon: float) -> tuple[float, Run]:
    """Huber's σ, at which the clipped r/σ has a mean square of 1, and the run there."""
    from scipy.optimize import brentq

    widths = np.zeros(len(program.y))
    widths[: len(weights)] = 2 * epsilon * weights

    @cache
    def run_at(log_scale: float) -> Run:
        return _descend(replace(program, corner=np.exp(log_scale) * widths))

    def surplus(log_scale: float) -> float:
        scores = program.scores(run_at(log_scale).point.w)[: len(weights)]
        return float(np.average((2 * epsilon * scores) ** 2, weights=weights)) - 1

    # Each row costs at least σ, so σ is under the mean cost at the start.
    most = 4 * epsilon * (np.abs(program.y).sum() + program.size) / weights.sum()
    best = float(np.log(10 * GAP * program.size / weights.sum()))
    if surplus(best) > 0:
        best = brentq(surplus, best, float(np.log(most)), xtol=1e-10)
    return float(np.exp(best)), run_at(best)
