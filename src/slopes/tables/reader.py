"""Raw cells to the numbers, dates or labels that a field asks for."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from slopes.columns import Column, Field, Labels, Place
from slopes.errors import InputError, counted, quoted
from slopes.tables.cells import cells_of, is_polars_text, with_dates, with_numbers
from slopes.tables.dates import any_days, days
from slopes.tables.labels import labels_of
from slopes.tables.numerals import any_number, marks_shown, plain_number
from slopes.tables.source import Block, Rules, Source
from slopes.tables.survey import Survey

_TRUTHS = {"false": "0", "true": "1"}
_Finder = Callable[[Sequence[bool]], tuple[str, str, int]]


class ColumnReader:
    """Reads one field from the blocks of one source, and keeps to the conventions it has seen."""

    def __init__(self, field: Field, survey: Survey, source: Source, rules: Rules) -> None:
        self.field, self.survey, self.rules = field, survey, rules
        self.order = rules.dates
        written = survey.written if survey.kind == "number" else ()
        self.decimal = rules.decimal or _commonest_mark(written) or source.decimal
        self.logical = bool(survey.written) and all(c.lower() in _TRUTHS for c in survey.written)

    def read(self, raw: Any, block: Block) -> Column:
        """The field's column of one block."""
        if self.field.kind == "text":
            return labels_of(cells_of(raw), self.survey, self.decimal or ".", self.rules)
        if not is_polars_text(raw):
            cells = cells_of(raw)
        elif self.field.kind == "date":
            cells = with_dates(raw)
        else:
            cells = with_numbers(raw, self.decimal, integers=self.field.origin != 0)
        values = np.nan if cells.values is None else self._from_values(cells.values)
        if cells.text is None:
            return np.asarray(values)
        codes = cells.text.codes
        self._check_percentages(cells.text, values, block)
        return np.where(codes < 0, values, self._from_text(cells.text, block)[codes])

    def _check_percentages(self, text: Labels, values: Any, block: Block) -> None:
        """Among percentages, a bare 30 may be 30% with its sign left off."""
        if any(level.rstrip().endswith("%") for level in text.levels):
            bare = [
                not c.rstrip().endswith("%") and abs(float(any_number(c.strip()) or 0)) > 1
                for c in text.levels
            ]
            flags = np.array([*bare, False])[text.codes] | ((text.codes < 0) & (np.abs(values) > 1))
            if flags.any() and not self.rules.missing_values:
                raise InputError(
                    f"{quoted(self.field.name)} holds percentages, but the number on "
                    f"{block.place.describe(int(flags.argmax()))} has no % sign. Add it."
                )

    def _from_values(self, values: NDArray[Any]) -> NDArray[np.float64]:
        dated = values.dtype.kind == "M"
        if dated != (self.field.kind == "date") and not np.isnan(values).all():
            held, asked = ("dates", "numbers") if dated else ("numbers", "dates")
            raise InputError(f"{quoted(self.field.name)} holds {held}, where {asked} are needed.")
        if dated:
            numbers = values = (values - np.datetime64(0, "D")) / np.timedelta64(1, "D")
        else:
            numbers = _from_origin(values, self.field.origin)
        for marker in self.rules.missing_days if dated else self.rules.missing_values:
            with np.errstate(over="ignore"):  # A marker is rounded as a float32 column was.
                numbers = np.where(values == marker, np.nan, numbers)
        return numbers

    def _from_text(self, text: Labels, block: Block) -> NDArray[np.float64]:
        """The value of each level, and then NaN for the code -1."""
        cells = [level.strip() for level in text.levels]
        cells = ["" if self.rules.is_marker(cell) else cell for cell in cells]

        first = partial(_first_flagged, cells, text.codes, block.place)
        parse: Callable[[str], float | None]
        if self.field.kind == "date":
            self._settle_order(cells, first)
            parse = self._date
        else:
            self._settle_decimal(cells, first)
            parse = self._number
        values = [parse(cell) if cell else np.nan for cell in cells]
        if None in values:
            cell, where, count = first([value is None for value in values])
            if count:
                self._refuse(cell, where, count, block)
        return np.array([*values, np.nan], np.float64)

    def _settle_decimal(self, cells: list[str], first: _Finder) -> None:
        self.decimal = self.decimal or _commonest_mark(cells)
        if self.decimal is None:
            cell, where, count = first(
                [plain_number(c, ".") != plain_number(c, ",") for c in cells]
            )
            if count:
                raise InputError(
                    f"{quoted(self.field.name)} has {quoted(cell)} on {where}, where the mark "
                    'may set off decimals or thousands. Pass --decimal "." or --decimal ",".'
                )

    def _settle_order(self, cells: list[str], first: _Finder) -> None:
        if self.order:
            return
        readings = [(days(cell, "dmy"), days(cell, "mdy")) for cell in cells]
        lead = sum((mdy is None) - (dmy is None) for dmy, mdy in readings)
        if lead:
            self.order = "dmy" if lead > 0 else "mdy"
            return
        cell, where, count = first([dmy != mdy for dmy, mdy in readings])
        if count:
            raise InputError(
                f"{quoted(self.field.name)} has {quoted(cell)} on {where}, and its dates do not "
                "show whether the day or the month comes first. Pass --dates dmy or --dates mdy."
            )

    def _date(self, cell: str) -> float | None:
        value = days(cell, self.order or "dmy")
        marked = value in self.rules.missing_days or (
            not value and self.rules.marks(any_number(cell))
        )
        return np.nan if marked else value

    def _number(self, cell: str) -> float | None:
        number = (
            _TRUTHS.get(cell.lower()) if self.logical else plain_number(cell, self.decimal or ".")
        )
        if number is None:
            return None
        if self.rules.marks(number):
            return np.nan
        return float(Decimal(number) - self.field.origin) if self.field.origin else float(number)

    def _refuse(self, cell: str, where: str, count: int, block: Block) -> NoReturn:
        name, kind = quoted(self.field.name), "numeric" if self.field.kind == "number" else "dates"
        shown = f"{quoted(cell)} on {where}"
        if self.field.kind == "number" and any_number(cell):
            raise InputError(
                f'{name} is read with the decimal mark "{self.decimal}", but has {shown}. '
                "Use one mark throughout, and name it with --decimal."
            )
        if self.field.kind == "date" and any_days(cell) is not None:
            raise InputError(
                f"{name} is read in the order {self.order}, but has {shown}. "
                "Use one order throughout, and name it with --dates."
            )
        if count == len(block.place.numbers):
            raise InputError(
                f"{name} should be {kind}, but holds text such as {shown}. "
                "Remove any units or words from its cells."
            )
        cells = f"{'at least ' if block.progress < 1 else ''}{counted(count, 'cell')}"
        raise InputError(
            f"{name} is {kind} except for {cells}, first {shown}. "
            f"Correct {'it' if count == 1 else 'them'}, or pass --missing {quoted(cell)}."
        )


def _first_flagged(
    cells: Sequence[str], codes: NDArray[np.int32], place: Place, flags: Sequence[bool]
) -> tuple[str, str, int]:
    """The first cell whose level is flagged, where it is, and how many such cells there are."""
    rows = np.array([*flags, False])[codes].nonzero()[0]
    return (cells[codes[rows[0]]], place.describe(rows[0]), len(rows)) if len(rows) else ("", "", 0)


def _commonest_mark(cells: Sequence[str]) -> str | None:
    marks = marks_shown(cells)
    return Counter(marks).most_common(1)[0][0] if marks else None


def _from_origin(values: NDArray[Any], origin: int) -> NDArray[np.float64]:
    """values - origin, rounded once."""
    if not origin:
        return values.astype(np.float64, copy=False)
    if values.dtype.kind == "f" or values.itemsize < 8:
        return values.astype(np.float64) - float(origin) - (origin - int(float(origin)))
    # Halves of 32 bits are exact in float64, and their differences cannot wrap around.
    high, low = divmod(origin, 2**32)
    return ((values >> 32) - float(high)) * 2**32 + ((values & 0xFFFFFFFF) - float(low))
