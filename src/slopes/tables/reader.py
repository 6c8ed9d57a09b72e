"""Raw cells to the numbers, dates or labels that a field asks for."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from slopes.columns import Column, Field, Labels
from slopes.errors import InputError, counted, quoted
from slopes.tables.cells import Cells, cells_of, is_polars_text, with_dates, with_numbers
from slopes.tables.dates import any_days, days
from slopes.tables.numerals import MARKERS, PLAIN, any_number, marks_shown, plain_number
from slopes.tables.source import Block, Rules, Source
from slopes.tables.survey import Survey

_TRUTHS = {"false": "0", "true": "1"}
_MOST_DIRECT_LEVELS = 1000


class ColumnReader:
    """Reads one field from the blocks of one source, and keeps to the conventions it has seen."""

    def __init__(self, field: Field, survey: Survey, source: Source, rules: Rules) -> None:
        self.field, self.survey, self.rules = field, survey, rules
        self.order = rules.dates
        written = survey.written if survey.kind == "number" else ()
        # Where true numbers arrive as text, "1.234" is one, unless "1.234,5" stands beside it.
        self.points_are_true = source.spells_numbers and not any(
            0 < cell.find(".") < cell.find(",") for cell in written
        )
        self.decimal = rules.decimal or self._commonest_mark(written) or source.decimal
        self.logical = bool(survey.written) and all(c.lower() in _TRUTHS for c in survey.written)

    @property
    def plain_mark(self) -> str | None:
        """The decimal mark with which a library's parser may read plain numbers."""
        return "." if self.points_are_true else self.decimal

    def read(self, raw: Any, block: Block) -> Column:
        """The field's column of one block."""
        if self.field.kind == "text":
            return self._labels(cells_of(raw))
        if not is_polars_text(raw):
            cells = cells_of(raw)
        elif self.field.kind == "date":
            cells = cells_of(raw) if self.rules.missing else with_dates(raw)
        else:
            cells = with_numbers(raw, self.plain_mark, integers=self.field.origin != 0)
        values = np.nan if cells.values is None else self._from_values(cells.values)
        if cells.text is None:
            return np.asarray(values)
        codes = cells.text.codes
        return np.where(codes < 0, values, self._from_text(cells.text, block)[codes])

    def _from_values(self, values: NDArray[Any]) -> NDArray[np.float64]:
        dated = values.dtype.kind == "M"
        if dated != (self.field.kind == "date") and not np.isnan(values).all():
            held, asked = ("dates", "numbers") if dated else ("numbers", "dates")
            raise InputError(f"{quoted(self.field.name)} holds {held}, where {asked} are needed.")
        if dated:
            return (values - np.datetime64(0, "D")) / np.timedelta64(1, "D")
        numbers = _from_origin(values, self.field.origin)
        for marker in self.rules.missing_values:
            with np.errstate(over="ignore"):  # A marker is rounded as a float32 column was.
                numbers = np.where(values == marker, np.nan, numbers)
        return numbers

    def _from_text(self, text: Labels, block: Block) -> NDArray[np.float64]:
        """The value of each level, and then NaN for the code -1."""
        cells = [level.strip() for level in text.levels]
        cells = ["" if c.lower() in MARKERS or c in self.rules.missing else c for c in cells]

        def first(flags: Sequence[bool]) -> tuple[str, str, int]:
            rows = np.array([*flags, False])[text.codes].nonzero()[0]
            if not len(rows):
                return "", "", 0
            return cells[text.codes[rows[0]]], block.place.describe(rows[0]), len(rows)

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

    def _commonest_mark(self, cells: Sequence[str]) -> str | None:
        if self.points_are_true:
            cells = [cell for cell in cells if not PLAIN.fullmatch(cell)]
        marks = marks_shown(cells)
        return Counter(marks).most_common(1)[0][0] if marks else None

    def _settle_decimal(self, cells: list[str], first: Callable[..., tuple[str, str, int]]) -> None:
        self.decimal = self.decimal or self._commonest_mark(cells)
        if self.decimal is None:
            cell, where, count = first(
                [plain_number(c, ".") != plain_number(c, ",") for c in cells]
            )
            if count:
                raise InputError(
                    f"{quoted(self.field.name)} has {quoted(cell)} on {where}, where the mark "
                    'may set off decimals or thousands. Pass --decimal "." or --decimal ",".'
                )

    def _settle_order(self, cells: list[str], first: Callable[..., tuple[str, str, int]]) -> None:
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
        return np.nan if value is None and self._marked(any_number(cell)) else value

    def _number(self, cell: str) -> float | None:
        number = _TRUTHS.get(cell.lower()) if self.logical else self._plain(cell)
        if number is None:
            return None
        if self._marked(number):
            return np.nan
        return float(Decimal(number) - self.field.origin) if self.field.origin else float(number)

    def _plain(self, cell: str) -> str | None:
        if self.points_are_true and PLAIN.fullmatch(cell):
            return cell
        return plain_number(cell, self.decimal or ".")

    def _marked(self, number: str | None) -> bool:
        return number is not None and float(number) in self.rules.missing_values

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

    def _labels(self, cells: Cells) -> Labels:
        codes, labels = None, []
        if cells.values is not None:
            codes, distinct = _factorised(cells.values)
            labels = [self._label_of_value(value) for value in distinct]
        if cells.text is not None:
            own = cells.text.codes
            codes = own if codes is None else np.where(own < 0, codes, own + len(labels))
            labels += [self._label_of_text(level) for level in cells.text.levels]
        assert codes is not None
        levels = {label: code for code, label in enumerate(dict.fromkeys(filter(None, labels)))}
        if len(levels) < len(labels):
            codes = np.array([*(levels.get(label, -1) for label in labels), -1], np.int32)[codes]
        return Labels(codes.astype(np.int32, copy=False), tuple(levels))

    def _label_of_value(self, value: np.generic) -> str:
        text = str(value)
        if text in ("nan", "NaT") or self._marked(any_number(text)):
            return ""
        return _moment_label(text) if isinstance(value, np.datetime64) else _number_label(text)

    def _label_of_text(self, level: str) -> str:
        """One spelling for a value, whichever format it came from; "" if it is missing."""
        cell = unicodedata.normalize("NFC", level.strip(" \0").strip())
        lower = cell.lower()
        # A lone "NA", as in one row to predict, shows nothing about its column and stays a label.
        measured = self.survey.kind != "text" and not self.survey.empty
        if cell in self.rules.missing or (measured and lower in MARKERS):
            return ""
        if lower in _TRUTHS:
            return lower
        number = self._plain(cell)
        if number is None:
            return _moment_label(cell) if cell[4:5] == "-" else cell
        if self._marked(number):
            return ""
        is_code = cell[0] == "0" and cell[1:2].isdigit()
        is_quantity = self.survey.kind == "number" or cell.endswith(".0")
        return _number_label(number) if is_quantity and not is_code else cell


def _from_origin(values: NDArray[Any], origin: int) -> NDArray[np.float64]:
    """values - origin, rounded once."""
    if not origin:
        return values.astype(np.float64, copy=False)
    if values.dtype.kind == "f" or values.itemsize < 8:
        return values.astype(np.float64) - float(origin) - (origin - int(float(origin)))
    # Halves of 32 bits are exact in float64, and their differences cannot wrap around.
    high, low = divmod(origin, 2**32)
    return ((values >> 32) - float(high)) * 2**32 + ((values & 0xFFFFFFFF) - float(low))


def _factorised(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Codes, and the values that they stand for. Integers close together need no sort."""
    if values.dtype.kind == "i" and len(values) > _MOST_DIRECT_LEVELS:
        low, high = int(values.min()), int(values.max())
        if high - low < _MOST_DIRECT_LEVELS:
            return np.subtract(values, low, dtype=np.int64), low + np.arange(high - low + 1)
    distinct = np.unique(values)
    return distinct.searchsorted(values), distinct


def _number_label(number: str) -> str:
    value = float(number)
    return str(int(Decimal(number))) if value.is_integer() else repr(value)


def _moment_label(text: str) -> str:
    """An ISO date and time without the zeros that only some formats write."""
    match = re.fullmatch(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d)?(\.\d+)?", text)
    if match is None:
        return text
    day, clock, seconds, fraction = match.groups("")
    return f"{day} {clock}{seconds or ':00'}{fraction.rstrip('.0')}".removesuffix(" 00:00:00")
