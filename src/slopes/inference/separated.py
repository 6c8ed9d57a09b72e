"""Which coefficients are infinite, where some rows are separated."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slopes.data.matrices import AnyDesign
from slopes.hessians.data import Data
from slopes.inference.null_space import NullSpace, RowSpace
from slopes.inference.working import Working


@dataclass(frozen=True)
class Separated:
    rows: int
    estimates: tuple[int, ...]
    """Those that the other rows leave open, counting the intercept as 0."""
    finite_space: RowSpace | None
    """Where the other rows lie. Only there has a linear prediction a finite value."""

    @classmethod
    def of(
        cls, data: Data, others: Working | None, design: AnyDesign, dropped: tuple[int, ...]
    ) -> Separated:
        """The columns that were `dropped` are not to blame."""
        infinite = np.ones(design.width + 1, dtype=np.bool_)
        null = others and NullSpace.of(others.data, others.spec, others.solution)
        if null:
            infinite[1:] = null.touched
            constant = np.setdiff1d(null.constant, dropped).astype(np.intp)
            infinite[constant + 1] = True
            infinite[0] = null.moves_intercept or bool(null.centre[constant].any())
            for reported, fitted in design.conversion.items():
                infinite[reported] |= infinite[list(fitted)].any()
        infinite[0] &= design.intercept
        infinite[[j + 1 for j in dropped]] = False
        rows = data.moments.count - (others.data.moments.count if others else 0)
        estimates = tuple(np.flatnonzero(infinite).tolist())
        return cls(int(rows), estimates, null.row_space() if null else None)
