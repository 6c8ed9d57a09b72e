"""What the caller says about how to read a table."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from slopes.columns import Convention
from slopes.tables.numerals import MARKERS


@dataclass(frozen=True)
class ReadOptions:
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
