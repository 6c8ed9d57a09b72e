"""What every format provides: a table of raw cells, in batches."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from slopes.columns import Place
from slopes.errors import InputError
from slopes.tables.names import NameIndex

MOST_COLUMNS = 100_000
EMPTY, COMMENTS, ABOVE = "empty", "of comments", "above the header"
"""Reasons for skipping a line that several formats share."""


@dataclass(frozen=True)
class RawBatch:
    """Consecutive rows as the format holds them."""

    columns: Mapping[int, Any]
    """Lists, arrays or series, by position in `RawTable.names`."""
    place: Place
    progress: float = 1.0
    """The fraction of the table that lies before the end of this batch."""
    skipped: Mapping[str, int] = field(default_factory=dict)
    """How many lines since the last batch were not data, by reason."""
    notes: tuple[str, ...] = ()


class RawTable:
    """One file or frame. The attributes describe it, and a format sets those that differ."""

    names: tuple[str, ...]
    unnamed: frozenset[str] = frozenset()
    head: RawBatch
    """The first rows of all columns, from which kinds are inferred."""
    parses_text = True
    separator: str | None = None
    """Set for delimited text, the one format whose cells have no types."""
    decimal: str | None = "."
    """The decimal mark of a column whose own cells do not show one; None if it is in doubt."""
    shows_decimal = False
    """Whether the table shows that mark. If not, it is only the usual one."""
    quoted: frozenset[int] = frozenset()
    """The columns whose text is all in quotes, so that a bare NA is no text."""
    stated_units: tuple[str, ...] = ()
    """For each column, what a row of units gives for it, if there is such a row."""

    def raw_batches(self, wanted: Mapping[int, str | None]) -> Iterator[RawBatch]:
        """All rows of the wanted columns.

        A column maps to its decimal mark if it is expected to hold only plain numbers, which the
        format may then parse itself.
        """
        yield self.head

    def typed_head(self, index: int) -> Any:
        """A column's first rows, with all that its type declares, such as an order of levels."""
        return self.head.columns[index]

    def as_written(self, raw: Any) -> Any:
        """A batch's column without any change that the format made in order to read it."""
        return raw

    @cached_property
    def index(self) -> NameIndex:
        return NameIndex(self.names)


def check_width(columns: int, file: str) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"{file} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}.")
