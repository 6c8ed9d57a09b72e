"""Raw cells to the numbers, dates or labels that a field asks for."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import partial
from itertools import islice
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from slopes.columns import Column, Convention, Field, Labels, Place
from slopes.dates import any_days, days, duration
from slopes.errors import InputError, counted, quoted
from slopes.formula.tokens import backticked
from slopes.tables.ambiguity import Disambiguate, UnsettledError, mark_shown, orders_that_fit
from slopes.tables.cells import (
    cells_of,
    is_polars_text,
    period_starts,
    with_dates,
    with_numbers,
    without_zone,
)
from slopes.tables.column_type import CLOCK, ColumnType, without_unit
from slopes.tables.findings import Notation
from slopes.tables.labels import LabelReader
from slopes.tables.numerals import any_number, plain_number, reads_two_ways, signs_in
from slopes.tables.options import ReadOptions
from slopes.tables.raw import RawBatch, RawTable

_TRUTHS = {"false": "0", "true": "1"}
_SHORT_YEAR = re.compile(r"[A-Za-z]+-\d\d")
_BAND = re.compile(
    r"(?i)(?:[<>≤≥]=?|over|under|above|below|up to|more than|less than) ?[\d.,]+"
    r"|[\d.,]+ ?(?:\+|plus|(?:or|and) [a-z]+|(?:-|–|to) ?[\d.,]+)"
)
"""A range of numbers, such as 3+, <5 or 10-19."""
_FIRST_ROWS = 1000
"""This many of a batch's numbers show that they are not fractions, should percentages follow."""
_Finder = Callable[[Sequence[bool]], tuple[str, str, int]]


class ColumnReader:
    """Reads one field from one raw table, and notes in `notation` how it is written."""

    def __init__(
        self,
        field: Field,
        column_type: ColumnType,
        raw_table: RawTable,
        options: ReadOptions,
        disambiguate: Disambiguate,
        notation: Notation,
    ) -> None:
        self.field, self.column_type, self.options = field, column_type, options
        self._disambiguate, self._notation = disambiguate, notation
        self._carried = options.conventions.get(field.name, Convention())
        self._is_logical = column_type.is_logical
        self.order = options.dates
        self.decimal = self._first_mark(raw_table)
        is_quoted = raw_table.index.position(field.name) in raw_table.quoted
        self.label_reader = LabelReader(
            column_type, self.decimal or ".", is_quoted, options, self._carried, notation.markers
        )
        self._has_percentages = "%" in (*notation.units, self._carried.unit)
        if field.kind == "number":
            notation.digits_as_text |= column_type.digits_as_text
            notation.units.update(filter(None, [self._carried.unit]))
            if any(cell.endswith("%") for cell in column_type.written):
                self._has_percentages = True
        elif field.kind == "date":
            short_years = filter(_SHORT_YEAR.fullmatch, column_type.written)
            notation.short_years.update(islice(short_years, 1))

    def state_unit(self, unit: str, file: str) -> None:
        """Note what a row of units gives for the column. Other tables must give the same."""
        stated = self._notation.stated_units
        if self._carried.stated_unit:
            stated.setdefault(self._carried.stated_unit, "the model's own table")
        stated.setdefault(unit, quoted(file, 200) if file else "this table")
        self._notation.check_one_scale(self.field.name)

    def _first_mark(self, raw_table: RawTable) -> str | None:
        """The decimal mark, from the nearest evidence. None if it is still in doubt."""
        is_numeric = self.column_type.kind == "number" or self.column_type.unit
        written = self.column_type.written if is_numeric else ()
        mark = self.options.decimal or mark_shown(written)
        mark = mark or (raw_table.decimal if raw_table.shows_decimal else None)
        if mark is None and any(map(reads_two_ways, written)):
            mark = self._disambiguate("decimal", thorough=raw_table.decimal is None)
            self._notation.assumed_decimal |= mark is None
        mark = mark or self._carried.decimal
        # Plain numbers with points say nothing of the commas that another file may have.
        telling = mark == "," or raw_table.separator == ";" or any("," in cell for cell in written)
        if mark and written and (telling or self.options.decimal):
            self._notation.decimals.add(mark)
        return mark or raw_table.decimal

    def read(self, raw: Any, raw_batch: RawBatch) -> Column:
        """The field's column of one batch."""
        if self.field.kind == "text":
            cells = cells_of(raw)
            if cells.values is not None and self.column_type.kind == "number":
                self._notation.numeric_labels = True
            return self.label_reader.labels(cells)
        if self.field.local:
            raw = without_zone(raw)
        if not is_polars_text(raw):
            cells = cells_of(period_starts(raw) if self.field.kind == "date" else raw)
        elif self.field.kind == "date":
            cells = with_dates(raw)
        else:
            cells = with_numbers(raw, self.decimal, integers=self.field.origin != 0)
        values = np.asarray(np.nan) if cells.values is None else self._from_values(cells.values)
        if cells.text is not None:
            codes = cells.text.codes
            values = np.where(codes < 0, values, self._from_text(cells.text, raw_batch)[codes])
        if self.field.kind == "number":
            self._check_bare_numbers(cells.text, values, raw_batch)
        return values

    def _check_bare_numbers(self, text: Labels | None, values: Any, raw_batch: RawBatch) -> None:
        """Among percentages a bare 30 may be 30%, and among "2k" a bare 900 may be 900k."""
        levels = text.levels if text else ()
        self._has_percentages |= any(level.rstrip().endswith("%") for level in levels)
        unit = "%" if self._has_percentages else self.column_type.unit
        if unit is None:
            if not self._notation.bare and (large := np.abs(values[:_FIRST_ROWS]) > 1).any():
                self._notation.bare.add(raw_batch.place.describe(int(large.argmax())))
            return
        self._notation.check_one_scale(self.field.name)
        bare = np.abs(values) > (1 if unit == "%" else 0)
        if text is not None:
            sign = ":" if unit == CLOCK else unit
            bare &= np.array([*(sign not in level for level in levels), True])[text.codes]
        if bare.any():
            held, lack = ("percentages", "% sign") if unit == "%" else (quoted(unit), "unit")
            raise InputError(
                f"{quoted(self.field.name)} is in {held}, but the number on "
                f"{raw_batch.place.describe(int(bare.argmax()))} has no {lack}. Add it."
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
        for marker in self.options.missing_days if dated else self.options.missing_values:
            with np.errstate(over="ignore"):  # A marker is rounded as a float32 column was.
                numbers = np.where(values == marker, np.nan, numbers)
        return numbers

    def _from_text(self, text: Labels, raw_batch: RawBatch) -> NDArray[np.float64]:
        """The value of each level, and then NaN for the code -1."""
        cells = [level.strip() for level in text.levels]
        cells = ["" if self.options.is_marker(cell) else cell for cell in cells]

        first = partial(_first_flagged, cells, text.codes, raw_batch.place)
        parse: Callable[[str], float | None]
        if self.field.kind == "date":
            self._settle_order(cells, first)
            parse = self._date
        else:
            self._check_one_unit(cells, first)
            if self.column_type.unit:
                cells = [without_unit(cell, self.column_type.unit) for cell in cells]
            self._settle_decimal(cells, first)
            parse = self._number
        values = [parse(cell) if cell else np.nan for cell in cells]
        if None in values:
            cell, where, count = first([value is None for value in values])
            if count:
                self._refuse(cell, where, count, raw_batch)
        return np.array([*values, np.nan], np.float64)

    def _check_one_unit(self, cells: list[str], first: _Finder) -> None:
        """Signs and units are dropped, not converted, so a column may have only one."""
        known, own = self._notation.units, self.column_type.unit
        found = {own} if own else set(signs_in("\n".join(cells)))
        if len(known | found) < 2:
            known |= found
            return
        units = [
            own if own and cell else any_number(cell) and "".join(signs_in(cell)) for cell in cells
        ]
        if not known and (leading := first([bool(unit) for unit in units]))[2]:
            known.add(str(units[cells.index(leading[0])]))
        cell, where, count = first([bool(unit) and unit not in known for unit in units])
        if count:
            raise InputError(
                f"{quoted(self.field.name)} is in {quoted(min(known))}, but has {quoted(cell)} on "
                f"{where}. Convert its numbers to one currency or unit, or remove their signs."
            )

    def _settle_decimal(self, cells: list[str], first: _Finder) -> None:
        if self.decimal:
            return
        self.decimal = mark_shown(cells)
        if self.decimal is None and (doubtful := first(list(map(reads_two_ways, cells))))[2]:
            self.decimal = self._disambiguate("decimal", thorough=True)
            if self.decimal is None:
                raise UnsettledError(
                    f"{quoted(self.field.name)} has {quoted(doubtful[0])} on {doubtful[1]}, where "
                    'the mark may set off decimals or thousands. Pass --decimal "." or '
                    '--decimal ",".'
                )
        self._notation.decimals.update(filter(None, [self.decimal]))

    def _settle_order(self, cells: list[str], first: _Finder) -> None:
        if self.order is None:
            year_first = self.column_type.has_year_first or self._carried.dates == "ymd"
            orders = orders_that_fit([cell for cell in cells if cell], year_first)
            if len(orders) == 1:
                self.order = orders[0]
            elif (found := first([len({days(c, o) for o in orders}) > 1 for c in cells]))[2]:
                self.order = self._disambiguate("dates", thorough=True)
                if self.order not in orders:
                    raise UnsettledError(
                        f"{quoted(self.field.name)} has {quoted(found[0])} on {found[1]}, and its "
                        "dates do not show which part comes first. "
                        f"Pass {' or '.join(f'--dates {order}' for order in orders)}."
                    )
        self._notation.orders.update(filter(None, [self.order]))

    def _date(self, cell: str) -> float | None:
        value = days(cell, self.order or "dmy", self.field.local)
        marked = value in self.options.missing_days or (
            not value and self.options.marks(any_number(cell))
        )
        return np.nan if marked else value

    def _number(self, cell: str) -> float | None:
        if self.column_type.unit == CLOCK and ":" in cell:
            return duration(cell)
        logical = self._is_logical
        number = _TRUTHS.get(cell.lower()) if logical else plain_number(cell, self.decimal or ".")
        if number is None:
            return None
        if self.options.marks(number):
            return np.nan
        return float(Decimal(number) - self.field.origin) if self.field.origin else float(number)

    def _refuse(self, cell: str, where: str, count: int, raw_batch: RawBatch) -> NoReturn:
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
        as_category = f"if they are categories, fit it as C({backticked(self.field.name)})"
        if count == len(raw_batch.place.numbers):
            raise InputError(
                f"{name} should be {kind}, but holds text such as {shown}. "
                f"Remove any units or words from its cells, or {as_category}. "
                "A category cannot serve as the weights or the time. As the target it needs two "
                'labels, and loss "logistic".'
            )
        cells = f"{'at least ' if raw_batch.progress < 1 else ''}{counted(count, 'cell')}"
        correct = f"Correct {'it' if count == 1 else 'them'}"
        remedy = f"{correct}, or pass --missing {quoted(cell)}."
        if _BAND.fullmatch(cell):  # To drop such cells would be to drop one end of the data.
            remedy = f"{correct} or, {as_category}."
        raise InputError(f"{name} is {kind} except for {cells}, first {shown}. {remedy}")


def _first_flagged(
    cells: Sequence[str], codes: NDArray[np.int32], place: Place, flags: Sequence[bool]
) -> tuple[str, str, int]:
    """The first cell whose level is flagged, where it is, and how many such cells there are."""
    rows = np.array([*flags, False])[codes].nonzero()[0]
    return (cells[codes[rows[0]]], place.describe(rows[0]), len(rows)) if len(rows) else ("", "", 0)


def _from_origin(values: NDArray[Any], origin: int) -> NDArray[np.float64]:
    """values - origin, rounded once."""
    if not origin:
        return values.astype(np.float64, copy=False)
    if values.dtype.kind == "f" or values.itemsize < 8:
        return values.astype(np.float64) - float(origin) - (origin - int(float(origin)))
    # Halves of 32 bits are exact in float64, and their differences cannot wrap around.
    high, low = divmod(origin, 2**32)
    return ((values >> 32) - float(high)) * 2**32 + ((values & 0xFFFFFFFF) - float(low))
