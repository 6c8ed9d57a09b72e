"""Rows that sum up the others. A label alone never drops a row: its figures must add up too."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Literal

import numpy as np
import polars as pl

from slopes.columns import Numbering
from slopes.compute.arrays import Floats
from slopes.errors import InputError, quoted
from slopes.tables.cells import with_numbers
from slopes.tables.numerals import any_number, plain_number

_ENDING_ROWS = 200
"""How many of a table's last rows show whether the very last may hold sums."""
_LAST_ROWS = 8
"""How far from the end a summary may begin."""
_LATE_ROWS = 2000
"""How far from the end a subtotal is looked for."""
_MOST_FIGURES = 50
"""This many sums are proof enough, however wide the table."""
_TOTAL = r"(?i)(?:grand |sub-?)?(?:total[es]?|totaal|sum|summe|gesamt|average|mean|合计|合計):?"
_SUBTOTAL = r"(?i).+ (?:total|sum|average|ergebnis)"
"""How a spreadsheet labels the row below each group."""
_STATISTIC = r"(?i)(?:sd|std|st\.? ?dev|variance|min(?:imum)?|max(?:imum)?|median|count|n)[.:]?"
_ROUGHLY, _EXACTLY = 1e-4, 1e-8
"""Relative errors in a sum: where its terms were rounded for display, and where only it was."""


@dataclass(frozen=True)
class _Candidate:
    """A figure that may sum up its column, and what the rest of that column comes to."""

    figure: str
    total: float
    count: int
    nonzero: int
    differing: int
    """How many of the rest are not this figure. Any row holds the mean of a constant column."""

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
class TotalsFinder:
    """Looks for totals among some rows of a table."""

    cells: pl.DataFrame
    numbers: Numbering
    unit: str
    decimal: str | None
    elsewhere: Callable[[], Iterable[pl.DataFrame]]
    """The table's other rows. That takes a pass, so it is the last thing to be asked."""
    predicting: bool
    """Whether a row that looks like the others is data, whatever its figures come to."""

    def rows(self, *, first: bool, last: bool) -> list[int]:
        """The rows to skip, where these rows are the table's `first`, its `last`, or both."""
        cells, height = self.cells, self.cells.height
        if first and height > 3 and re.fullmatch(_TOTAL, _label(cells, 0)):
            below = chain([cells[1:]], self.elsewhere())
            candidates = self._candidates(self._figures(cells, 0), below)
            if any(each.is_sum_or_mean for each in candidates):
                return [0]
        ending = self._last_rows(whole=first) if last else []
        return [0] if first and not ending and self._holds_sums(0, whole=last) else ending

    def _last_rows(self, whole: bool) -> list[int]:
        cells, height = self.cells, self.cells.height
        labels = {row: _label(cells, row) for row in range(max(height - _LAST_ROWS, 2), height)}
        totals = [row for row, label in labels.items() if re.fullmatch(_TOTAL, label)]
        late = cells[max(height - _LATE_ROWS, 0) : max(height - _LAST_ROWS, 0), :1]
        others = [label for row, label in labels.items() if row not in totals]
        for pattern in _SUBTOTAL, _TOTAL:
            if any(re.fullmatch(pattern, label) for label in others) or len(
                _rows_with(late, pattern)
            ):
                self._refuse_subtotals(pattern)
        if not totals:
            summary = self._unlabelled_summary()
            return summary or ([height - 1] if self._holds_sums(height - 1, whole) else [])
        place = f"{self.unit} {self.numbers[totals[0]]}"
        if self._recurs(labels[totals[0]]):
            self._refuse_subtotals(pl.escape_regex(labels[totals[0]]))
            return []
        summary = [
            row for row, label in labels.items() if row in totals or re.fullmatch(_STATISTIC, label)
        ]
        candidates = self._candidates(self._figures(cells, totals[0]), self._above(summary[0]))
        if candidates and not any(each.is_sum_or_mean for each in candidates):
            raise InputError(
                f"{quoted(labels[totals[0]])} begins {place}, which does not add up the rows "
                "above. Delete it if it is a summary, or rename it if it is data."
            )
        return summary

    def _above(self, row: int | None = None) -> Iterator[pl.DataFrame]:
        return chain(self.elsewhere(), [self.cells if row is None else self.cells[:row]])

    def _recurs(self, label: str) -> bool:
        return sum(len(_rows_with(rows, pl.escape_regex(label))) for rows in self._above()) > 1

    def _refuse_subtotals(self, pattern: str) -> None:
        """Refuse the first row with such a label, if it adds up those above and is not the last."""
        before = 0
        for rows in self._above():
            if len(found := _rows_with(rows, pattern)):
                break
            before += 1
        else:
            return
        row = found[0]
        if rows is self.cells and row == rows.height - 1:
            return
        group = chain(islice(self._above(), before), [rows[:row]])
        candidates = self._candidates(self._figures(rows, row), group)
        if any(c.nonzero > 1 and c.differing and c.is_sum_or_mean for c in candidates):
            place = f", on {self.unit} {self.numbers[row]}," if rows is self.cells else ""
            raise InputError(
                f"The first row that begins with {quoted(_label(rows, row))}{place} adds up the "
                "rows above it. Delete it, and any other subtotals."
            )

    def _unlabelled_summary(self) -> list[int]:
        """The last few rows, if they alone lack a label and the first holds sums or means."""
        ending, height = self.cells.tail(_ENDING_ROWS), self.cells.height
        blanks = (spot for spot, cell in enumerate(ending.row(-1)) if cell is None)
        for spot in islice(blanks, _MOST_FIGURES):
            column = ending.to_series(spot)
            count = column.null_count()
            if count > _LAST_ROWS or column.tail(count).null_count() < count:
                continue
            if spot == 0 or (count < len(column) and not len(self._values(column))):
                figures = self._figures(self.cells, height - count)
                candidates = self._candidates(figures, self._above(height - count))
                telling = sum(min(each.nonzero, each.differing) > 2 for each in candidates)
                proven = telling > 1 and all(each.is_sum_or_mean for each in candidates)
                return list(range(height - count, height)) if proven else []
        return []

    def _holds_sums(self, row: int, whole: bool) -> bool:
        """Whether the first or the last row holds the sums of its columns, under any label."""
        cells, width = self.cells, self.cells.width
        if cells.height < 5:
            return False
        rest = cells[:row] if row else cells[1:]
        near = rest.tail(_ENDING_ROWS) if row else rest.head(_ENDING_ROWS)
        # A first row often has a gap of its own, as in a column of differences.
        blanks = [name for name, cell in cells.row(row, named=True).items() if row and cell is None]
        unlabelled = any(not near[name].has_nulls() for name in blanks)
        if self.predicting and not unlabelled:
            return False
        every_figure = self._figures(cells, row)
        figures = dict(islice(every_figure.items(), _MOST_FIGURES))
        sizes = []
        for name, figure in figures.items():
            sizes.append(_size(float(figure), self._values(near[name])))
            if sizes[-1] == "small" and not unlabelled:
                return False
        if unlabelled:
            likely = len(sizes) - sizes.count("small") >= min(len(sizes), 2)
        else:
            likely = whole or "large" in sizes
        if not (likely and figures):
            return False

        candidates = self._candidates(figures, chain(self.elsewhere(), [rest]))
        if unlabelled and sum(each.is_sum and each.nonzero > 2 for each in candidates) > 1:
            return True
        # A row that is full of figures looks like data, so it takes more to rule out chance.
        terms = 2 if len(every_figure) < width else 8
        needed = 1 if unlabelled and len(blanks) == width - 1 else 2
        telling = sum(each.nonzero >= terms for each in candidates)
        return telling >= needed and all(each.is_exact_sum for each in candidates)

    def _candidates(
        self, figures: dict[str, str], others: Iterable[pl.DataFrame]
    ) -> list[_Candidate]:
        sums = {name: np.zeros(4) for name in figures}
        for rows in others if figures else ():
            for column in (column for column in rows if column.name in figures):
                values = self._values(column)
                nonzero, differing = values != 0, values != float(figures[column.name])
                sums[column.name] += [values.sum(), len(values), nonzero.sum(), differing.sum()]
        return [
            _Candidate(figures[name], float(total), *map(int, counts))
            for name, (total, *counts) in sums.items()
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


def _rows_with(cells: pl.DataFrame, pattern: str) -> list[int]:
    """The rows in which some cell is all matched by the pattern."""
    if pl.String not in cells.dtypes:
        return []
    matches = pl.col(pl.String).str.contains(rf"^\s*(?:{pattern})\s*$")
    return cells.select(pl.any_horizontal(matches).arg_true()).to_series().to_list()


def _size(figure: float, some: Floats) -> Literal["small", "usual", "large"]:
    """A figure beside some values of its column. One that is small cannot be the column's sum."""
    one_sign = (some >= 0).all() or (some <= 0).all()
    if one_sign and abs(figure) < (1 - _ROUGHLY) * abs(some.sum()):
        return "small"
    return "large" if abs(figure) > 2 * np.abs(some).max(initial=0) else "usual"
