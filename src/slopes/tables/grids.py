"""A chunk of delimited text as a grid of cells, under their column numbers.

There are three routes, and a chunk takes the quickest that reads it rightly: Polars on the wanted
columns, Polars on all columns, or Python's forgiving parser, which is the one to name a fault.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from slopes.errors import InputError, counted
from slopes.tables.chunks import Chunk
from slopes.tables.dialect import Dialect
from slopes.tables.layout import extent
from slopes.tables.numerals import any_number
from slopes.tables.profile import is_value
from slopes.tables.raw import EMPTY
from slopes.tables.records import check_quotes, check_split, records
from slopes.tables.skipping import Grid

Marks = Mapping[int, "str | None"]
"""The wanted column numbers, each with its decimal mark if it should hold plain numbers."""

QUOTED_NA = "NA "
"""Parsers do not tell "NA" from a bare NA, so the quoted one is padded before they see it."""
_CELLS_PER_BYTE = 8
_FREE_CELLS = 1 << 22
"""Short rows are filled out with missing cells, and these two limit how many that may make."""
_POLARS_FAILS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)
"""The last comes from trying to unzip text that happens to start like zlib data."""


@dataclass(frozen=True)
class Parser:
    """Grids number their lines from 0, as where a chunk starts is known only in its turn."""

    dialect: Dialect
    file: str

    def wanted_columns(self, chunk: Chunk, marks: Marks) -> Grid | None:
        """The quickest route, for a chunk in which every line is one whole row."""
        dialect = self.dialect
        if not marks or not dialect.suits_polars or dialect.width == 1:
            return None
        spots = sorted({*marks, *range(dialect.filled, dialect.width)})
        with suppress(*_POLARS_FAILS):
            marked = chunk if dialect.quoted.isdisjoint(marks) else self._marked(chunk)
            cells = self._read_csv(marked.data, marks, spots, chunk.has_quotes)
            if self._margin_is_empty(cells) and self._has_whole_rows(chunk, cells):
                return Grid(cells, range(cells.height), cells.height)
        return None

    def all_columns(self, chunk: Chunk, marks: Marks) -> Grid | None:
        """For a chunk with no row that is too long, cut short, or joined to the next by a quote."""
        dialect = self.dialect
        if not dialect.suits_polars or self._is_cut(chunk):
            return None
        end = len(chunk.lines(0))
        data, numbers = _without_runs_of_empty_lines(self._marked(chunk), end, dialect.width)
        if not self._is_dense(len(numbers), len(data)):
            return None
        with suppress(*_POLARS_FAILS):
            try:
                cells = self._read_csv(data, marks, None)
            except pl.exceptions.SchemaError:  # Polars wants the first line to be full.
                full = (dialect.separator * (dialect.width - 1) + "\n").encode()
                cells = self._read_csv(full + data, marks, None)[1:]
            if not self._margin_is_empty(cells):
                return None
            if cells.to_series(-1).has_nulls() and self._quotes_separator(chunk):
                return None
            cells, left_out = cells[:, : dialect.kept], end - len(numbers)
            if cells.height == len(numbers):
                return Grid(cells, numbers, end, left_out)
            breaks = pl.col(pl.String).str.count_matches("\n", literal=True)
            spans = cells.select(pl.sum_horizontal(breaks) + 1).to_series().to_numpy().astype(int)
            if spans.sum() == len(numbers) and not self._may_swallow_rows(cells.filter(spans > 1)):
                return Grid(cells, np.asarray(numbers)[spans.cumsum() - spans], end, left_out)
        return None

    def forgivingly(self, chunk: Chunk, line: int) -> Grid:
        """The slow route. Rows go to Polars a few at a time, as Python strings are bulky."""
        names = [str(spot) for spot in range(self.dialect.kept)]
        frames = [pl.DataFrame(schema=dict.fromkeys(names, pl.String))]
        numbers: list[int] = []
        end, left_out = len(chunk.data.splitlines()), Counter[str]()
        found = self._rows(chunk, range(line, line + end), left_out)
        while some := list(islice(found, 5000)):
            columns = zip(*(row for _, row in some), strict=True)
            frames.append(pl.DataFrame(dict(zip(names, columns, strict=True))))
            numbers += [number for number, _ in some]
        cells = pl.concat(frames).select(pl.all().replace("", None))
        return Grid(cells, np.array(numbers, np.int64) - line, end, left_out[EMPTY])

    def _rows(
        self, chunk: Chunk, lines: range, left_out: Counter[str]
    ) -> Iterator[tuple[int, list[str]]]:
        """Each record at the table's width, with its line. Of a run of empty ones, the first."""
        dialect, text = self.dialect, self._marked(chunk).text
        cut_line = lines.stop - 1 if chunk.progress == 1 and text[-1:] not in "\r\n" else 0
        has_quotes, was_empty, short_rows, short_bytes = '"' in text, False, 0, 0
        for line, row in records(text, dialect.separator, lines.start, self.file):
            is_empty = len(row) < 2 and not any(row)
            if is_empty and was_empty and dialect.width > 1:
                left_out[EMPTY] += 1
                continue
            if (
                was_empty
                and len(row) > dialect.kept
                and not any(map(is_value, map(str.strip, row)))
            ):
                row = [dialect.separator.join(row).rstrip(dialect.separator)]  # A sentence.
            was_empty = is_empty
            if has_quotes and ("\n" in (joined := "".join(row)) or "\r" in joined):
                profile, padded = dialect.layout.profile, dialect.padded
                check_quotes(row, dialect.separator, profile, line, self.file, padded=padded)
            if len(row) == dialect.filled == dialect.kept and row[0] != "#":
                yield line, row
                continue
            if not is_empty:
                short_rows, short_bytes = short_rows + 1, short_bytes + len(",".join(row))
                if not self._is_dense(short_rows, short_bytes):
                    raise self._misfit(row, line, "Too many rows lack most of their cells.")
            yield line, self._fitted(row, line, line == cut_line)

    def _fitted(self, row: list[str], line: int, unfinished: bool) -> list[str]:
        """The row at the table's width, if that loses no data and shifts no cell."""
        dialect, length = self.dialect, extent(row)
        spaced, short = dialect.separator == " ", len(row) < dialect.filled
        is_remark = bool(row) and (row[0].startswith("# ") or (spaced and row[0] == "#"))
        if is_remark and (spaced or len(row) != dialect.filled):
            return [" ".join([*row, ""] if spaced else row), *[""] * (dialect.kept - 1)]
        if length > dialect.kept:
            raise self._misfit(row, line, "Quote any cell that holds the separator.")
        if length and short and spaced:
            raise self._misfit(row, line, "Write NA for a missing cell.")
        if short and unfinished and (length > 1 or (length and any_number(row[0]))):
            raise self._misfit(row, line, "The file seems to be cut short.")
        if short and dialect.separator in row:
            raise self._misfit(row, line, "If its quotes are ditto marks, write out the values.")
        too_many = len(row) > dialect.width
        if length > 1 and (too_many or length == len(row) > dialect.filled):
            profile = dialect.layout.profile
            check_split(row, dialect.separator, profile, line, self.file, any_cell=too_many)
        return (row + [""] * dialect.kept)[: dialect.kept]

    def _misfit(self, row: list[str], line: int, advice: str) -> InputError:
        return InputError(
            f"The row on line {line} of {self.file} has {counted(extent(row), 'cell')}, "
            f"but the table has {counted(self.dialect.filled, 'column')}. {advice}"
        )

    def _marked(self, chunk: Chunk) -> Chunk:
        if not (self.dialect.quoted and chunk.holds('NA"')):
            return chunk
        padded = f'"{QUOTED_NA}"'.encode()
        return replace(chunk, data=re.sub(rb'"NA"(?<!""NA")(?!")', padded, chunk.data))

    def _is_dense(self, rows: int, size: int) -> bool:
        return rows * self.dialect.width <= _FREE_CELLS + _CELLS_PER_BYTE * size

    def _is_cut(self, chunk: Chunk) -> bool:
        """Whether the file ends in a line that lacks cells and its line end."""
        last = chunk.data[chunk.data.rfind(b"\n") + 1 :]
        return bool(last) and last.count(self.dialect.separator.encode()) < self.dialect.filled - 1

    def _quotes_separator(self, chunk: Chunk) -> bool:
        """Whether a cell is just the separator, as when ditto marks stand side by side."""
        separator = self.dialect.separator
        cell = f'"{separator}"'
        starts = chunk.data.startswith(cell.encode())
        return starts or chunk.holds(separator + cell) or chunk.holds("\n" + cell)

    def _has_whole_rows(self, chunk: Chunk, cells: pl.DataFrame) -> bool:
        """Polars notices a surplus cell only if it skips no column, and never a lacking one."""
        gaps, separator = self.dialect.width - 1, self.dialect.separator
        if chunk.has_quotes and cells.height != len(chunk.lines(0)):
            return False
        if cells.columns[-1] == str(gaps) and not cells.to_series(-1).has_nulls():
            # No row is short, and so by the count none is long.
            return cells.width > gaps or chunk.count(separator) == gaps * cells.height
        even = chunk.data.endswith(b"\n") and chunk.has_on_each_line(gaps, separator)
        return even and not (chunk.has_quotes and self._quotes_separator(chunk))

    def _may_swallow_rows(self, cells: pl.DataFrame) -> bool:
        """Whether a cell has a line end, and a row's worth of separators or one beside a figure."""
        text = pl.col(pl.String).str
        separators = text.count_matches(self.dialect.separator, literal=True)
        mark = pl.escape_regex(self.dialect.separator)
        figures = text.contains(rf"(?s)\n.*(?:\d{mark}(?:[^ ]|$)|{mark}-?\d)")
        suspect = figures | (text.contains("\n") & (separators >= self.dialect.filled - 1))
        return bool(cells.select(pl.any_horizontal(suspect).any()).item())

    def _margin_is_empty(self, cells: pl.DataFrame) -> bool:
        margin = cells[:, cells.width - (self.dialect.width - self.dialect.filled) :]
        return all(column.null_count() == cells.height for column in margin)

    def _read_csv(
        self, data: bytes, marks: Marks, spots: list[int] | None, quotes: bool = True
    ) -> pl.DataFrame:
        """Parse plain numbers natively if they all are plain, and leave the rest as text."""
        separator = self.dialect.separator
        # With a decimal comma Polars accepts a point too, and would take "1.500" for 1.5.
        mark = "," if self.dialect.decimal == "," != separator and b"." not in data else "."
        text = {str(spot): pl.String() for spot in range(self.dialect.width)}
        native = {str(spot): pl.Float64() for spot, own in marks.items() if own == mark}
        read = partial(
            pl.read_csv,
            data,
            has_header=False,
            separator=separator,
            columns=spots,
            quote_char='"' if quotes else None,
        )
        if native:
            with suppress(pl.exceptions.ComputeError):
                return read(schema={**text, **native}, decimal_comma=mark == ",")
        return read(schema=text)


def _without_runs_of_empty_lines(
    chunk: Chunk, lines: int, width: int
) -> tuple[bytes, range | NDArray[np.int64]]:
    """The data with one empty line for each run of them, and the numbers of the lines left.

    Each would be a row of missing cells, which in a wide table is far larger than the file.
    """
    data = chunk.data
    if width == 1 or not chunk.holds("\n?\n"):
        return data, range(lines)
    view = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(view == ord("\n"))
    lengths = np.diff(ends, prepend=-1)
    empty = (lengths == 1) | ((lengths == 2) & (view[ends - 1] == ord("\r")))
    empty &= np.searchsorted(np.flatnonzero(view == ord('"')), ends) % 2 == 0
    keep = np.concatenate([[True], ~(empty[1:] & empty[:-1]), [True]])
    kept_bytes = np.repeat(keep, np.append(lengths, len(data) - ends[-1] - 1))
    return view[kept_bytes].tobytes(), np.flatnonzero(keep[:lines])
