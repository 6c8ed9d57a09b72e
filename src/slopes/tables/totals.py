"""Rows that sum up the others. A label alone never drops a row: its figures must add up too."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Literal

import numpy as np
import polars as pl

from slopes.arrays import Floats
from slopes.columns import Numbering
from slopes.errors import InputError, quoted
from slopes.tables.cells import with_numbers
from slopes.tables.numerals import any_number, plain_number

_ENDING_ROWS = 200
"""How many of a table's last rows show whether the very last may hold sums."""
_LAST_ROWS = 8
"""How far from the end a summary may begin."""
_MOST_FIGURES = 50
"""This many sums are proof enough, however wide the table."""
_TOTAL = r"(?i)(?:grand |sub-?)?(?:total[es]?|totaal|sum|summe|gesamt|average|mean|合计|合計):?"
_STATISTIC = r"(?i)(?:sd|std|st\.? ?dev|variance|min(?:imum)?|max(?:imum)?|median|count|n)[.:]?"
_ROUGHLY, _EXACTLY = 1e-4, 1e-8
"""Relative errors in a sum: where its terms were rounded for display, and where only it was."""


@dataclass(frozen=True)
class _Claim:
    """A figure that may sum up its column, and what the rest of that column comes to."""

    figure: str
    total: float
    count: int
    nonzero: int

    @property
    def is_exact_sum(self) -> bool:
        return abs(float(self.figure) - self.total) <= _EXACTLY * abs(self.total)

    @property
    def is_sum(self) -> bool:
        return self._rounds(self.total)

    @property
    def is_sum_or_mean(self) -> bool:
        return self.is_sum or self._rounds(self.total / max(self.count, 1))

    def _rounds(self, truth: float) -> bool:
        decimals = self.figure.partition(".")[2]
        rounding = 0.5 * 10.0 ** -len(decimals) if decimals else 0.0
        return abs(float(self.figure) - truth) <= rounding + _ROUGHLY * abs(truth)


@dataclass(frozen=True)
class Totals:
    """Looks for totals among some rows of a table."""

    cells: pl.DataFrame
    numbers: Numbering
    unit: str
    decimal: str | None
    elsewhere: Callable[[], Iterable[pl.DataFrame]]
    """The table's other rows. That takes a pass, so it is the last thing to be asked."""

    def rows(self, *, first: bool, last: bool) -> list[int]:
        """The rows to skip, where these rows are the table's `first`, its `last`, or both."""
        cells, height = self.cells, self.cells.height
        if first and height > 3 and re.fullmatch(_TOTAL, _label(cells, 0)):
            claims = self._claims(self._figures(cells, 0), chain([cells[1:]], self.elsewhere()))
            if any(claim.is_sum_or_mean for claim in claims):
                return [0]
        if not last:
            return []
        labels = {row: _label(cells, row) for row in range(max(height - _LAST_ROWS, 2), height)}
        totals = [row for row, label in labels.items() if re.fullmatch(_TOTAL, label)]
        if not totals:
            return [height - 1] if self._ends_with_sums(whole=first) else []
        place = f"{self.unit} {self.numbers[totals[0]]}"
        if self._is_category(labels[totals[0]], place):
            return []
        summary = [
            row for row, label in labels.items() if row in totals or re.fullmatch(_STATISTIC, label)
        ]
        claims = self._claims(self._figures(cells, totals[0]), self._above(summary[0]))
        if claims and not any(claim.is_sum_or_mean for claim in claims):
            raise InputError(
                f"{quoted(labels[totals[0]])} begins {place}, which does not add up the rows "
                "above. Delete it if it is a summary, or rename it if it is data."
            )
        return summary

    def _above(self, row: int | None = None) -> Iterator[pl.DataFrame]:
        return chain(self.elsewhere(), [self.cells[:row]])

    def _is_category(self, label: str, place: str) -> bool:
        """Whether a label recurs. If it closes a block that it adds up, that is refused."""
        same = pl.any_horizontal(pl.col(pl.String).str.strip_chars() == label)
        found = [rows.select(same).to_series().arg_true() for rows in self._above()]
        if sum(map(len, found)) < 2:
            return False
        number, row = next((number, rows[0]) for number, rows in enumerate(found) if len(rows))
        closing = next(islice(self._above(), number, None))
        block = chain(islice(self._above(), number), [closing[:row]])
        claims = self._claims(self._figures(closing, row), block)
        if any(claim.nonzero > 1 and claim.is_sum_or_mean for claim in claims):
            raise InputError(
                f"The rows that begin with {quoted(label)}, as on {place}, are subtotals. "
                "Delete them."
            )
        return True

    def _ends_with_sums(self, whole: bool) -> bool:
        """Whether the last row holds the sums of its columns, under any label or none."""
        last, width = self.cells.height - 1, self.cells.width
        every_figure = self._figures(self.cells, last)
        figures = dict(islice(every_figure.items(), _MOST_FIGURES))
        if last < 4 or not figures:
            return False
        ending = self.cells[max(last - _ENDING_ROWS, 0) : last]
        blanks = [name for name, cell in self.cells.row(last, named=True).items() if cell is None]
        unlabelled = any(not ending[name].has_nulls() for name in blanks)
        sizes = [_size(float(f), self._values(ending[name])) for name, f in figures.items()]
        if unlabelled:
            likely = len(sizes) - sizes.count("small") >= min(len(sizes), 2)
        else:
            likely = "small" not in sizes and (whole or "large" in sizes)
        if not likely:
            return False

        claims = self._claims(figures, self._above(last))
        if unlabelled and sum(claim.is_sum and claim.nonzero > 2 for claim in claims) > 1:
            return True
        # A row that is full of figures looks like data, so it takes more to rule out chance.
        terms = 2 if len(every_figure) < width else 8
        needed = 1 if unlabelled and len(blanks) == width - 1 else 2
        telling = sum(claim.nonzero >= terms for claim in claims)
        return telling >= needed and all(claim.is_exact_sum for claim in claims)

    def _claims(self, figures: dict[str, str], others: Iterable[pl.DataFrame]) -> list[_Claim]:
        sums = {name: np.zeros(3) for name in figures}
        for rows in others if figures else ():
            for column in (column for column in rows if column.name in figures):
                values = self._values(column)
                sums[column.name] += np.array([values.sum(), len(values), np.count_nonzero(values)])
        return [
            _Claim(figures[name], float(total), int(count), int(nonzero))
            for name, (total, count, nonzero) in sums.items()
        ]

    def _values(self, column: pl.Series) -> Floats:
        """The finite numbers in a column, in no order."""
        if column.dtype != pl.String:
            values = column.drop_nulls().to_numpy()
        else:
            cells = with_numbers(column, self.decimal or ".", integers=False)
            assert cells.values is not None
            values = cells.values
            if cells.text is not None:
                levels = [float(self._number(level) or "nan") for level in cells.text.levels]
                codes = cells.text.codes
                values = np.where(codes < 0, values, np.array([*levels, np.nan])[codes])
        return values[np.abs(values) < 1e290]  # Larger ones could overflow their sum.

    def _number(self, cell: str) -> str | None:
        return plain_number(cell.strip(), self.decimal or ".") or any_number(cell.strip())

    def _figures(self, cells: pl.DataFrame, row: int) -> dict[str, str]:
        named = cells.row(row, named=True).items()
        spelt = ((n, repr(c) if isinstance(c, float) else self._number(c or "")) for n, c in named)
        return {name: number for name, number in spelt if number}


def _label(cells: pl.DataFrame, row: int) -> str:
    return next(filter(None, (str(cell).strip() for cell in cells.row(row) if cell)), "")


def _size(figure: float, some: Floats) -> Literal["small", "usual", "large"]:
    """A figure beside some values of its column. One that is small cannot be the column's sum."""
    one_sign = (some >= 0).all() or (some <= 0).all()
    if one_sign and abs(figure) < (1 - _ROUGHLY) * abs(some.sum()):
        return "small"
    return "large" if abs(figure) > 2 * np.abs(some).max(initial=0) else "usual"
