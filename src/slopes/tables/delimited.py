"""CSV and its relatives."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import closing
from copy import copy
from dataclasses import replace
from functools import cache, partial
from itertools import chain, islice
from typing import Any

import polars as pl

from slopes.columns import Place
from slopes.tables.chunks import Chunk, chunks
from slopes.tables.dialect import NO_SEPARATOR, find_dialect
from slopes.tables.grids import QUOTED_NA, Marks, Parser
from slopes.tables.layout import name_columns
from slopes.tables.options import ReadOptions
from slopes.tables.raw import EMPTY, RawBatch, RawTable
from slopes.tables.skipping import DataRows, Grid, RowFilter
from slopes.tables.storage import File
from slopes.tables.threads import map_ahead


class Delimited(RawTable):
    """A text file with one record to a line."""

    def __init__(self, file: File, first: Chunk, options: ReadOptions) -> None:
        self._file, self._encoding = file, options.encoding
        self._dialect = dialect = find_dialect(first.text, file.name, options)
        self._parser, layout = Parser(dialect, file.name), dialect.layout
        self.decimal, self.shows_decimal = dialect.decimal, dialect.shows_decimal
        self.separator = dialect.separator.replace(NO_SEPARATOR, ",")

        above = islice(re.finditer(rb"\r\n?|\n|\Z", first.data), dialect.first_line - 1)
        self._top = replace(first, data=first.data[max((m.end() for m in above), default=0) :])
        self._row_filter = RowFilter(layout, "line", file.name, dialect.decimal)
        grid = self._placed(self._top, self._parser.all_columns(self._top, {}), dialect.first_line)
        rows = self._row_filter.data_rows(grid, first.progress == 1, partial(self._data_except, 0))
        self._line_after_head = grid.end

        used = [column.null_count() < len(column) for column in rows.cells]
        names, self.unnamed = name_columns(layout.header, used)
        self._spots, self.names = list(names), tuple(names.values())
        self.quoted = frozenset(i for i, spot in enumerate(names) if spot in dialect.quoted)
        self.stated_units = layout.stated_units(names)
        head = self._raw_batch(rows, range(len(names)), first)
        skipped = layout.skipped + rows.skipped + Counter({EMPTY: dialect.empty_lines})
        self.head = replace(head, skipped=skipped, notes=layout.notes + head.notes)

    def raw_batches(self, wanted: Mapping[int, str | None]) -> Iterator[RawBatch]:
        yield self.head
        if self.head.progress == 1:
            return
        marks = {self._spots[index]: mark for index, mark in wanted.items()}
        row_filter, line = copy(self._row_filter), self._line_after_head
        # Polars leaves cores idle as it starts and ends a chunk, so two are parsed at a time.
        pieces = self._later_chunks()
        parsed = map_ahead(partial(self._parsed, marks), pieces)
        with self._file.reading(), closing(pieces), closing(parsed):
            for number, (chunk, (found, is_partial)) in enumerate(parsed, 1):
                if is_partial and row_filter.is_amid_data:
                    grid = self._placed(chunk, found, line)
                    rows = DataRows(grid.cells, grid.numbers, Counter())
                else:
                    found = self._parser.all_columns(chunk, marks) if is_partial else found
                    grid = self._placed(chunk, found, line)
                    others = partial(self._data_except, number)
                    rows = row_filter.data_rows(grid, chunk.progress == 1, others)
                line = grid.end
                yield self._raw_batch(rows, wanted, chunk)

    def as_written(self, raw: Any) -> Any:
        return raw.replace(QUOTED_NA, "NA") if self._dialect.quoted else raw

    def _later_chunks(self) -> Generator[Chunk]:
        with closing(chunks(self._file, self._encoding, quotes=True)) as pieces:
            yield from islice(pieces, 1, None)

    def _parsed(self, marks: Marks, chunk: Chunk) -> tuple[Grid | None, bool]:
        """The chunk as Polars reads it, if it can, and whether that is just the wanted columns."""
        if chunk.progress == 1:  # Totals are told by all of their cells, as they were written.
            return self._parser.all_columns(chunk, {}), False
        grid = self._parser.wanted_columns(chunk, marks)
        if grid is not None and self._row_filter.are_all_data(grid.cells):
            return grid, True
        return self._parser.all_columns(chunk, marks), False

    def _placed(self, chunk: Chunk, grid: Grid | None, line: int) -> Grid:
        """The grid of a chunk that starts on `line`, by the slow route if Polars gave none."""
        grid = grid or self._parser.forgivingly(chunk, line)
        numbers = grid.numbers
        numbers = range(line, line + len(numbers)) if isinstance(numbers, range) else numbers + line
        lines, separator = cache(chunk.data.splitlines), self._dialect.separator.encode()

        def separators(number: int) -> int:
            return (
                lines()[number - line].count(separator) if 0 <= number - line < len(lines()) else 0
            )

        return replace(grid, numbers=numbers, end=grid.end + line, separators=separators)

    def _data_except(self, skipped: int) -> Iterator[pl.DataFrame]:
        """The data of every chunk but one, with no search for totals."""
        row_filter = RowFilter(self._dialect.layout, "line", self._file.name, self.decimal)
        line = self._dialect.first_line
        if self._top.progress == 1:
            return
        with closing(self._later_chunks()) as pieces:
            for number, chunk in enumerate(chain([self._top], pieces)):
                grid = self._placed(chunk, self._parser.all_columns(chunk, {}), line)
                line, cells = grid.end, row_filter.data_rows(grid, False, None).cells
                if number != skipped:
                    yield cells

    def _raw_batch(self, rows: DataRows, wanted: Iterable[int], chunk: Chunk) -> RawBatch:
        found = {column.name: column for column in rows.cells}
        columns = {index: found[str(self._spots[index])] for index in wanted}
        return RawBatch(
            columns, Place(rows.numbers, "line"), chunk.progress, rows.skipped, chunk.notes
        )
