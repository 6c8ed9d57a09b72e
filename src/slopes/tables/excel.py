"""One sheet of a workbook."""

from __future__ import annotations

from typing import Any

import fastexcel
import numpy as np
import polars as pl

from slopes.columns import Place
from slopes.errors import InputError, listed
from slopes.tables.layout import TOP_ROWS, data_rows, find_layout, name_columns
from slopes.tables.source import Block, Rules, Source, loosely, position
from slopes.tables.storage import File


class Excel(Source):
    """A sheet, read whole: the format cannot be streamed, and holds about a million rows at most."""

    spells_numbers = True

    def __init__(self, file: File, rules: Rules) -> None:
        with file.open() as stream:
            workbook = fastexcel.read_excel(stream.read())
        grid = _chosen_grid(workbook, rules)
        if grid is None:
            raise InputError(
                f"{file.name} has no data. Its sheets: {listed(workbook.sheet_names)}."
            )
        top = [[cell or "" for cell in row] for row in grid.head(TOP_ROWS).rows()]
        layout = find_layout([[cell.strip() for cell in row] for row in top], rules.expect)
        keep = data_rows(grid, layout.header, last=True)
        keep[: layout.start] = False
        columns = grid.filter(keep).get_columns()
        used = [column.null_count() < len(column) for column in columns]
        names, self.unnamed = name_columns(layout.header, used)
        self.names = tuple(names.values())
        kept = {index: columns[spot] for index, spot in enumerate(names)}
        self.head = Block(kept, Place(np.flatnonzero(keep) + 1, "row"))


def _chosen_grid(workbook: fastexcel.ExcelReader, rules: Rules) -> pl.DataFrame | None:
    """The sheet asked for; else the first with the expected columns; else the first with data."""
    names, sheet = workbook.sheet_names, rules.sheet
    if sheet is not None:
        numbers = [str(number + 1) for number in range(len(names))]
        by_number = str(sheet) in numbers and (isinstance(sheet, int) or sheet not in names)
        return _grid(
            workbook, int(sheet) - 1 if by_number else position(str(sheet), names, "sheet")
        )
    fallback = None
    expected = {loosely(name) for name in rules.expect}
    for index in range(len(names)):
        if (grid := _grid(workbook, index)) is not None:
            top = {loosely(cell) for row in grid.head(TOP_ROWS).rows() for cell in row if cell}
            if expected <= top:
                return grid
            fallback = grid if fallback is None else fallback
    return fallback


def _grid(workbook: fastexcel.ExcelReader, index: int) -> pl.DataFrame | None:
    """Every cell as text, from row 1, so that a word among numbers is not lost as a null."""

    def load(dtype: Any) -> pl.DataFrame:
        return pl.DataFrame(workbook.load_sheet(index, header_row=None, skip_rows=0, dtypes=dtype))

    text = load("string")
    if text.is_empty():
        return None
    # As text, fastexcel rounds numbers to nine decimals, so their digits come from a second read.
    return pl.DataFrame([_exact(*pair) for pair in zip(text, load("float"), strict=True)])


def _exact(text: pl.Series, numbers: pl.Series) -> pl.Series:
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text).str.strip_suffix(" 00:00:00")
