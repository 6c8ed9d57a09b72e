"""An unpenalised descent on the rows, in columns that are well apart."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from slopes.compute.arrays import EPSILON, Floats
from slopes.hessians.data import Data
from slopes.hessians.dense import DenseData
from slopes.moments.margins import anchor_of
from slopes.moments.whiten import Whitening, whiten
from slopes.rows.block import collect, rebase
from slopes.rows.line import Line
from slopes.solvers.shortest import shortest_line
from slopes.solvers.specification import Solution, Specification

_ALIKE = 1e8
"""From this variance inflation up, descent goes in whitened columns."""


@dataclass(frozen=True)
class Apart:
    fit: Callable[[Data, Specification, Whitening], Solution]
    of_residual: bool = False
    """Whether the loss depends on the residual alone, so that what a fit leaves can be fitted."""

    def fit_whitened(self, data: DenseData, spec: Specification) -> Solution:
        """An unpenalised fit, without the columns that are redundant."""
        whitening = whiten(data.moments, data.rows, spec.intercept)
        kept = whitening.kept
        narrower = replace(spec, penalty=spec.penalty[kept], guess=None, minimum_norm=False)
        if whitening.inflation.max(initial=0) > _ALIKE:
            solution = self._in_basis(data, narrower, whitening.root)
            line = solution.line
        elif whitening.redundant:
            solution = self.fit_whitened(data.select(kept), narrower)
            line = solution.line.spread_over(kept, data.rows.width)
        else:
            return self.fit(data, spec, whitening)
        if spec.minimum_norm and whitening.redundant and solution.converged:
            line = shortest_line(line, whitening, data, spec.intercept)
        return replace(solution, line=line, whitening=whitening)

    def _in_basis(self, data: DenseData, spec: Specification, basis: Floats) -> Solution:
        """Fit mixes of the columns. Where their rounding would show, fit what is left again."""
        moments, anchor = data.moments, anchor_of(data.moments, spec.intercept)
        first = self.fit_whitened(DenseData.read(rebase(data.rows, anchor, basis)), spec)
        line = Line(anchor, first.line.intercept, basis @ first.line.slopes)
        sizes = np.sqrt(moments.squares[:-1] / moments.weight + (moments.mean[:-1] - anchor) ** 2)
        rounding = EPSILON * sizes @ np.abs(basis) @ np.abs(first.line.slopes)
        typical = np.abs(line.residual(collect(data.sample))).mean()
        if rounding <= 1e-9 * typical or not self.of_residual:
            return replace(first, line=line)
        left = data.rows.map(lambda block: block.with_y(line.residual(block)))
        second = self.fit_whitened(DenseData.read(rebase(left, anchor, basis)), spec)
        level, slopes = line.level + second.line.intercept, line.slopes + basis @ second.line.slopes
        return replace(second, line=Line(anchor, level, slopes), runs=first.runs + second.runs)
