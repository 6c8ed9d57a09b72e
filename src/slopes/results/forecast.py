"""Predictions with their bounds, and putting together those that were made in parts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from slopes.compute.arrays import Array, Indices, namespace
from slopes.rows.source import Held, grain_for


@dataclass(frozen=True)
class Forecast:
    """A prediction for each row, and its interval if one was asked for."""

    prediction: Array
    lower: Array = None
    upper: Array = None

    @classmethod
    def blank(cls, count: int, bounded: bool) -> Forecast:
        """NaN in every row, to be filled in."""
        return cls(*(np.full(count, np.nan) for _ in range(3 if bounded else 1)))

    @classmethod
    def joined(cls, parts: Sequence[Forecast]) -> Forecast:
        """The rows of one or more parts, in order."""
        if len(parts) == 1:
            return parts[0]
        concat = namespace(parts[0].prediction).concat
        columns = zip(*(part.columns.values() for part in parts), strict=True)
        return cls(*(concat(list(pieces)) for pieces in columns))

    @property
    def bounded(self) -> bool:
        return self.lower is not None

    @property
    def columns(self) -> dict[str, Array]:
        """The arrays that there are, by name."""
        if not self.bounded:
            return {"prediction": self.prediction}
        return {"prediction": self.prediction, "lower": self.lower, "upper": self.upper}

    def fill(self, rows: slice | Indices, part: Forecast) -> None:
        """Write the forecast of some rows into their places."""
        self.prediction[rows] = part.prediction
        if part.bounded:
            self.lower[rows], self.upper[rows] = part.lower, part.upper


@dataclass(frozen=True)
class _RowRange:
    """Consecutive row numbers, as a part that a store can cut."""

    positions: range

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: slice | Indices) -> _RowRange:
        assert isinstance(rows, slice)
        return _RowRange(self.positions[rows])


def in_slices(work: Callable[[slice], Forecast], count: int, width: int) -> Forecast:
    """Forecast `count` rows of `width` columns a slice at a time, on several threads."""
    grain = grain_for(width)
    if count <= grain:
        return work(slice(0, count))
    # Unlike a blank, these are first written to by the threads, which saves a pass over them.
    whole = Forecast(*(np.empty(count) for _ in work(slice(0, 1)).columns))

    def fill(part: _RowRange) -> None:
        rows = slice(part.positions.start, part.positions.stop)
        whole.fill(rows, work(rows))

    Held([_RowRange(range(count))]).reduce(fill, grain, threaded=True)
    return whole
