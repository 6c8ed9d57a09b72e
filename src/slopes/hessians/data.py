"""Rows with the moments that one pass over them gave: all that a solver is given of the data."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from slopes.compute.arrays import Floats, Indices, on_host
from slopes.compute.policy import worth_compiling_sweeps
from slopes.compute.threads import own_threads
from slopes.descent.quadratic import QuadraticForm
from slopes.errors import InputError
from slopes.moments.margins import AnyMoments
from slopes.moments.moments import Moments
from slopes.moments.whiten import Whitening
from slopes.rows.block import Block, Rows, compacted, with_target
from slopes.rows.line import Line
from slopes.rows.source import Held

_TINY_JOB = 2**17
"""Up to so many numbers, holding BLAS's threads takes longer than they can waste."""
_FETCHED_WIDTH = 256
"""A sample of so few columns is brought together once, which spares a pass for each use."""


@dataclass(frozen=True)
class Data(ABC):
    """Its two kinds are `DenseData` and `ImplicitData`. The moments of either merge with `+`."""

    rows: Rows
    moments: AnyMoments
    whole: bool = True
    """False where the moments also cover earlier rows, which can no longer be read."""

    @classmethod
    @abstractmethod
    def read(cls, rows: Rows) -> Self:
        """Gather this kind of moments, in one pass."""

    @classmethod
    def exact_kind(cls) -> type[Data]:
        """The kind to use where more is wanted of the moments than a preconditioner."""
        return cls

    @classmethod
    def read_each(cls, rows: Rows, targets: int) -> list[Data]:
        """The data of each target, of rows that have several."""
        return [cls.read(with_target(rows, k)) for k in range(targets)]

    @staticmethod
    @abstractmethod
    def moments_of(block: Block) -> AnyMoments:
        """This kind of moments of one block, for a pass that gathers more beside them."""

    @property
    @abstractmethod
    def has_small_products(self) -> bool:
        """Whether the products between passes are too small for BLAS's threads to help."""

    @property
    @abstractmethod
    def lasting_moments(self) -> Moments | None:
        """The moments, if a squared fit can go on from them without the rows."""

    @abstractmethod
    def quadratic_form(self, intercept: bool) -> QuadraticForm:
        """½ Σ weight residual² as a function of the slopes, with the best intercept for them."""

    @abstractmethod
    def mean_squared_errors(self, lines: Sequence[Line]) -> Floats:
        """The weighted mean squared residual of each line. They share an anchor."""

    @abstractmethod
    def select(self, columns: Indices) -> Data:
        """The same rows with only a few of the inputs, whose moments are written out."""

    @abstractmethod
    def without(self, columns: Indices) -> Self:
        """The same data with zeros in place of these columns."""

    @abstractmethod
    def whitening(self, intercept: bool, limit: float) -> Whitening | None:
        """A root of the Hessian's inverse, if it can be had. Past `limit`, from the rows."""

    @abstractmethod
    def whitening_among(self, columns: Indices, intercept: bool, ridge: Floats) -> Whitening | None:
        """The same for some columns under a ridge, from the moments alone."""

    @abstractmethod
    def spans_constant(self) -> bool:
        """Whether some columns are known to add up to a constant other than zero."""

    @abstractmethod
    def may_gain_rank(self, more: Data, intercept: bool) -> bool:
        """Whether lines that fit these rows alike may differ on `more`."""

    @property
    @abstractmethod
    def hessian_cost(self) -> float:
        """About how many columns each of a row's numbers is multiplied by, in gathering."""

    @property
    def compiles_sweeps(self) -> bool:
        """Whether a lasso on these rows repays loading its kernel. Groups have none."""
        count = self.moments.count
        one_fit = not isinstance(count, np.ndarray)
        return one_fit and worth_compiling_sweeps(count, self.rows.width, self.rows.reuse)

    def ready_for_steps(self) -> Self:
        """The same data, for a descent on its quadratic form."""
        return self

    @cached_property
    def sample(self) -> Rows:
        sample = self.rows.sample()
        in_one_piece = isinstance(sample.store, Held) and len(sample.store.parts) <= 1
        if in_one_piece or sample.on_device or sample.width > _FETCHED_WIDTH:
            return sample
        return compacted(sample)

    @property
    def slices(self) -> Rows:
        """The rows, cut to suit a pass that calls `moments_of`."""
        return self.rows

    def rows_without(self, columns: Indices) -> Rows:
        kept = np.ones(self.rows.width)
        kept[columns] = 0
        return self.rows.map(lambda block: replace(block, X=block.X.scaled(kept)))

    def limit_blas(self) -> AbstractContextManager[object]:
        """Keep BLAS to one thread, unless the job is tiny or its matrices are large.

        After each small product BLAS's threads spin for a while, on the cores that a pass needs.
        """
        passes = self.whole and self.moments.count * self.rows.width > _TINY_JOB
        busy = passes and self.has_small_products
        return own_threads() if busy else nullcontext()

    def checked(self) -> Self:
        """Refuse NaN and infinity. They show in the moments, so clean data needs no search."""
        moments, squares = self.moments, self.moments.squares
        if not 1e-60 < moments.weight / moments.count < 1e60:
            raise InputError("The weights are too large or small. Rescale them to about 1.")
        check_finite(self.rows, squares)
        if squares.min() < 1e-280:
            tiny = (moments.mean != 0) & (np.abs(moments.mean) < 1e-140)
            if np.any(tiny & (squares < 1e-280)):
                raise InputError("Some values are too small to square. Rescale those under 1e-140.")
        return self


def check_finite(rows: Rows, squares: Floats) -> None:
    """Refuse rows whose sums of squares are not all numbers, and say why they are not."""
    if not squares.max() < np.inf:
        faults = rows.densely_cut().reduce(_first_fault)
        too_large = "Some values are too large to square. Rescale those past 1e150."
        raise InputError(faults[0] if faults else too_large)


def _first_fault(block: Block) -> list[str] | None:
    for name, values in ("X", on_host(block.X.minus())), ("y", on_host(block.y)):
        for row, *column in np.argwhere(~np.isfinite(values))[:1]:
            value = "NaN" if np.isnan(values[(row, *column)]) else "infinity"
            where = block.place.describe(row) + "".join(f", column {j}" for j in column)
            return [f"{name} contains {value}, first at {where}. Drop or fill such rows."]
    return None
