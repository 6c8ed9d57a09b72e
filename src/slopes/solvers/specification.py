"""What a solver is asked for, and what it returns."""

from __future__ import annotations

from dataclasses import dataclass, replace

from slopes.compute.arrays import Floats
from slopes.descent.loop import Run, Status
from slopes.losses.penalty import Penalty
from slopes.losses.protocol import Loss
from slopes.losses.squared import Squared
from slopes.moments.whiten import Whitening
from slopes.rows.line import Line
from slopes.solvers.flat import Flat


@dataclass(frozen=True)
class Specification:
    """Minimise the weighted mean of the loss, plus the penalty."""

    penalty: Penalty
    loss: Loss = Squared()  # noqa: RUF009
    intercept: bool = True
    method: str = "auto"
    minimum_norm: bool = False
    """Of the equally good fits to redundant columns, take the shortest. Otherwise drop columns."""
    rough: bool = False
    """Whether the fit is only to be compared with others, so that a slow finish may be skipped."""
    fine: bool = False
    """Whether the last digits are wanted, even where a penalty leaves them little meaning."""
    any_order: bool = False
    """Whether new rows must get the same predictions in whatever order the columns come."""
    guess: Line | None = None
    """The fit of the same data under a penalty near this one, from which a solver may start."""

    @property
    def breaks_ties(self) -> bool:
        """Only a lasso with no ridge part has ties that the order of the columns would break."""
        return self.any_order and self.penalty.pure_lasso


@dataclass(frozen=True)
class Solution:
    line: Line
    runs: tuple[Run, ...]
    """The stages of the descent. The last decides whether it converged."""
    whitening: Whitening | None = None
    squares: float | None = None
    """Σ weight residual², where it was taken from the rows in compensated arithmetic."""
    scale: float | None = None
    """Huber's σ."""
    cost_unit: float = 1.0
    """What the runs' costs are multiplied by to give a weighted sum in the user's units."""
    rounding: float = 0.0
    """The estimated relative error of the coefficients, where no rows were there to remove it."""
    null: Floats | None = None
    """In wide data, a random change to the slopes that changes no fitted value, if there is one."""
    flat: Flat | None = None
    """A family's, from which it started."""
    edges: tuple[float, float] | None = None
    """Where rows are separated, the linear predictions past which the line has put them."""

    def ended(self, status: Status) -> Solution:
        return replace(self, runs=(*self.runs[:-1], replace(self.runs[-1], status=status)))

    def uncertified(self) -> Solution:
        """The same, where its optimality cannot be trusted to show that it is at the minimum."""
        return self.ended(Status.UNCERTIFIED) if self.converged else self

    @property
    def converged(self) -> bool:
        return self.runs[-1].status is Status.CONVERGED

    @property
    def steps(self) -> int:
        return sum(run.steps for run in self.runs)
