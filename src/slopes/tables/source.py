"""What every format provides, and the caller's rules for reading it."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from slopes.columns import Convention, Place
from slopes.errors import InputError, listed, near_match, quoted
from slopes.tables.numerals import MARKERS

MOST_COLUMNS = 100_000
EMPTY, COMMENTS, ABOVE = "empty", "of comments", "above the header"
"""Reasons for skipping a line that several formats share."""


@dataclass(frozen=True)
class Rules:
    """The options of `open_table`."""

    missing: frozenset[str]
    missing_values: tuple[float, ...]
    missing_days: tuple[float, ...]
    sheet: str | int | None
    decimal: str | None
    dates: str | None
    encoding: str | None
    expect: tuple[str, ...]
    conventions: Mapping[str, Convention]
    predicting: bool = False

    def is_marker(self, cell: str) -> bool:
        """Whether a stripped cell is spelt like a missing number or date."""
        return cell.lower() in MARKERS or cell in self.missing

    def marks(self, number: str | None) -> bool:
        """Whether a plainly spelt number has the value of one of the caller's markers."""
        return number is not None and float(number) in self.missing_values


@dataclass(frozen=True)
class Block:
    """Consecutive rows as the format holds them."""

    columns: Mapping[int, Any]
    """Lists, arrays or series, by position in `Source.names`."""
    place: Place
    progress: float = 1.0
    """The fraction of the source that lies before the end of this block."""
    skipped: Mapping[str, int] = field(default_factory=dict)
    """How many lines since the last block were not data, by reason."""
    notes: tuple[str, ...] = ()


class Source:
    """One file or frame. The attributes describe it, and a format sets those that differ."""

    names: tuple[str, ...]
    unnamed: frozenset[str] = frozenset()
    head: Block
    """The first rows of all columns, from which kinds are inferred."""
    parses_text = True
    separator: str | None = None
    """Set for delimited text, the one format whose cells have no types."""
    decimal: str | None = "."
    """The decimal mark of a column whose own cells do not show one; None if it is in doubt."""
    shows_decimal = False
    """Whether the source shows that mark. If not, it is only the usual one."""
    quoted: frozenset[int] = frozenset()
    """The columns whose text is all in quotes, so that a bare NA is no text."""
    stated_units: tuple[str, ...] = ()
    """For each column, what a row of units gives for it, if there is such a row."""

    def blocks(self, wanted: Mapping[int, str | None]) -> Iterator[Block]:
        """All rows of the wanted columns.

        A column maps to its decimal mark if it is expected to hold only plain numbers, which the
        format may then parse itself.
        """
        yield self.head

    def typed_head(self, index: int) -> Any:
        """A column's first rows, with all that its type declares, such as an order of levels."""
        return self.head.columns[index]

    def as_written(self, raw: Any) -> Any:
        """A block's column without any change that the format made in order to read it."""
        return raw

    @cached_property
    def index(self) -> NameIndex:
        return NameIndex(self.names)


class NameIndex:
    """Finds a name exactly, or else as the only loose match."""

    def __init__(self, names: Sequence[str], noun: str = "column") -> None:
        self._names, self._noun = names, noun
        self._exact: dict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(names):
            self._exact[name].append(position)

    @cached_property
    def _loose(self) -> dict[str, list[int]]:
        positions = defaultdict(list)
        for position, name in enumerate(self._names):
            positions[loosely(name)].append(position)
        return positions

    def position(self, name: str) -> int:
        found, noun = self._exact.get(name, []), self._noun
        if len(found) != 1:
            found = self._loose.get(loosely(name), [])
        if len(found) == 1:
            return found[0]
        if found:
            places = " and ".join(str(index + 1) for index in found[:5])
            raise InputError(f"{quoted(name)} is the name of {noun}s {places}. Rename all but one.")
        hint = near_match(name, self._names) or f" The {noun}s are {listed(self._names, 12)}."
        raise InputError(f"There is no {noun} {quoted(name)}.{hint}")


def check_width(columns: int, file: str) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"{file} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}.")


def loosely(name: str) -> str:
    """A name without its letter case, stray spaces, or the # of a commented header."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split()).removeprefix("# ")


def unique_name(name: str, taken: Sequence[str]) -> str:
    """The name, with the lowest suffix that sets it apart from those taken."""
    keys = {loosely(other) for other in taken}
    choices = (name, *(f"{name}_{number}" for number in range(2, len(keys) + 2)))
    return next(choice for choice in choices if loosely(choice) not in keys)
