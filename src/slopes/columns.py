"""Typed columns: what a table hands to a formula."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Kind: TypeAlias = Literal["number", "date", "text"]
Numbering: TypeAlias = "range | NDArray[np.int64]"
Selection: TypeAlias = "slice | NDArray[np.intp]"


def renumber(numbers: Numbering, rows: Selection) -> Numbering:
    """The numbers of some rows. A range stays a range while the rows are consecutive."""
    if isinstance(rows, slice):
        return numbers[rows]
    return numbers.start + numbers.step * rows if isinstance(numbers, range) else numbers[rows]


def spelt_out(numbers: Numbering) -> NDArray[np.int64]:
    """The numbers as an array."""
    if isinstance(numbers, range):
        return np.arange(numbers.start, numbers.stop, numbers.step, dtype=np.int64)
    return numbers


@dataclass(frozen=True)
class Field:
    """A column and the way to read it.

    A date is read as days since 1970-01-01. A number is read as its distance from `origin`, which
    is 0 unless the column holds integers that float64 would round, such as nanosecond timestamps.
    """

    name: str
    kind: Kind
    origin: int = 0
    local: bool = False
    """Whether a time with a zone is read as its own clock shows it, and not in UTC."""


@dataclass(frozen=True)
class Convention:
    """How a model's own table wrote a column. It settles what later rows leave open."""

    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy", "ymd"] | None = None
    unit: str | None = None
    """The currency, % sign or unit that its numbers had."""
    by_value: bool = False
    """Whether its labels were numbers, not text, so that "2.50" is the level 2.5."""
    spellings: dict[str, str] = field(default_factory=dict)
    """The level that a label stands for, where that could be in doubt; "" for a missing cell."""
    stated_unit: str | None = None
    """What a row of units below the header gave for it."""


class WholeNumbers(Sequence[str]):
    """Levels that are integers, and are spelt only if asked for. IDs come by the million."""

    def __init__(self, values: NDArray[Any]) -> None:
        self.values = values

    @cached_property
    def _spelt(self) -> tuple[str, ...]:
        return tuple(map(str, self.values.tolist()))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> Any:
        return self._spelt[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self._spelt)


def some_of(levels: Sequence[str], places: NDArray[Any]) -> Sequence[str]:
    """The levels at these places, which are in order."""
    if len(places) == len(levels):
        return levels
    if isinstance(levels, WholeNumbers):
        return WholeNumbers(levels.values[places])
    return tuple(map(levels.__getitem__, places.tolist()))


@dataclass(frozen=True)
class Labels:
    """A text column: row i holds `levels[codes[i]]`, or nothing where its code is -1.

    Levels are distinct and in no set order, and some may be unused.
    """

    codes: NDArray[np.int32]
    levels: Sequence[str]

    def __getitem__(self, rows: Selection) -> Labels:
        return Labels(self.codes[rows], self.levels)


Column: TypeAlias = "NDArray[np.float64] | Labels"
"""Numbers and dates are float64, with NaN where the cell is missing. They may be read-only."""


@dataclass(frozen=True)
class Place:
    """Where the rows of a batch came from, for messages."""

    numbers: Numbering
    """The line of each row in its file, from 1; or its position in a frame, from 0."""
    unit: str = "row"
    file: str = ""
    """Set only where several files are read as one table."""

    def __getitem__(self, rows: Selection) -> Place:
        return Place(renumber(self.numbers, rows), self.unit, self.file)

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


@dataclass(frozen=True)
class Account:
    """What reading a table came across, besides its rows of data."""

    skipped: dict[str, int] = field(default_factory=dict)
    """How many lines or rows were not data, by reason, such as {"empty": 3, "of totals": 1}."""
    notes: tuple[str, ...] = ()
    """Sentences on how it was read, such as which sheet."""
    warnings: tuple[str, ...] = ()
    """Sentences on cells that may not be what their author meant."""
