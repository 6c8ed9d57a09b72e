"""A family's fit as weighted least squares, which is what it is near its minimum.

Each row is weighted by its expected information, and its residual is its gradient over that. Every
kind of standard error, and every leverage, is then that of squared loss on these working rows.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from slopes.hessians.data import Data
from slopes.losses.protocol import Family
from slopes.losses.squared import Squared
from slopes.moments.whiten import USABLE_INFLATION
from slopes.objectives.deviance import working_block
from slopes.rows.block import Block
from slopes.rows.line import Line
from slopes.solvers.choose import solve
from slopes.solvers.separation import data_of, not_separated
from slopes.solvers.specification import Solution, Specification

if TYPE_CHECKING:
    from slopes.absorb.within import Absorbed


@dataclass(frozen=True)
class Working:
    """The problem that standard errors are found in. Without a link it is the fit's own."""

    data: Data
    spec: Specification
    solution: Solution
    absorbed: Absorbed | None = None

    @classmethod
    def of(
        cls, data: Data, spec: Specification, solution: Solution, absorbed: Absorbed | None = None
    ) -> Working | None:
        """Separated rows are left out. None if that leaves no row."""
        family, rows = spec.loss.family, data.rows
        if family is None:
            return cls(data, spec, solution, absorbed)
        if solution.edges is not None:
            rows = rows.map(partial(not_separated, family, solution))
        count = None if solution.edges else data.moments.count
        working = data_of(data, rows.map(partial(_working, family, solution.line)), count)
        if working is None:
            return None
        penalty = spec.penalty * (data.moments.weight / working.moments.weight)
        spec = Specification(penalty, Squared(), spec.intercept)
        own = Solution(solution.line, solution.runs)
        if spec.penalty.absent:
            own = replace(own, whitening=working.whitening(spec.intercept, USABLE_INFLATION))
            if own.whitening is None:
                own = replace(solve(working, spec), line=solution.line, squares=None)
        return cls(working, spec, own, absorbed)


def _working(family: Family, line: Line, block: Block) -> Block:
    return working_block(family, line.predict(block.X), block)
