"""What a solver is given, and what it returns."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from slopes.compute.arrays import Floats, Indices, on_host
from slopes.compute.threads import own_threads
from slopes.descent.loop import Run, Status
from slopes.descent.point import Metric
from slopes.errors import InputError
from slopes.losses.penalty import Penalty
from slopes.losses.protocol import Loss
from slopes.losses.squared import Squared
from slopes.moments.gather import MAX_WIDTH, gather
from slopes.moments.implicit import AnyMoments, margins_of, widen
from slopes.moments.moments import Moments
from slopes.moments.whiten import Whitening
from slopes.rows.block import Block, Rows, select
from slopes.rows.line import Line


@dataclass(frozen=True)
class Data:
    """Rows, and the moments that one pass over them gave."""

    rows: Rows
    moments: AnyMoments
    whole: bool = True
    """False where the moments also cover earlier rows, which can no longer be read."""

    @classmethod
    def read(cls, rows: Rows, wide: bool = False) -> Data:
        """`wide` leaves the moments implicit, as they always are past MAX_WIDTH columns."""
        if wide or rows.width > MAX_WIDTH:
            return cls(rows, widen(rows.reduce(margins_of), rows)).checked()
        return cls(rows, gather(rows)).checked()

    @property
    def wide(self) -> bool:
        return not isinstance(self.moments, Moments)

    @cached_property
    def sample(self) -> Rows:
        return self.rows.sample()

    def limit_blas(self) -> AbstractContextManager[object]:
        """Keep BLAS to one thread, unless the job is tiny or its matrices are large.

        After each small product BLAS's threads spin for a while, on the cores that a pass needs.
        """
        width = self.rows.width
        busy = self.moments.count * width > 2**16 and (self.wide or width <= 512)
        return own_threads() if busy else nullcontext()

    def checked(self) -> Data:
        """Refuse NaN and infinity. They show in the moments, so clean data needs no search."""
        squares = self.moments.squares
        if not 1e-60 < self.moments.weight / self.moments.count < 1e60:
            raise InputError("The weights are too large or small. Rescale them to about 1.")
        if squares.max() < np.inf:
            if squares.min() < 1e-280 and np.any((squares < 1e-280) & _tiny(self.moments.mean)):
                raise InputError("Some values are too small to square. Rescale those under 1e-140.")
            return self
        faults = self.rows.densely_cut().reduce(_first_fault)
        raise InputError(
            faults[0]
            if faults
            else "Some values are too large to square. Rescale those past 1e150."
        )

    def select(self, columns: Indices) -> Data:
        assert isinstance(self.moments, Moments)
        with_target = np.append(columns, self.rows.width)
        return Data(select(self.rows, columns), self.moments.select(with_target))

    def without(self, columns: Indices) -> Data:
        """The same data with zeros in place of these columns."""
        kept = np.ones(self.rows.width + 1)
        kept[columns] = 0
        rows = self.rows.map(lambda block: replace(block, X=block.X.scaled(kept[:-1])))
        if isinstance(self.moments, Moments):
            return Data(rows, self.moments.scaled(kept), self.whole)
        return Data.read(rows, wide=True)


def _tiny(values: Floats) -> Any:
    return (values != 0) & (np.abs(values) < 1e-140)


def _first_fault(block: Block) -> list[str] | None:
    for name, values in ("X", on_host(block.X.minus())), ("y", on_host(block.y)):
        for row, *column in np.argwhere(~np.isfinite(values))[:1]:
            value = "NaN" if np.isnan(values[(row, *column)]) else "infinity"
            where = block.place.describe(row) + "".join(f", column {j}" for j in column)
            return [f"{name} contains {value}, first at {where}. Drop or fill such rows."]
    return None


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
    any_order: bool = False
    """Whether new rows must get the same predictions in whatever order the columns come."""

    @property
    def breaks_ties(self) -> bool:
        """Only a lasso with no ridge part has ties that the order of the columns would break."""
        return self.any_order and not (self.penalty.smooth or self.penalty.l2.any())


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
    metric: Metric | None = None
    """What stands in for the whitening of wide data."""
    null: Floats | None = None
    """In wide data, a random change to the slopes that changes no fitted value, if there is one."""

    def uncertified(self) -> Solution:
        """The same, where its optimality cannot be trusted to show that it is at the minimum."""
        if not self.converged:
            return self
        last = replace(self.runs[-1], status=Status.UNCERTIFIED)
        return replace(self, runs=(*self.runs[:-1], last))

    @property
    def converged(self) -> bool:
        return self.runs[-1].status is Status.CONVERGED

    @property
    def steps(self) -> int:
        return sum(run.steps for run in self.runs)
