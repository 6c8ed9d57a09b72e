"""CSV and its relatives.

Each chunk takes the quickest of three routes that reads it rightly: Polars on the wanted columns,
Polars on all columns to tell which rows are data, or Python's forgiving `csv` module.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from slopes.columns import Place
from slopes.errors import InputError, counted
from slopes.tables.chunks import Chunk, chunks
from slopes.tables.dialect import NO_SEPARATOR, extent, find_dialect, records
from slopes.tables.layout import data_rows, name_columns
from slopes.tables.source import Block, Rules, Source
from slopes.tables.storage import File
from slopes.tables.threads import map_ahead
from slopes.tables.totals import LAST_ROWS, TOTAL

Lines = range | NDArray[np.int64]
Marks = Mapping[int, "str | None"]
"""The wanted column numbers, each with its decimal mark if it should hold plain numbers."""


@dataclass(frozen=True)
class Rows:
    """The cells of a chunk, under their column numbers."""

    grid: pl.DataFrame
    line_count: int
    offsets: NDArray[np.int64] | None = None
    """How many lines into the chunk each row starts; None if every line is one row."""


class Delimited(Source):
    """A text file with one record to a line."""

    def __init__(self, file: File, first: Chunk, rules: Rules) -> None:
        self._file, self._one_chunk = file, first.progress == 1
        self._dialect = find_dialect(first.text, file.name, rules)
        self.decimal = self._dialect.decimal
        self.separator = self._dialect.separator.replace(NO_SEPARATOR, ",")
        body = replace(first, data=first.data[self._dialect.first_byte :])
        line = self._dialect.first_line
        grid, numbers, self._line_after_head = self._placed(body, self._with_polars({}, body), line)
        used = [grid[str(spot)].null_count() < grid.height for spot in range(self._dialect.filled)]
        names, self.unnamed = name_columns(self._dialect.header, used)
        self._spots, self.names = list(names), tuple(names.values())
        self.head = self._block(grid, numbers, range(len(names)), first.progress)

    def blocks(self, wanted: Mapping[int, str | None]) -> Iterator[Block]:
        yield self.head
        if self.head.progress == 1:
            return
        marks = {self._spots[index]: mark for index, mark in wanted.items()}
        line = self._line_after_head
        # Polars leaves cores idle as it starts and ends a chunk, so two are parsed at a time.
        pieces = chunks(self._file, quotes=True)
        parsed = map_ahead(partial(self._with_polars, marks), islice(pieces, 1, None))
        with self._file.reading(), closing(pieces), closing(parsed):
            for chunk, found in parsed:
                grid, numbers, line = self._placed(chunk, found, line)
                yield self._block(grid, numbers, wanted, chunk.progress)

    def _block(self, grid: pl.DataFrame, lines: Lines, wanted: Iterable[int], done: float) -> Block:
        columns = {index: grid[str(self._spots[index])] for index in wanted}
        return Block(columns, Place(lines, "line"), done)

    def _placed(
        self, chunk: Chunk, rows: Rows | None, line: int
    ) -> tuple[pl.DataFrame, Lines, int]:
        """The data of a chunk that starts on `line`, each row's line, and the line after it."""
        rows = rows or self._forgivingly(chunk, line)
        end = line + rows.line_count
        return rows.grid, range(line, end) if rows.offsets is None else rows.offsets + line, end

    def _with_polars(self, marks: Marks, chunk: Chunk) -> Rows | None:
        if not self._dialect.suits_polars or (chunk.progress == 1 and self._ends_oddly(chunk.data)):
            return None
        with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
            return self._wanted_columns(chunk, marks) or self._all_columns(chunk, marks)
        return None

    def _data_only(self, chunk: Chunk, rows: Rows) -> Rows:
        last = chunk.progress == 1
        keep = data_rows(rows.grid, self._dialect.header, last=last, whole=self._one_chunk)
        if keep.all():
            return rows
        offsets = keep.nonzero()[0] if rows.offsets is None else rows.offsets[keep]
        return Rows(rows.grid.filter(keep), rows.line_count, offsets)

    def _ends_oddly(self, data: bytes) -> bool:
        """Whether the file may end in totals, or in a line that was cut short."""
        separator = self._dialect.separator
        tail = data[-(1 << 16) :].decode(errors="replace").split("\n")
        if tail[-1] and tail[-1].count(separator) < self._dialect.filled - 1:
            return True
        starts = [line.lstrip(f'{separator}" \r') for line in tail]
        return any(re.match(TOTAL, line) for line in [*filter(None, starts)][-LAST_ROWS:])

    def _wanted_columns(self, chunk: Chunk, marks: Marks) -> Rows | None:
        """The quickest route, for a chunk in which every line is a row of data."""
        dialect = self._dialect
        spots = sorted({*marks, *range(dialect.filled, dialect.width)})
        # Polars does not notice surplus cells when it skips columns, so they are counted here.
        lines, surplus = divmod(chunk.count(dialect.separator), max(dialect.width - 1, 1))
        if (
            not marks
            or surplus
            or not lines
            or (b'"' in chunk.data and lines != len(chunk.lines(0)))
        ):
            return None
        frame = self._read_csv(chunk.data, marks, spots)
        if frame.height != lines or not self._spare_is_empty(frame):
            return None
        # A number in every row shows that none is empty, a comment, or the header again.
        numbers = [column for column in frame if column.dtype == pl.Float64]
        if any(not column.has_nulls() for column in numbers):
            return Rows(frame, lines)
        header = dialect.header[spots[0] :]
        return Rows(frame, lines) if data_rows(frame[:, :1], header, last=False).all() else None

    def _all_columns(self, chunk: Chunk, marks: Marks) -> Rows | None:
        frame = self._read_csv(chunk.data, marks, None)
        if not self._spare_is_empty(frame):
            return None
        frame, lines = frame[:, : self._dialect.filled], len(chunk.lines(0))
        if frame.height == lines:
            return self._data_only(chunk, Rows(frame, lines))
        breaks = pl.col(pl.String).str.count_matches("\n", literal=True)
        spans = frame.select(pl.sum_horizontal(breaks) + 1).to_series().to_numpy().astype(np.int64)
        if spans.sum() != lines:
            return None
        return self._data_only(chunk, Rows(frame, lines, spans.cumsum() - spans))

    def _spare_is_empty(self, frame: pl.DataFrame) -> bool:
        spare = range(self._dialect.filled, self._dialect.width)
        return all(frame[str(spot)].null_count() == frame.height for spot in spare)

    def _read_csv(self, data: bytes, marks: Marks, spots: list[int] | None) -> pl.DataFrame:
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

    def _forgivingly(self, chunk: Chunk, line: int) -> Rows:
        """The slow route. Rows go to Polars a few at a time, as Python strings are bulky."""
        schema = {str(spot): pl.String() for spot in range(self._dialect.filled)}
        found = records(chunk.text, self._dialect.separator, line, self._file.name)
        unfinished = chunk.progress == 1 and chunk.data[-1:] not in b"\r\n"
        lines = len(chunk.data.splitlines())
        cut_line = line + lines - 1 if unfinished else 0
        frames, numbers = [pl.DataFrame(schema=schema)], []
        while some := list(islice(found, 5000)):
            rows = [
                row if len(row) == len(schema) and row[0] != "#" else self._fitted(row, n, cut_line)
                for n, row in some
            ]
            frames.append(pl.DataFrame(dict(zip(schema, zip(*rows, strict=True), strict=True))))
            numbers += [number for number, _ in some]
        grid = pl.concat(frames).select(pl.all().replace("", None))
        return self._data_only(chunk, Rows(grid, lines, np.array(numbers, np.int64) - line))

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
