"""Where the table lies in a grid of cells: its header, its columns, and rows that are not data."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from slopes.tables.dates import any_days
from slopes.tables.numerals import MARKERS, any_number
from slopes.tables.source import loosely, unique_name
from slopes.tables.totals import summary_rows

Row = Sequence[str]

TOP_ROWS = 100
"""How far down the header may be."""
_PADDING = " \t\r\xa0\0\x1a\ufeff"


@dataclass(frozen=True)
class Layout:
    """The header's cells, which are none if there is no header, and the first row below them."""

    header: Row
    start: int


def find_layout(rows: Sequence[Row], expect: Sequence[str]) -> Layout:
    """Find the header among the top rows, whose cells are stripped, below any titles or notes."""
    filled = {number: row for number, row in enumerate(rows) if any(row)}
    body = list(filled.values())[len(filled) // 2 :][-9:]
    if not body:
        return Layout((), 0)
    usual = sorted(map(_count_filled, body))[len(body) // 2]
    wide = {
        number: row
        for number, row in filled.items()
        if 2 * _count_filled(row) >= usual and (usual == 1 or any(row[1:]))
    }
    width = Counter(map(len, body)).most_common(1)[0][0]
    measured = [spot for spot in range(width) if _is_measured(body, spot)]
    found = _expected_header(wide, expect)
    if found is None:
        found = _likeliest_header(rows, wide, measured, width)
    if found is not None:
        return Layout(rows[found], found + 1)
    valued = (n for n, row in filled.items() if any(map(_is_value, _cells_at(row, measured))))
    return Layout((), next(valued, 0))


def _count_filled(row: Row) -> int:
    return sum(map(bool, row))


def _cells_at(row: Row, spots: Sequence[int]) -> list[str]:
    return [row[spot] for spot in spots if spot < len(row) and row[spot].lower() not in MARKERS]


def _is_value(cell: str) -> bool:
    return any_number(cell) is not None or any_days(cell) is not None


def _is_measured(body: Sequence[Row], spot: int) -> bool:
    cells = [cell for row in body for cell in _cells_at(row, [spot])]
    return 2 * sum(map(_is_value, cells)) > len(cells)


def _expected_header(wide: dict[int, Row], expect: Sequence[str]) -> int | None:
    keys = {loosely(name) for name in expect}
    best, most = None, 0
    for number, row in wide.items():
        if most == len(keys):
            break
        if (matches := len(keys.intersection(map(loosely, row)))) > most:
            best, most = number, matches
    return best if 2 * most > len(keys) else None


def _likeliest_header(
    rows: Sequence[Row], wide: dict[int, Row], measured: Sequence[int], width: int
) -> int | None:
    """The fullest row above the data that has words where the data has numbers or dates."""
    if not measured:
        return next((n for n, row in wide.items() if not row[0].startswith("# ")), None)
    ranks = {}
    for number, row in wide.items():
        cells = _cells_at(row, measured)
        if not all(map(_is_value, cells)) or _counts_columns(row):
            misfit = abs(_count_filled(row) - width) + 1.5 * row[0].startswith("#")
            after_gap = number > 0 and not any(rows[number - 1])
            ranks[number] = (-misfit, after_gap, -number)
        elif 2 * len(cells) > len(measured) and not row[0].startswith("#"):
            break
    return max(ranks, key=ranks.__getitem__, default=None)


def _counts_columns(row: Row) -> bool:
    """Whether this is the "0,1,2" that pandas writes for columns without names."""
    cells = list(row if row[0] else row[1:])
    return len(row) > 2 and cells == [str(number) for number in range(len(cells))]


def name_columns(header: Row, used: Sequence[bool]) -> tuple[dict[int, str], frozenset[str]]:
    """Names by grid column, and those made up for data under an empty header cell."""
    if not header:
        spots = [spot for spot, has_data in enumerate(used) if has_data]
        return {spot: f"x{spot - spots[0] + 1}" for spot in spots}, frozenset()
    names, unnamed = {}, set()
    for spot, has_data in enumerate(used):
        if spot < len(header) and header[spot].strip():
            names[spot] = header[spot]
        elif has_data:
            names[spot] = unique_name(f"x{spot + 1}", header)
            unnamed.add(names[spot])
    return names, frozenset(unnamed)


def data_rows(
    grid: pl.DataFrame, header: Row, *, last: bool, whole: bool = True
) -> NDArray[np.bool_]:
    """Which rows are not empty, a comment, the header again or, at the very end, totals."""
    leading = grid.to_series()
    suspect = leading.is_null()
    if leading.dtype == pl.String:
        initials = ["", "#", "`", *(name[:1] for name in header[:1])]
        suspect |= leading.str.strip_chars(_PADDING).str.head(1).is_in(initials)
    keep = ~suspect.to_numpy()
    if not keep.all():
        keep[~keep] = ~grid.filter(suspect).select(_is_junk(grid, header)).to_series().to_numpy()
    if (
        grid.width == len(header) == 1 and keep.any()
    ):  # In a lone column, an empty line is an empty cell.
        inner = slice(int(keep.argmax()), len(keep) - int(keep[::-1].argmax()))
        keep[inner] |= leading.is_null().to_numpy()[inner]
    if last:
        rows = keep.nonzero()[0]
        keep[rows[summary_rows(grid if keep.all() else grid[rows], whole)]] = False
    return keep


def _is_junk(grid: pl.DataFrame, header: Row) -> pl.Expr:
    cells = [pl.col(name).cast(pl.String).str.strip_chars(_PADDING) for name in grid.columns]
    cells = [cell.fill_null("") for cell in cells]
    blanks = [cell == "" for cell in cells]
    junk = pl.all_horizontal(blanks) | cells[0].str.starts_with("```")
    if grid.width > 1:
        # "#1" or "# of rooms" may begin a row of data, but then the row reaches the last column.
        junk |= cells[0].str.starts_with("#") & pl.all_horizontal(blanks[1:])
        junk |= cells[0].str.starts_with("# ") & blanks[-1]
    if header:
        junk |= pl.all_horizontal(cell == name for cell, name in zip(cells, header, strict=False))
    return junk
