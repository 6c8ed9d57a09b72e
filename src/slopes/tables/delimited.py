"""CSV and its relatives.

Each chunk takes the quickest of three routes that reads it rightly: Polars on the wanted columns,
Polars on all columns to tell which rows are data, or Python's forgiving `csv` module.
"""

from __future__ import annotations

import io
import re
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice, zip_longest
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from slopes.columns import Place
from slopes.errors import InputError, counted
from slopes.tables import storage
from slopes.tables.dialect import NO_SEPARATOR, find_decimal, find_separator, records
from slopes.tables.layout import LAST_ROWS, TOP_ROWS, TOTAL, data_rows, find_layout, name_columns
from slopes.tables.source import Block, Rules, Source
from slopes.tables.storage import Chunk, File, chunks, count, read_ahead

Grid = tuple[pl.DataFrame, "range | NDArray[np.int64]"]
"""Cells under their column numbers, and the line of each row."""


class Delimited(Source):
    """A text file with one record to a line."""

    def __init__(self, file: File, first: Chunk, rules: Rules) -> None:
        self._file = file
        lines = list(islice(io.StringIO(first.data.decode(), newline=""), TOP_ROWS))
        self._separator = find_separator(lines, rules.expect)
        self.separator = "," if self._separator == NO_SEPARATOR else self._separator
        top = list(islice(records(first.data.decode(), self._separator, 1, file.name), TOP_ROWS))
        rows = [[cell.strip() for cell in row] for _, row in top]
        if self._separator == " ":  # NumPy writes its header as a comment.
            rows = [
                ["# " + row[1], *row[2:]] if row[:1] == ["#"] and row[1:] else row for row in rows
            ]
        layout = find_layout(rows, rules.expect)
        body = [row for row in rows[layout.start :] if any(row) and row[0][:1] != "#"]
        self._first_line = top[layout.start][0] if layout.start < len(top) else len(lines) + 1
        self._skipped = len("".join(lines[: self._first_line - 1]).encode())
        self._header = self._with_row_names(list(layout.header), body)
        self._needs_python = self._separator == " " or f'{self._separator} "' in "".join(lines)
        self._lay_out_columns(body)
        self.decimal = rules.decimal or find_decimal(body, self._separator)
        chunk = replace(first, data=first.data[self._skipped :])
        grid, numbers = self._parse(chunk, self._first_line, {})[0]
        used = [grid[str(spot)].null_count() < grid.height for spot in range(self._filled)]
        names, self.unnamed = name_columns(self._header, used)
        self._spots, self.names = list(names), tuple(names.values())
        self.head = self._block((grid, numbers), range(len(names)), first.progress)

    def _with_row_names(self, header: list[str], body: list[list[str]]) -> list[str]:
        """R leaves out the header cell above its row names."""
        short = header and body and all(len(row) == len(header) + 1 and row[-1] for row in body)
        if short and self._separator in " \t" and len({row[0] for row in body}) == len(body):
            return ["", *header]
        return header

    def _lay_out_columns(self, body: list[list[str]]) -> None:
        """Lines have `_width` cells as a rule. Those past `_filled` are spare and must be empty."""
        lengths = sorted(map(len, body)) or [0]
        ends = sorted(map(_extent, body)) or [0]
        usual = lengths[len(lengths) // 2]
        if self._header:
            self._filled = max(_extent(self._header), min(ends[len(ends) // 2], len(self._header)))
        else:
            self._filled = min(ends[-1], usual)
        self._filled = max(self._filled, 1)
        self._width = max(self._filled, usual)

    def blocks(self, wanted: Mapping[int, str | None]) -> Iterator[Block]:
        if self.head.progress == 1:
            yield self.head
            return
        marks = {self._spots[index]: mark for index, mark in wanted.items()}
        line = self._first_line
        with self._file.reading(), closing(read_ahead(self._chunks())) as ahead:
            for chunk in ahead:
                grid, lines = self._parse(chunk, line, marks)
                line += lines
                yield self._block(grid, wanted, chunk.progress)

    def _chunks(self) -> Generator[Chunk]:
        skip = self._skipped
        for chunk in chunks(self._file, storage.CHUNK_BYTES, quotes=True):
            yield replace(chunk, data=chunk.data[skip:])
            skip = max(0, skip - len(chunk.data))

    def _block(self, grid: Grid, wanted: Any, progress: float) -> Block:
        columns = {index: grid[0][str(self._spots[index])] for index in wanted}
        return Block(columns, Place(grid[1], "line"), progress)

    def _parse(self, chunk: Chunk, line: int, marks: dict[int, str | None]) -> tuple[Grid, int]:
        """The rows of data in a chunk that starts on `line`, and how many lines it spans."""
        data, last = chunk.data, chunk.progress == 1
        lines = count(data, "\n") + (not data.endswith(b"\n"))
        grid = None
        if not self._needs_python and not (last and self._ends_oddly(data)):
            with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
                if quick := self._wanted_columns(data, range(line, line + lines), marks):
                    return quick, lines
                grid = self._all_columns(data, range(line, line + lines), marks)
        if grid is None:
            grid, lines = self._forgivingly(chunk, line), len(data.splitlines())
        keep = data_rows(grid[0], self._header, last=last)
        if not keep.all():
            grid = grid[0].filter(keep), np.asarray(grid[1])[keep]
        return grid, lines

    def _ends_oddly(self, data: bytes) -> bool:
        """Whether the file may end in totals, or in a line that was cut short."""
        tail = [line.decode(errors="replace") for line in data[-(1 << 16) :].splitlines()]
        if not data.endswith(b"\n") and (
            not tail or tail[-1].count(self._separator) < self._filled - 1
        ):
            return True
        tail = [line for line in (line.lstrip(f'{self._separator}" ') for line in tail) if line]
        return any(re.match(TOTAL, line) for line in tail[-LAST_ROWS:])

    def _wanted_columns(
        self, data: bytes, lines: range, marks: dict[int, str | None]
    ) -> Grid | None:
        """The quickest route, for a chunk in which every line is a row of data."""
        # Polars does not notice surplus cells when it skips columns, so they are counted here.
        if count(data, self._separator) != len(lines) * (self._width - 1):
            return None
        spots = sorted({*(marks or range(self._width)), *range(self._filled, self._width)})
        frame = self._with_polars(data, marks, spots)
        if frame.height != len(lines) or not self._spare_is_empty(frame):
            return None
        columns = frame.get_columns()
        if all(column.has_nulls() for column in columns):
            return None
        first = columns[0]
        if all(column.dtype == pl.String for column in columns):
            name = self._header[spots[0]] if spots[0] < len(self._header) else ""
            if first.str.strip_chars("\ufeff ").is_in([name, ""]).any():
                return None
        return frame, lines

    def _all_columns(self, data: bytes, lines: range, marks: dict[int, str | None]) -> Grid | None:
        frame = self._with_polars(data, marks, None)
        if not self._spare_is_empty(frame):
            return None
        if frame.height == len(lines):
            return frame, lines
        breaks = pl.col(pl.String).str.count_matches("\n", literal=True)
        spans = frame.select(pl.sum_horizontal(breaks) + 1).to_series().to_numpy().astype(np.int64)
        return (frame, lines[0] + spans.cumsum() - spans) if spans.sum() == len(lines) else None

    def _spare_is_empty(self, frame: pl.DataFrame) -> bool:
        spare = range(self._filled, self._width)
        return all(frame[str(spot)].null_count() == frame.height for spot in spare)

    def _with_polars(
        self, data: bytes, marks: dict[int, str | None], spots: list[int] | None
    ) -> pl.DataFrame:
        """Parse plain numbers natively if they all are plain, and leave the rest as text."""
        # With a decimal comma Polars accepts a point too, and would take "1.500" for 1.5.
        mark = "," if self.decimal == "," != self._separator and b"." not in data else "."
        text = {str(spot): pl.String() for spot in range(self._width)}
        native = {str(spot): pl.Float64() for spot, own in marks.items() if own == mark}
        options: dict[str, Any] = {"separator": self._separator, "decimal_comma": mark == ","}
        if native:
            with suppress(pl.exceptions.ComputeError):
                schema = {**text, **native}
                return pl.read_csv(data, has_header=False, schema=schema, columns=spots, **options)
        return pl.read_csv(data, has_header=False, schema=text, columns=spots, **options)

    def _forgivingly(self, chunk: Chunk, line: int) -> Grid:
        found = list(records(chunk.data.decode(), self._separator, line, self._file.name))
        for number, row in found:
            if len(row) > self._filled and _extent(row) > self._filled:
                if not row[0].startswith("#"):
                    raise self._misfit(number, row, "Quote any cell that holds the separator.")
                row.clear()
            elif self._separator == " " and row[:1] == ["#"]:
                row.clear()
            elif self._separator == " " and 0 < len(row) < self._filled:
                raise self._misfit(number, row, "Write NA for a missing cell.")
        if chunk.progress == 1 and found and not chunk.data.endswith((b"\n", b"\r")):
            number, row = found[-1]
            if len(row) < self._filled and any(row[1:]):
                raise self._misfit(number, row, "The file seems to be cut short.")
        # The row of empty cells in front makes every column exist.
        cells = zip_longest([""] * self._filled, *(row for _, row in found), fillvalue="")
        columns = {str(spot): column[1:] for spot, column in enumerate(islice(cells, self._filled))}
        frame = pl.DataFrame(columns, dict.fromkeys(columns, pl.String))
        return frame.select(pl.all().replace("", None)), np.array([n for n, _ in found], np.int64)

    def _misfit(self, line: int, row: list[str], advice: str) -> InputError:
        return InputError(
            f"There {'is' if _extent(row) == 1 else 'are'} {counted(_extent(row), 'cell')} on line "
            f"{line} of {self._file.name}, but the table has {counted(self._filled, 'column')}. "
            f"{advice}"
        )


def _extent(row: list[str]) -> int:
    """The length of a row without its empty cells at the end."""
    return next((spot for spot in range(len(row), 0, -1) if row[spot - 1].strip()), 0)
