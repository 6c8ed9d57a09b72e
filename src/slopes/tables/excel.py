"""One sheet of a workbook. Each cell keeps the type that the workbook gives it."""

from __future__ import annotations

import io
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Any

import polars as pl
import python_calamine as calamine

from slopes.columns import Place, spelt_out
from slopes.errors import InputError, listed, quoted
from slopes.tables.layout import TOP_ROWS, find_layout, name_columns
from slopes.tables.names import NameIndex, loosely
from slopes.tables.numerals import mark_of_text, reads_two_ways
from slopes.tables.options import ReadOptions
from slopes.tables.raw import EMPTY, RawBatch, RawTable
from slopes.tables.sheet_range import check_sheet_range
from slopes.tables.skipping import Grid, RowFilter
from slopes.tables.storage import File

_SAMPLE_ROWS = 1000
_EXACT_INTEGERS = 2**53
_DAY_ZERO = datetime(1899, 12, 31)
_AFTER_LEAP_DAY = datetime(1900, 3, 1)
"""Spreadsheets count a 29 February 1900, which never was."""


class Excel(RawTable):
    """A sheet, read whole: the format cannot be streamed, and holds few enough rows."""

    def __init__(self, file: File, options: ReadOptions) -> None:
        with file.open() as stream:
            workbook = _Workbook(stream.read(), file.name)
        name, columns, first_row = workbook.chosen_sheet(options)
        if not columns:
            raise InputError(f"{file.name} has no data. Its sheets: {listed(workbook.names)}.")
        grid = pl.DataFrame(
            [
                pl.Series(str(spot), cells, pl.String, strict=False)
                for spot, cells in enumerate(columns)
            ]
        )
        top = [[(cell or "").strip() for cell in row] for row in grid.head(TOP_ROWS).rows()]
        layout = find_layout(top, options)
        rows = range(first_row + layout.start, first_row + grid.height)
        row_filter = RowFilter(layout, "row", file.name, ".")
        data_rows = row_filter.data_rows(Grid(grid[layout.start :], rows, rows.stop), True, tuple)

        used = [column.null_count() < len(column) for column in data_rows.cells]
        names, self.unnamed = name_columns(layout.header, used)
        self.names = tuple(names.values())
        self.stated_units = layout.stated_units(names)
        kept = (spelt_out(data_rows.numbers) - first_row).tolist()
        data = [list(map(columns[spot].__getitem__, kept)) for spot in names]
        texts = (cell for cells in data for cell in cells[:_SAMPLE_ROWS] if isinstance(cell, str))
        self.decimal, self.shows_decimal = mark_of_text(texts)
        if not self.shows_decimal and any(map(_has_doubtful_comma, data)):
            self.decimal = None
        skipped = layout.skipped + data_rows.skipped + Counter({EMPTY: first_row - 1})
        notes = layout.notes
        if len(workbook.names) > 1:
            others = [other for other in workbook.names if other != name]
            notes += (f"The sheet {quoted(name)} was read, not {listed(others)}: see --sheet.",)
        place = Place(data_rows.numbers, "row")
        self.head = RawBatch(dict(enumerate(data)), place, 1.0, skipped, notes)


class _Workbook:
    def __init__(self, content: bytes, file: str) -> None:
        self._content, self._file = content, file
        self._book = calamine.load_workbook(io.BytesIO(content))
        self.names = self._book.sheet_names

    def chosen_sheet(self, options: ReadOptions) -> tuple[str, list[list[Any]], int]:
        """A sheet's name, its columns, and the number of their first row."""
        if options.sheet is None:
            sheet = self._likeliest(set(map(loosely, options.expect)))
        else:
            asked, numbers = str(options.sheet), [str(n + 1) for n in range(len(self.names))]
            names = numbers if asked in numbers and options.sheet not in self.names else self.names
            sheet = self._load(self.names[NameIndex(names, "sheet").position(asked)])
        return sheet.name, _columns(sheet), (sheet.start or (0, 0))[0] + 1

    def _likeliest(self, expected: set[str]) -> calamine.CalamineSheet:
        """The first visible sheet with the expected columns, or failing that with two columns."""
        tables = [
            s for s in self._book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet
        ]
        visible = [s.name for s in tables if s.visible == calamine.SheetVisibleEnum.Visible]
        best, best_rank = None, (-1, -1)
        for sheet in map(self._load, visible):
            top = {loosely(str(_plain(c))) for row in sheet.to_python(nrows=TOP_ROWS) for c in row}
            rank = len(expected & top), min(sheet.width, 2)
            if rank > best_rank:
                best, best_rank = sheet, rank
            if rank == (len(expected), 2):
                break
        if best is None:
            raise InputError(f"{self._file} has no visible sheet. Name one with --sheet.")
        return best

    def _load(self, name: str) -> calamine.CalamineSheet:
        check_sheet_range(self._content, name, self._file)
        try:
            return self._book.get_sheet_by_name(name, load_merged_cells=True)
        except calamine.MergedCellsNotSupported:
            return self._book.get_sheet_by_name(name, load_merged_cells=False)


def _columns(sheet: calamine.CalamineSheet) -> list[list[Any]]:
    """The cells from the first that is filled. An error, such as #N/A, is None like a gap."""
    rows = sheet.to_python(empty_as_none=True)
    columns = [list(map(_plain, _with_long_times(cells))) for cells in zip(*rows, strict=True)]
    top, left = sheet.start or (0, 0)
    with suppress(calamine.MergedCellsNotSupported):
        # Only downwards: what is merged across columns is a title or a remark, not their value.
        for (first, spot), (last, _) in sheet.merged_cell_ranges:
            if 0 <= spot - left < len(columns) and 0 <= first - top < len(columns[0]):
                cells, merged = columns[spot - left], slice(first - top, last - top + 1)
                cells[merged] = [cells[merged.start]] * len(cells[merged])
    return columns


def _has_doubtful_comma(cells: list[Any]) -> bool:
    """Whether text such as "5,125" stands among true numbers, none of which is in the thousands."""
    if not any(
        type(cell) is str and "," in cell and reads_two_ways(cell.strip()) for cell in cells
    ):
        return False
    sizes = [abs(cell) for cell in cells if type(cell) in (int, float)]
    return bool(sizes) and max(sizes) < 1000


def _with_long_times(cells: Sequence[Any]) -> Sequence[Any]:
    """A column in a format such as h:mm, whose times from 24 hours on come as dates in 1900."""
    kinds = set(map(type, cells))
    if kinds.isdisjoint((date, datetime)) or kinds.isdisjoint((time, datetime)):
        return cells
    if any(isinstance(cell, date) and cell.year != 1900 for cell in cells):
        return cells
    return [_since_day_zero(cell) if isinstance(cell, date) else cell for cell in cells]


def _since_day_zero(day: date) -> timedelta:
    moment = day if isinstance(day, datetime) else datetime.combine(day, time())
    return moment - _DAY_ZERO + timedelta(days=1 if moment >= _AFTER_LEAP_DAY else 0)


def _plain(cell: Any) -> Any:
    """A whole number as an integer. A time of day, like a length of time, as a number of days."""
    if type(cell) is float:
        return int(cell) if cell.is_integer() and abs(cell) < _EXACT_INTEGERS else cell
    if type(cell) is time:
        cell = datetime.combine(datetime.min, cell) - datetime.min
    return cell / timedelta(days=1) if type(cell) is timedelta else cell
