"""CSV and its relatives.

Each chunk takes the quickest of three routes that reads it rightly: Polars on the wanted columns,
Polars on all columns to tell which rows are data, or Python's forgiving `csv` module.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from slopes.columns import Place
from slopes.errors import InputError, counted
from slopes.tables.chunks import Chunk, chunks
from slopes.tables.dialect import NO_SEPARATOR, extent, find_dialect, records
from slopes.tables.layout import LAST_ROWS, TOTAL, data_rows, name_columns
from slopes.tables.source import Block, Rules, Source
from slopes.tables.storage import File, read_ahead

Grid = tuple[pl.DataFrame, "range | NDArray[np.int64]"]
"""Cells under their column numbers, and the line of each row."""
Marks = Mapping[int, "str | None"]
"""The wanted column numbers, each with its decimal mark if it should hold plain numbers."""


class Delimited(Source):
    """A text file with one record to a line."""

    def __init__(self, file: File, first: Chunk, rules: Rules) -> None:
        self._file = file
        self._dialect = find_dialect(first.text, file.name, rules)
        self.decimal = self._dialect.decimal
        self.separator = self._dialect.separator.replace(NO_SEPARATOR, ",")
        body = replace(first, data=first.data[self._dialect.first_byte :])
        (grid, numbers), self._line_after_head = self._parse(body, self._dialect.first_line, {})
        used = [grid[str(spot)].null_count() < grid.height for spot in range(self._dialect.filled)]
        names, self.unnamed = name_columns(self._dialect.header, used)
        self._spots, self.names = list(names), tuple(names.values())
        self.head = self._block((grid, numbers), range(len(names)), first.progress)

    def blocks(self, wanted: Mapping[int, str | None]) -> Iterator[Block]:
        yield self.head
        if self.head.progress == 1:
            return
        marks = {self._spots[index]: mark for index, mark in wanted.items()}
        line = self._line_after_head
        with self._file.reading(), closing(read_ahead(chunks(self._file, quotes=True))) as ahead:
            for chunk in islice(ahead, 1, None):
                grid, line = self._parse(chunk, line, marks)
                yield self._block(grid, wanted, chunk.progress)

    def _block(self, grid: Grid, wanted: Iterable[int], progress: float) -> Block:
        columns = {index: grid[0][str(self._spots[index])] for index in wanted}
        return Block(columns, Place(grid[1], "line"), progress)

    def _parse(self, chunk: Chunk, line: int, marks: Marks) -> tuple[Grid, int]:
        """The rows of data in a chunk that starts on `line`, and the line after it."""
        lines, last, grid = chunk.lines(line), chunk.progress == 1, None
        if self._dialect.suits_polars and not (last and self._ends_oddly(chunk.data)):
            with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
                if quick := self._wanted_columns(chunk, lines, marks):
                    return quick, lines.stop
                grid = self._all_columns(chunk, lines, marks)
        if grid is None:
            grid = self._forgivingly(chunk, line)
            lines = range(line, line + len(chunk.data.splitlines()))
        keep = data_rows(grid[0], self._dialect.header, last=last)
        if not keep.all():
            grid = grid[0].filter(keep), np.asarray(grid[1])[keep]
        return grid, lines.stop

    def _ends_oddly(self, data: bytes) -> bool:
        """Whether the file may end in totals, or in a line that was cut short."""
        separator = self._dialect.separator
        tail = data[-(1 << 16) :].decode(errors="replace").split("\n")
        if tail[-1] and tail[-1].count(separator) < self._dialect.filled - 1:
            return True
        starts = [line.lstrip(f'{separator}" \r') for line in tail]
        return any(re.match(TOTAL, line) for line in [*filter(None, starts)][-LAST_ROWS:])

    def _wanted_columns(self, chunk: Chunk, lines: range, marks: Marks) -> Grid | None:
        """The quickest route, for a chunk in which every line is a row of data."""
        dialect = self._dialect
        spots = sorted({*marks, *range(dialect.filled, dialect.width)})
        # Polars does not notice surplus cells when it skips columns, so they are counted here.
        if not marks or chunk.count(dialect.separator) != len(lines) * (dialect.width - 1):
            return None
        frame = self._with_polars(chunk.data, marks, spots)
        if frame.height != len(lines) or not self._spare_is_empty(frame):
            return None
        # A number in every row shows that none is empty, a comment, or the header again.
        numbers = [column for column in frame if column.dtype == pl.Float64]
        if any(not column.has_nulls() for column in numbers):
            return frame, lines
        header = dialect.header[spots[0] :]
        return (frame, lines) if data_rows(frame[:, :1], header, last=False).all() else None

    def _all_columns(self, chunk: Chunk, lines: range, marks: Marks) -> Grid | None:
        frame = self._with_polars(chunk.data, marks, None)
        if not self._spare_is_empty(frame):
            return None
        frame = frame[:, : self._dialect.filled]
        if frame.height == len(lines):
            return frame, lines
        breaks = pl.col(pl.String).str.count_matches("\n", literal=True)
        spans = frame.select(pl.sum_horizontal(breaks) + 1).to_series().to_numpy().astype(np.int64)
        return (frame, lines[0] + spans.cumsum() - spans) if spans.sum() == len(lines) else None

    def _spare_is_empty(self, frame: pl.DataFrame) -> bool:
        spare = range(self._dialect.filled, self._dialect.width)
        return all(frame[str(spot)].null_count() == frame.height for spot in spare)

    def _with_polars(self, data: bytes, marks: Marks, spots: list[int] | None) -> pl.DataFrame:
        """Parse plain numbers natively if they all are plain, and leave the rest as text."""
        separator = self._dialect.separator
        # With a decimal comma Polars accepts a point too, and would take "1.500" for 1.5.
        mark = "," if self.decimal == "," != separator and b"." not in data else "."
        text = {str(spot): pl.String() for spot in range(self._dialect.width)}
        native = {str(spot): pl.Float64() for spot, own in marks.items() if own == mark}
        read = partial(pl.read_csv, data, has_header=False, separator=separator, columns=spots)
        if native:
            with suppress(pl.exceptions.ComputeError):
                return read(schema={**text, **native}, decimal_comma=mark == ",")
        return read(schema=text)

    def _forgivingly(self, chunk: Chunk, line: int) -> Grid:
        """The slow route. Rows go to Polars a few at a time, as Python strings are bulky."""
        schema = {str(spot): pl.String() for spot in range(self._dialect.filled)}
        found = records(chunk.text, self._dialect.separator, line, self._file.name)
        unfinished = chunk.progress == 1 and chunk.data[-1:] not in b"\r\n"
        cut_line = line + len(chunk.data.splitlines()) - 1 if unfinished else 0
        frames, numbers = [pl.DataFrame(schema=schema)], []
        while some := list(islice(found, 5000)):
            rows = [
                row if len(row) == len(schema) and row[0] != "#" else self._fitted(row, n, cut_line)
                for n, row in some
            ]
            frames.append(pl.DataFrame(dict(zip(schema, zip(*rows, strict=True), strict=True))))
            numbers += [number for number, _ in some]
        return pl.concat(frames).select(pl.all().replace("", None)), np.array(numbers, np.int64)

    def _fitted(self, row: list[str], line: int, cut_line: int) -> list[str]:
        """The row at the table's width, if that loses no data and shifts no cell."""
        width, spaced, length = self._dialect.filled, self.separator == " ", extent(row)
        if row and (row[0] == "#" if spaced else row[0].startswith("# ")):
            return [""] * width
        if length > width:
            advice = "Quote any cell that holds the separator."
        elif length and len(row) < width and spaced:
            advice = "Write NA for a missing cell."
        elif length > 1 and len(row) < width and line == cut_line:
            advice = "The file seems to be cut short."
        else:
            return (row + [""] * width)[:width]
        raise InputError(
            f"The row on line {line} of {self._file.name} has {counted(length, 'cell')}, "
            f"but the table has {counted(width, 'column')}. {advice}"
        )
