"""What kind of column this is, judged from a sample of its cells."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from slopes.columns import Kind
from slopes.compute.arrays import library
from slopes.dates import any_days, duration
from slopes.tables.cells import Cells, cells_of, is_float, is_polars_text, period_starts
from slopes.tables.numerals import any_number
from slopes.tables.options import ReadOptions
from slopes.tables.raw import RawTable

CLOCK = "h:mm:ss"
"""The unit of a column of times such as 30:15:00."""
_SAMPLE_ROWS = 120
_ENOUGH_CELLS = 20
_LISTED_STEP = 32
"""Listing so many times the sample takes no longer than asking Polars to pick it."""
_EXACT_INTEGERS = 2**53
_WITH_UNIT = re.compile(r"(-?[\d.,]++) ?([^\d.,]{1,10}\d?)")


@dataclass(frozen=True)
class ColumnType:
    """The kind of a column, and the evidence."""

    kind: Kind
    origin: int = 0
    written: tuple[str, ...] = ()
    """The sample's text cells, without padding, missing markers or `unit`."""
    has_markers: bool = False
    empty: bool = False
    """Whether every cell is missing, so that `kind` is only a default."""
    unit: str | None = None
    """What follows the number in most cells."""
    digits_as_text: bool = False
    """Whether the format has types, and holds the column's whole numbers as text."""

    @property
    def is_logical(self) -> bool:
        return bool(self.written) and all(c.lower() in ("true", "false") for c in self.written)

    @property
    def has_year_first(self) -> bool:
        return any(cell[:4].isdigit() for cell in self.written)


def infer_type(raw_table: RawTable, index: int, options: ReadOptions) -> ColumnType:
    """The kind that most cells have, so that a few stray words do not make numbers categories."""
    if is_float(raw_table.head.columns[index]):
        return ColumnType("number")
    sample: list[Any] = []
    has_markers = has_digits = False
    # A file that quotes its text, but not its numbers, has types of a kind.
    typed = raw_table.separator is None or (
        index in raw_table.quoted and len(raw_table.quoted) < len(raw_table.names)
    )
    for raw in _ever_more_rows(raw_table, index):
        cells = cells_of(period_starts(raw))
        if cells.text is None:
            return _of_array(cells.values)
        if str(getattr(raw, "dtype", "")).lower().startswith(("categor", "enum")):
            return ColumnType("text")
        sample += _informative(cells, options)
        has_markers |= any(
            level and options.is_marker(level.strip()) for level in cells.text.levels
        )
        has_digits = has_digits or (typed and _has_digits_as_text(raw, cells))
        if len(sample) >= _ENOUGH_CELLS:
            break
    found = _of_sample(sample) if sample else ColumnType("number", empty=True)
    all_digits = len(found.written) == len(sample) and all(map(str.isdigit, found.written))
    return replace(found, has_markers=has_markers, digits_as_text=has_digits and all_digits)


def _has_digits_as_text(raw: Any, cells: Cells) -> bool:
    """Integers among other objects are spelt out in `cells` too, so only `raw` can tell."""
    if cells.text is None or not any(map(str.isdigit, cells.text.levels)):
        return False
    return any(isinstance(cell, str) and cell.isdigit() for cell in islice(raw, 2 * _SAMPLE_ROWS))


def _ever_more_rows(raw_table: RawTable, index: int) -> Iterator[Any]:
    """Rows spread over the head; then all rows, for a column that has been mostly empty."""
    head = raw_table.head.columns[index]
    step = len(head) // _SAMPLE_ROWS | 1  # An odd step cannot fall in with alternating rows.
    if is_polars_text(head):
        yield head.gather_every(step).to_list() if step > _LISTED_STEP else head.to_list()[::step]
    else:
        yield (head.iloc if library(head) == "pandas" else head)[::step]
    if step > 1 or raw_table.head.progress < 1:
        yield from (raw_batch.columns[index] for raw_batch in raw_table.raw_batches({index: None}))


def _of_array(values: Any) -> ColumnType:
    if values.dtype.kind == "M":
        return ColumnType("date")
    return ColumnType("number", _origin(values.tolist()) if values.dtype.kind in "iu" else 0)


def _origin(integers: list[int]) -> int:
    """The median if float64 would round it. A far origin would itself cost small values digits."""
    middle = sorted(integers)[len(integers) // 2] if integers else 0
    return middle if _EXACT_INTEGERS < abs(middle) < 2**64 else 0


def _informative(cells: Cells, options: ReadOptions) -> list[Any]:
    """Cells that are not missing, spread over the rows: text as `str`, the rest as numbers."""
    assert cells.text is not None
    codes, levels = cells.text.codes, [level.strip() for level in cells.text.levels]
    usable = [not options.is_marker(level) for level in levels]
    filled = np.array([*usable, False])[codes]
    if cells.values is not None:
        filled |= (codes < 0) & ~np.isnan(cells.values)
    rows = filled.nonzero()[0]
    rows = rows[:: len(rows) // _SAMPLE_ROWS | 1]
    values = rows if cells.values is None else cells.values[rows]
    pairs = zip(codes[rows].tolist(), values.tolist(), strict=True)
    return [levels[code] if code >= 0 else value for code, value in pairs]


def _of_sample(sample: list[Any]) -> ColumnType:
    written, spelt = tuple(cell for cell in sample if isinstance(cell, str)), list(map(str, sample))
    number_in = {cell: any_number(cell) for cell in set(spelt)}
    numbers = [number for cell in spelt if (number := number_in[cell])]
    # Many different numbers beside one or two words are measurements, however common the words.
    words = len({cell for cell in written if not number_in[cell]})
    if 2 * len(numbers) > len(sample) or (words <= 2 and len(set(numbers)) >= 8):
        integers = [int(n) for n in numbers if n.lstrip("+-").isdigit() and len(n) < 22]
        origin = _origin(integers) if 2 * len(integers) > len(numbers) else 0
        return ColumnType("number", origin, written)
    dates = sum(count for cell, count in Counter(written).items() if any_days(cell) is not None)
    if 2 * dates > len(sample):
        return ColumnType("text" if _only_look_like_months(written) else "date", 0, written)

    unit, measures = _commonest_unit(written)
    if 2 * (len(numbers) + len(measures)) <= len(sample):
        return ColumnType("text", 0, written)
    # "12.5 kg" is a measurement, but a few values that recur, such as "2 bed", are categories.
    varied = len(set(measures)) >= max(6, 0.6 * len(measures))
    are_lengths = unit == CLOCK and any("day" in c or (duration(c) or 0) > 1 for c in measures)
    kind: Kind = "number" if varied or are_lengths else "text"
    if len(numbers) >= len(measures):
        return ColumnType(kind, 0, written)
    return ColumnType(kind, 0, tuple(without_unit(cell, unit) for cell in written), unit=unit)


def without_unit(cell: str, unit: str | None) -> str:
    return cell.removesuffix(unit).rstrip() if unit and cell != unit else cell


def _commonest_unit(written: tuple[str, ...]) -> tuple[str | None, list[str]]:
    """The unit that most cells like "12 kg" have, and those cells."""
    cells: dict[str | None, list[str]] = defaultdict(list)
    for cell, count in Counter(written).items():
        if duration(cell) is not None:
            cells[CLOCK] += [cell] * count
        elif (match := _WITH_UNIT.fullmatch(cell)) and not any_number(cell):
            cells[match[2]] += [cell] * count
    return max(cells.items(), key=lambda pair: len(pair[1]), default=(None, []))


def _only_look_like_months(written: tuple[str, ...]) -> bool:
    """Whether the cells are seasons such as 2011-12, or days with no year such as Jan-22."""
    seasons = [re.fullmatch(r"(\d{4})[-/](\d\d)", cell) for cell in written]
    if all(match and (int(match[1]) + 1) % 100 == int(match[2]) for match in seasons):
        return len(set(written)) > 1
    named = [re.fullmatch(r"([A-Za-z]+)-(0[1-9]|[12]\d|3[01])", cell) for cell in written]
    if not all(named):
        return False
    months, figures = ({match[part] for match in named if match} for part in (1, 2))
    times = [any_days(cell) or 0 for cell in written]
    in_sequence = len(months) > 1 and sorted(times) in (times, times[::-1])
    return len(figures) > len(months) and not in_sequence
