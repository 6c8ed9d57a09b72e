"""What every loss that needs the rows at each step begins with: a start, and columns well apart."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from slopes.compute.arrays import EPSILON, Floats, lower_quantile
from slopes.descent.hessian import FIRM_RIDGE, Conditioning
from slopes.hessians.data import Data
from slopes.moments.margins import through_means
from slopes.moments.whiten import Whitening
from slopes.objectives.curved import LineObjective
from slopes.objectives.exact import WithLevel
from slopes.rows.block import Block, collect
from slopes.rows.line import Line
from slopes.solvers.specification import Solution, Specification

START_ROWS = 4000
"""A sample of so many rows shows how far the residuals spread."""


@dataclass(frozen=True)
class Start:
    """Where a descent on the rows begins, and what it is judged in."""

    line: Line
    sample: Block
    objective: LineObjective
    """All but the loss."""
    certifiable: bool
    """Whether no direction is too flat for the objective's metric to see."""


@dataclass(frozen=True)
class RowSolver:
    descend: Callable[[Start, Specification], Solution]
    quantile: float = 0.5
    """The share of the rows that the start leaves below it."""
    tries_least_squares: bool = True
    """Whether that line is cheap enough to try as a start."""

    def fit(self, data: Data, spec: Specification, whitening: Whitening | None = None) -> Solution:
        sample = collect(data.rows.sample(START_ROWS))
        line, moments = self._first_line(data, spec, sample), data.moments
        squares = data.quadratic_form(spec.intercept).hessian.diagonal()
        found = (
            Conditioning(whitening, 1.0) if whitening else _conditioning(data, spec, line, sample)
        )

        metric = WithLevel.of(found.metric, moments, line.anchor, spec.intercept)
        targets = np.abs(sample.y[sample.y != 0], dtype=np.float64)
        sizes = np.abs(metric.away) + np.sqrt(squares / moments.weight)
        magnitude = (lower_quantile(targets, 0.5) if len(targets) else 1.0) + np.abs(
            line.slopes
        ) @ sizes
        penalty, resolution = spec.penalty * moments.weight, EPSILON * float(magnitude)
        objective = LineObjective(data, penalty, line.anchor, metric, resolution, sizes)
        solution = self.descend(Start(line, sample, objective, found.least_curvature > 0), spec)
        return replace(solution, whitening=whitening, null=found.null)

    def _first_line(self, data: Data, spec: Specification, sample: Block) -> Line:
        """The least-squares line or a flat one, whichever is nearer to most rows."""
        candidates: list[Floats] = [np.zeros(data.rows.width)]
        if self.tries_least_squares and spec.penalty.smooth:
            form = data.quadratic_form(spec.intercept)
            spread = np.sqrt(2 * form.height * data.moments.weight)
            ridge = spec.penalty.l2 * spread + 1e-12 * form.hessian.diagonal()
            candidates.append(-form.hessian.preconditioner(ridge).solve(form.slope))

        by_distance: dict[float, Line] = {}
        for slopes in candidates:
            line = replace(through_means(data.moments, slopes, spec.intercept), level=0.0)
            residual, middle = np.sort(line.residual(sample)), 0.0
            if spec.intercept:
                middle = residual[len(residual) // 2]
                line = replace(line, level=float(residual[int(self.quantile * len(residual))]))
            by_distance[lower_quantile(np.abs(residual - middle), 0.5)] = line
        return by_distance[min(by_distance)]


def _conditioning(data: Data, spec: Specification, line: Line, sample: Block) -> Conditioning:
    hessian = data.quadratic_form(spec.intercept).hessian
    if not spec.penalty.smooth:  # A lasso is steeper than any direction that a metric may hide.
        return Conditioning(hessian.preconditioner(FIRM_RIDGE * hessian.diagonal()), 1.0)
    # The loss curves by about 2/σ, and the ridge is set against that.
    scale = lower_quantile(np.abs(line.residual(sample)), 0.5)
    found = hessian.conditioning(spec.penalty.l2 * data.moments.weight * scale / 2)
    if found.least_curvature < FIRM_RIDGE and not spec.penalty.absent:
        return hessian.conditioning(np.zeros(data.rows.width))
    return found
