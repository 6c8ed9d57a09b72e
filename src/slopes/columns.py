"""Typed columns: what a table hands to a formula."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Kind: TypeAlias = Literal["number", "date", "text"]


@dataclass(frozen=True)
class Field:
    """A column and the way to read it.

    A date is read as days since 1970-01-01. A number is read as its distance from `origin`, which
    is 0 unless the column holds integers that float64 would round, such as nanosecond timestamps.
    """

    name: str
    kind: Kind
    origin: int = 0


@dataclass(frozen=True)
class Labels:
    """A text column: row i holds `levels[codes[i]]`, or nothing where its code is -1.

    Levels are distinct and in no set order, and some may be unused.
    """

    codes: NDArray[np.int32]
    levels: tuple[str, ...]


Column: TypeAlias = "NDArray[np.float64] | Labels"
"""Numbers and dates are float64, with NaN where the cell is missing. They may be read-only."""


@dataclass(frozen=True)
class Place:
    """Where the rows of a batch came from, for messages."""

    numbers: range | NDArray[np.int64]
    """The line of each row in its file, from 1; or its position in a frame, from 0."""
    unit: str = "row"
    file: str = ""
    """Set only where several files are read as one table."""

    def describe(self, row: int) -> str:
        """The place of one row of the batch, such as "line 41 of may.csv"."""
        return f"{self.unit} {self.numbers[row]}" + (f" of {self.file}" if self.file else "")


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a table."""

    columns: dict[Field, Column]
    place: Place

    def __len__(self) -> int:
        return len(self.place.numbers)
