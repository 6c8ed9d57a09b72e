"""Cells as categories. A label is the text that was typed, without what saving it may change."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from decimal import Decimal
from itertools import filterfalse

import numpy as np

from slopes.columns import Convention, Labels, WholeNumbers
from slopes.compute.codes import factorised
from slopes.tables.cells import Cells
from slopes.tables.column_type import ColumnType
from slopes.tables.numerals import ERRORS, MARKERS, any_number, plain_number, signs_in
from slopes.tables.options import ReadOptions

_MANY = 500
_WORDS = re.compile(r"(?!(?i:true|false|inf|n\S{1,3}$))[A-Za-z][!-~]*(?: [!-~]+)*")
"""Most labels are plainly no number, date, truth value or NA, and need no second look."""


@dataclass(frozen=True)
class LabelReader:
    """Spells the labels of one column."""

    column_type: ColumnType
    decimal: str
    quoted: bool
    """Whether the column's text is in quotes, so that a bare NA is not text."""
    options: ReadOptions
    convention: Convention
    markers: set[str]
    """Collects the words that were taken as missing without being asked."""

    def labels(self, cells: Cells) -> Labels:
        """Only distinct cells are spelt; "" stands for a missing one meanwhile."""
        codes, labels = None, []
        if cells.values is not None:
            codes, distinct = factorised(cells.values)
            if distinct.dtype.kind in "iu" and not self.options.missing_values:
                if len(distinct) > _MANY and cells.text is None and not self.convention.spellings:
                    return Labels(codes.astype(np.int32, copy=False), WholeNumbers(distinct))
                labels = list(map(str, distinct.tolist()))
            else:
                labels = [self._of_value(value) for value in distinct]
            labels = list(map(self.convention.spellings.get, labels, labels))
        if cells.text is not None:
            own = cells.text.codes
            codes = own if codes is None else np.where(own < 0, codes, own + len(labels))
            quick = self.column_type.kind == "text" and not self.options.missing
            if quick and not labels and _are_distinct_words(cells.text.levels):
                return cells.text
            labels += [
                level if quick and _WORDS.fullmatch(level) else self.of_text(level)
                for level in cells.text.levels
            ]
        assert codes is not None
        levels = {label: code for code, label in enumerate(dict.fromkeys(filter(None, labels)))}
        if len(levels) < len(labels):
            codes = np.array([*(levels.get(label, -1) for label in labels), -1], np.int32)[codes]
        return Labels(codes.astype(np.int32, copy=False), tuple(levels))

    def _of_value(self, value: np.generic) -> str:
        text = str(value)
        if text in ("nan", "NaT") or self.options.marks(any_number(text)):
            return ""
        return _moment_label(text) if isinstance(value, np.datetime64) else _number_label(text)

    def of_text(self, level: str) -> str:
        cell = unicodedata.normalize(
            "NFC", " ".join(level.replace("\u200b", "").strip(" \0").split())
        )
        lower, spellings = cell.lower(), self.convention.spellings
        if not cell or cell in self.options.missing:
            return ""
        if lower in MARKERS:
            if cell not in spellings and self._is_missing(level, lower):
                self.markers.add(cell)
                return ""
            return spellings.get(cell, cell)
        if lower in ("true", "false"):
            return lower
        number = plain_number(cell, self.decimal)
        if number is None:
            return _moment_label(cell) if cell[4:5] == "-" else cell
        if self.options.marks(number):
            return ""
        label = self._of_number(cell, number)
        return spellings.get(label, label)

    def _is_missing(self, level: str, lower: str) -> bool:
        """Whether a word such as NA can be no category. By itself it shows nothing, and is one."""
        column_type = self.column_type
        if column_type.is_logical or (column_type.kind != "text" and not column_type.empty):
            return True
        return lower in ERRORS or (self.quoted and level == "NA")

    def _of_number(self, cell: str, number: str) -> str:
        is_code = cell[0] == "0" and cell[1:2].isdigit()
        if is_code or not (self.column_type.kind == "number" or cell.endswith(".0")):
            return cell
        label = _number_label(number)
        if self.convention.by_value:
            return label
        if signs_in(cell):
            return cell
        # Section 1.10 is not section 1.1. But a column with a gap is often saved with 3 as 3.0.
        is_padded = "." in label and number.endswith("0") and "e" not in number.lower()
        return number if is_padded else label


def _are_distinct_words(levels: Collection[str]) -> bool:
    return all(map(_WORDS.fullmatch, levels)) and len(set(levels)) == len(levels)


def plain_spellings(levels: Collection[str]) -> dict[str, str]:
    """For levels such as "2.50" and "$3", the label of the bare number, "2.5" or "3", with them.

    A number that is itself a level, or that several levels share, has "".
    """
    found = defaultdict(list)
    for level in filterfalse(str.isalnum, levels):
        number = any_number(level)
        if number and (plain := _number_label(number)) != level:
            found[plain].append(level)
    return {
        plain: typed[0] if len(typed) == 1 and plain not in levels else ""
        for plain, typed in sorted(found.items())
    }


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
