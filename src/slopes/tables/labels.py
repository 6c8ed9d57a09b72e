"""Cells as categories, spelt so that a value has one label whichever format it came from."""

from __future__ import annotations

import re
import unicodedata
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slopes.columns import Labels
from slopes.tables.cells import Cells
from slopes.tables.numerals import MARKERS, any_number, plain_number
from slopes.tables.source import Rules
from slopes.tables.survey import Survey

_WORDS = re.compile(r"(?!(?i:true|false|inf))[A-Za-z][!-~]*(?: [!-~]+)*")
"""Most labels are plainly no number, date or truth value, and need no second look."""


def labels_of(cells: Cells, survey: Survey, decimal: str, rules: Rules) -> Labels:
    """The cells as text. Only distinct cells are spelt; "" stands for a missing one meanwhile."""
    codes, labels = None, []
    if cells.values is not None:
        codes, distinct = _factorised(cells.values)
        if distinct.dtype.kind in "iu" and not rules.missing_values:
            labels = list(map(str, distinct.tolist()))
        else:
            labels = [_value_label(value, rules) for value in distinct]
    if cells.text is not None:
        own = cells.text.codes
        codes = own if codes is None else np.where(own < 0, codes, own + len(labels))
        spelt = cells.text.levels
        plain = survey.kind == "text" and not rules.missing and all(map(_WORDS.fullmatch, spelt))
        labels += (
            spelt if plain else [_text_label(level, survey, decimal, rules) for level in spelt]
        )
    assert codes is not None
    levels = {label: code for code, label in enumerate(dict.fromkeys(filter(None, labels)))}
    if len(levels) < len(labels):
        codes = np.array([*(levels.get(label, -1) for label in labels), -1], np.int32)[codes]
    return Labels(codes.astype(np.int32, copy=False), tuple(levels))


def _value_label(value: np.generic, rules: Rules) -> str:
    text = str(value)
    if text in ("nan", "NaT") or rules.marks(any_number(text)):
        return ""
    return _moment_label(text) if isinstance(value, np.datetime64) else _number_label(text)


def _text_label(level: str, survey: Survey, decimal: str, rules: Rules) -> str:
    cell = unicodedata.normalize("NFC", " ".join(level.replace("\u200b", "").strip(" \0").split()))
    lower = cell.lower()
    # A lone "NA", as in one row to predict, shows nothing about its column and stays a label.
    measured = survey.kind != "text" and not survey.empty
    if cell in rules.missing or (measured and lower in MARKERS):
        return ""
    if lower in ("true", "false"):
        return lower
    number = plain_number(cell, decimal)
    if number is None:
        return _moment_label(cell) if cell[4:5] == "-" else cell
    if rules.marks(number):
        return ""
    is_code = cell[0] == "0" and cell[1:2].isdigit()
    is_quantity = survey.kind == "number" or cell.endswith(".0")
    return _number_label(number) if is_quantity and not is_code else cell


def _factorised(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Codes, and the values that they stand for. Integers close together need no sort."""
    if values.dtype.kind == "i" and len(values):
        low, high = int(values.min()), int(values.max())
        if high - low < len(values):
            above, used = (
                np.subtract(values, low, dtype=np.intp),
                np.zeros(high - low + 1, np.bool_),
            )
            used[above] = True
            return (used.cumsum(dtype=np.int32) - 1).take(above), low + used.nonzero()[0]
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
