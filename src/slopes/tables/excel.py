"""One sheet of a workbook."""

from __future__ import annotations

from typing import Any

import fastexcel
import numpy as np
import polars as pl

from slopes.columns import Place
from slopes.errors import InputError, listed
from slopes.tables.layout import TOP_ROWS, data_rows, find_layout, name_columns
from slopes.tables.numerals import mark_of_text
from slopes.tables.source import Block, Rules, Source, loosely, position
from slopes.tables.storage import File


class Excel(Source):
    """A sheet, read whole: the format cannot be streamed, and holds few enough rows."""

    def __init__(self, file: File, rules: Rules) -> None:
        with file.open() as stream:
            workbook = fastexcel.read_excel(stream.read())
        sheet, grid = _chosen_sheet(workbook, rules)
        if grid.is_empty():
            raise InputError(
                f"{file.name} has no data. Its sheets: {listed(workbook.sheet_names)}."
            )
        grid = _with_all_digits(grid, _load(workbook, sheet, "float"))
        top = [[cell or "" for cell in row] for row in grid.head(TOP_ROWS).rows()]
        layout = find_layout([[cell.strip() for cell in row] for row in top], rules.expect)
        keep = data_rows(grid, layout.header, last=True)
        keep[: layout.start] = False
        columns = grid.filter(keep).get_columns()
        used = [column.null_count() < len(column) for column in columns]
        names, self.unnamed = name_columns(layout.header, used)
        self.names = tuple(names.values())
        kept: list[Any] = [columns[spot] for spot in names]
        if rules.decimal == "," or any(map(_has_decimal_commas, kept)):
            # Read as Boolean, only text is null. That tells the number 1.234 from the text "1.234".
            typed = _load(workbook, sheet, "boolean").filter(keep).get_columns()
            kept = [_as_objects(columns[spot], typed[spot]) for spot in names]
            texts = (cell for column in kept for cell in column[:1000] if isinstance(cell, str))
            self.decimal = mark_of_text(texts)
        self.head = Block(dict(enumerate(kept)), Place(np.flatnonzero(keep) + 1, "row"))


def _load(workbook: fastexcel.ExcelReader, sheet: int, dtype: Any) -> pl.DataFrame:
    """Every cell from row 1 as one type. Left to guess, fastexcel loses words among numbers."""
    return pl.DataFrame(workbook.load_sheet(sheet, header_row=None, skip_rows=0, dtypes=dtype))


def _chosen_sheet(workbook: fastexcel.ExcelReader, rules: Rules) -> tuple[int, pl.DataFrame]:
    """The sheet asked for; else the first with the expected columns, or with two columns."""
    names, sheet = workbook.sheet_names, rules.sheet
    if sheet is not None:
        numbers = [str(number + 1) for number in range(len(names))]
        by_number = str(sheet) in numbers and sheet not in names
        index = int(sheet) - 1 if by_number else position(str(sheet), names, "sheet")
        return index, _load(workbook, index, "string")
    expected, seen = set(map(loosely, rules.expect)), []
    for index in range(len(names)):
        grid = _load(workbook, index, "string")
        top = {loosely(cell) for row in grid.head(TOP_ROWS).rows() for cell in row if cell}
        seen.append(((len(expected & top), min(grid.width, 2), -index), grid))
        if expected <= top and grid.width > 1:
            break
    rank, grid = max(seen, key=lambda each: each[0])
    return -rank[2], grid


def _with_all_digits(text: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    """As text, fastexcel rounds numbers to nine decimals, and gives every date a time."""
    columns = []
    for cells, exact in zip(text, numbers, strict=True):
        rounded = (cells.cast(pl.Float64, strict=False) != exact).fill_null(False)
        columns.append(exact.cast(pl.String).zip_with(rounded, cells).str.strip_suffix(" 00:00:00"))
    return pl.DataFrame(columns)


def _has_decimal_commas(cells: pl.Series) -> bool:
    return mark_of_text(cells.filter(cells.str.contains(r"\d,\d")).head(1000)) != "."


def _as_objects(cells: pl.Series, typed: pl.Series) -> list[Any]:
    pairs = zip(cells, typed.is_not_null(), strict=True)
    return [float(cell) if is_typed and "." in (cell or "") else cell for cell, is_typed in pairs]
