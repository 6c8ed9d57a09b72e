"""What kind of column this is, judged from a sample of its cells."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from slopes.columns import Kind
from slopes.tables.cells import Cells, cells_of, is_polars_text, library_of
from slopes.tables.dates import any_days
from slopes.tables.numerals import any_number
from slopes.tables.source import Rules, Source

_SAMPLE_ROWS = 120
_ENOUGH_CELLS = 20
_EXACT_INTEGERS = 2**53


@dataclass(frozen=True)
class Survey:
    """The kind of a column, and the evidence."""

    kind: Kind
    origin: int = 0
    written: tuple[str, ...] = ()
    """The sample's text cells, without padding or missing markers."""
    has_markers: bool = False
    empty: bool = False
    """Whether every cell is missing, so that `kind` is only a default."""


def survey(source: Source, index: int, rules: Rules) -> Survey:
    """The kind that most cells have, so that a few stray words do not make numbers categories."""
    sample: list[Any] = []
    has_markers = False
    for raw in _ever_more_rows(source, index):
        cells = cells_of(raw)
        if cells.text is None:
            return _of_array(cells.values)
        if str(getattr(raw, "dtype", "")).lower().startswith(("categor", "enum")):
            return Survey("text")
        sample += _informative(cells, rules)
        has_markers |= any(level and rules.is_marker(level.strip()) for level in cells.text.levels)
        if len(sample) >= _ENOUGH_CELLS:
            break
    found = _of_sample(sample) if sample else Survey("number", empty=True)
    return replace(found, has_markers=has_markers)


def _ever_more_rows(source: Source, index: int) -> Iterator[Any]:
    """Rows spread over the head; then all rows, for a column that has been mostly empty."""
    head = source.head.columns[index]
    step = len(head) // _SAMPLE_ROWS | 1  # An odd step cannot fall in with alternating rows.
    if step > 1 and is_polars_text(head):
        yield head.gather_every(step).to_list()
    else:
        yield (head.iloc if library_of(head) == "pandas" else head)[::step]
    if step > 1 or source.head.progress < 1:
        yield from (block.columns[index] for block in source.blocks({index: None}))


def _of_array(values: Any) -> Survey:
    if values.dtype.kind == "M":
        return Survey("date")
    return Survey("number", _origin(values.tolist()) if values.dtype.kind in "iu" else 0)


def _origin(integers: list[int]) -> int:
    """The median if float64 would round it. A far origin would itself cost small values digits."""
    middle = sorted(integers)[len(integers) // 2] if integers else 0
    return middle if _EXACT_INTEGERS < abs(middle) < 2**64 else 0


def _informative(cells: Cells, rules: Rules) -> list[Any]:
    """Cells that are not missing, spread over the rows: text as `str`, the rest as numbers."""
    assert cells.text is not None
    codes, levels = cells.text.codes, [level.strip() for level in cells.text.levels]
    usable = [not rules.is_marker(level) for level in levels]
    filled = np.array([*usable, False])[codes]
    if cells.values is not None:
        filled |= (codes < 0) & ~np.isnan(cells.values)
    rows = filled.nonzero()[0]
    rows = rows[:: len(rows) // _SAMPLE_ROWS | 1]
    values = rows if cells.values is None else cells.values[rows]
    pairs = zip(codes[rows].tolist(), values.tolist(), strict=True)
    return [levels[code] if code >= 0 else value for code, value in pairs]


def _of_sample(sample: list[Any]) -> Survey:
    written = tuple(cell for cell in sample if isinstance(cell, str))
    numbers = [number for cell in sample if (number := any_number(str(cell)))]
    # Many different numbers beside one or two words are measurements, however common the words.
    words = len({cell for cell in written if not any_number(cell)})
    if 2 * len(numbers) <= len(sample) and not (words <= 2 and len(set(numbers)) >= 8):
        if 2 * sum(any_days(cell) is not None for cell in written) > len(sample):
            return Survey("date", 0, written)
        if 2 * (len(numbers) + _count_with_unit(written)) <= len(sample):
            return Survey("text", 0, written)
    integers = [
        int(number) for number in numbers if number.lstrip("+-").isdigit() and len(number) < 22
    ]
    return Survey("number", _origin(integers) if 2 * len(integers) > len(numbers) else 0, written)


def _count_with_unit(written: tuple[str, ...]) -> int:
    """How many cells are like "12 kg", with one unit: measurements to correct, not categories."""
    numbered = [cell for cell in written if cell[0] in "-0123456789"]
    matches = (re.fullmatch(r"-?[\d.,]+ ?([^\d.,]{1,10}\d?)", cell) for cell in numbered)
    units = Counter(match[1] for match in matches if match)
    few_values = len(set(numbered)) < max(6, 0.6 * len(numbered))  # Such as "2 bed" and "3 bed".
    return 0 if few_values else max(units.values(), default=0)
