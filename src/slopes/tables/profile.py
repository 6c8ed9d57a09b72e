"""What the rows at the top of a table are like, against which an odd row is judged."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

from slopes.dates import any_days
from slopes.tables.numerals import any_number
from slopes.tables.options import ReadOptions

Row = Sequence[str]
Content = Literal["gap", "value", "word"]

_MOST_CELLS = 50_000
"""A wide table is judged by fewer rows."""
_LIKE_A_NUMBER = re.compile(r"(?!1/[^\W\d]|10\^)[<>~≤≥]?=? ?[-+−$£€]?\.?\d")
"""How "<5", "9*" and "1kg" start, but not the units "1/s" and "10^6 t"."""


def is_value(cell: str) -> bool:
    return any_number(cell) is not None or any_days(cell) is not None


def count_filled(row: Row) -> int:
    return sum(map(bool, row))


class Profile:
    """Most tables have no odd row, so nothing is worked out until it is asked for."""

    def __init__(self, rows: Sequence[Row], width: int, options: ReadOptions) -> None:
        self.width, self.options = width, options
        few = [row for row in rows if any(row)][: max(_MOST_CELLS // max(width, 1), 5)]
        self._rows = [[*row[:width], *[""] * (width - len(row))] for row in few]

    def content(self, cell: str) -> Content:
        cell = cell.strip()
        return "gap" if self.options.is_marker(cell) else "value" if is_value(cell) else "word"

    @cached_property
    def _contents(self) -> list[list[Content]]:
        return [list(map(self.content, row)) for row in self._rows]

    @cached_property
    def counts(self) -> list[Counter[Content]]:
        """For each column, how many of its cells have each content."""
        return [Counter(row[spot] for row in self._contents) for spot in range(self.width)]

    @cached_property
    def measured(self) -> list[int]:
        """The columns of numbers or dates."""
        return [spot for spot, count in enumerate(self.counts) if count["value"] > count["word"]]

    @cached_property
    def labels(self) -> list[set[str]]:
        """For each column, the words that it holds in rows that are plainly data."""
        labels: list[set[str]] = [set() for _ in range(self.width)]
        for row, contents in zip(self._rows, self._contents, strict=True):
            if self.measured:
                is_data = any(contents[spot] == "value" for spot in self.measured)
            else:
                is_data = count_filled(row) > 1
            for spot, content in enumerate(contents if is_data else ()):
                if content == "word":
                    labels[spot].add(row[spot])
        return labels

    @cached_property
    def has_lone_cells(self) -> bool:
        """Whether it is usual for a row to have just one cell filled."""
        return 2 * sum(count_filled(row) == 1 for row in self._rows) > len(self._rows)

    def measurements(self, row: Row) -> Counter[Content]:
        """What the row holds where the others have numbers or dates."""
        return Counter(self.content(row[spot]) for spot in self.measured if spot < len(row))

    def has_spoilt_number(self, row: Row) -> bool:
        """Whether a word among the row's measurements starts like a number."""
        cells = (row[spot] for spot in self.measured if spot < len(row))
        return any(_LIKE_A_NUMBER.match(cell) and self.content(cell) == "word" for cell in cells)

    def has_new_label(self, row: Row) -> bool:
        """Whether a column of text holds a word in this row, and one no wordier than its others."""
        return any(
            spot not in self.measured
            and self.content(cell) == "word"
            and any(cell.count(" ") <= label.count(" ") for label in labels)
            for spot, (cell, labels) in enumerate(zip(row, self.labels, strict=False))
        )

    def has_label(self, row: Row) -> bool:
        """Whether one of the row's cells is a word that rows of data have in that column."""
        return any(cell in labels for cell, labels in zip(row, self.labels, strict=False))
