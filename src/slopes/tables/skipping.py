"""Rows below the header that are not data. Each is counted, and a second table is refused."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from slopes.columns import Numbering, renumber
from slopes.errors import InputError, quoted
from slopes.tables.layout import Layout
from slopes.tables.profile import Row, count_filled
from slopes.tables.raw import COMMENTS, EMPTY
from slopes.tables.totals import TotalsFinder

_DATA, _EMPTY, _COMMENT, _HEADER, _NOTE, _TOTAL = range(6)
_REASONS = {
    _EMPTY: EMPTY,
    _COMMENT: COMMENTS,
    _HEADER: "repeating the header",
    _NOTE: "of notes",
    _TOTAL: "of totals",
}
_PADDING = " \t\r\xa0\0\x1a\ufeff"
_PROSE = re.compile(r"[^\W\d]{4}")
"""What tells the footnote "1 Provisional" from the measurement "1 (p)"."""
_FEW_COLUMNS = 30
_TITLE_ROWS = 5
_LONG_GAP = 8
"""After this many empty lines, a table may have ended even though its file has not."""

Kinds = NDArray[np.uint8]
Positions = NDArray[np.intp]
Column = TypeVar("Column", pl.Series, pl.Expr)


@dataclass(frozen=True)
class Grid:
    """Some rows of a sheet or a text file, each with its number there."""

    cells: pl.DataFrame
    numbers: Numbering
    end: int
    """The number of the line after the last."""
    left_out: int = 0
    """How many empty lines, each of which follows another, have no row in `cells`."""
    separators: Callable[[int], int] | None = None
    """In a text file, how many the line with a given number has."""


@dataclass(frozen=True)
class DataRows:
    cells: pl.DataFrame
    numbers: Numbering
    skipped: Counter[str]


@dataclass
class RowFilter:
    """Takes the grids of one table in order, and remembers how the last one ended."""

    layout: Layout
    unit: str
    file: str
    decimal: str | None
    started: bool = False
    after_gap: bool = False
    heading: tuple[int, str] | None = None
    """The number and text of a note below the data. If data follows, it headed a second table."""
    comment: tuple[int, str] | None = None
    """The same of a comment that ended the last grid, and is a title if the header follows."""

    @property
    def is_amid_data(self) -> bool:
        return self.started and not (self.after_gap or self.heading or self.comment)

    def are_all_data(self, cells: pl.DataFrame) -> bool:
        """Whether just these columns show that no row is empty, a comment or the header again."""
        if any(column.dtype == pl.Float64 and not column.has_nulls() for column in cells):
            return True
        return not self._suspects(cells.to_series(), int(cells.columns[0])).any()

    def data_rows(
        self, grid: Grid, last: bool, elsewhere: Callable[[], Iterable[pl.DataFrame]] | None
    ) -> DataRows:
        """The rows of data. `elsewhere` gives those of the other grids, to check totals with."""
        cells, kinds = grid.cells, self._kinds(grid.cells, last)
        self._mark_notes(grid, kinds)
        self._mark_commented_titles(grid, kinds)
        data = np.flatnonzero(kinds == _DATA)
        if len(data) and elsewhere is not None:
            ends = last or grid.end - grid.numbers[data[-1]] > _LONG_GAP
            rows = cells if len(data) == len(kinds) else cells[data]
            numbers = renumber(grid.numbers, data)
            totals = TotalsFinder(
                rows,
                numbers,
                self.unit,
                self.decimal,
                elsewhere,
                self.layout.profile.options.predicting,
            )
            kinds[data[totals.rows(first=not self.started, last=ends)]] = _TOTAL
        self._check_one_table(grid, kinds)
        keep = kinds == _DATA
        self.started |= bool(keep.any())
        self.after_gap = kinds[-1] in (_EMPTY, _NOTE) if len(kinds) else self.after_gap
        counts = np.bincount(kinds, minlength=_TOTAL + 1)
        counts[_EMPTY] += grid.left_out
        skipped = +Counter({reason: int(counts[kind]) for kind, reason in _REASONS.items()})
        if keep.all():
            return DataRows(cells, grid.numbers, skipped)
        return DataRows(cells.filter(keep), renumber(grid.numbers, keep.nonzero()[0]), skipped)

    def _suspects(self, column: pl.Series, spot: int) -> NDArray[np.bool_]:
        """The rows that, going by one column, may be empty, a comment or the header again."""
        if column.dtype != pl.String:
            return column.is_null().to_numpy()
        text = _stripped(pl.first())
        names = [row[spot] for row in self.layout.headings if spot < len(row)]
        is_suspect = text.str.head(1).is_in(["", "#", "`"]) | text.is_in(names)
        return column.to_frame().select(is_suspect).to_series().to_numpy()

    def _kinds(self, cells: pl.DataFrame, last: bool) -> Kinds:
        kinds = np.full(cells.height, _DATA, np.uint8)
        columns, header = cells.get_columns(), self.layout.header
        rows = self._suspects(columns[0], 0).nonzero()[0]
        if not len(rows):
            return kinds
        leading = _stripped(columns[0].gather(rows))
        kinds[rows[leading.str.starts_with("```").to_numpy()]] = _COMMENT
        if len(columns) > 1:
            # "#1" or "# of rooms" may begin a row of data, which then reaches the last column.
            hashed = leading.str.starts_with("#") & ~leading.str.contains(r"^#[A-Z/0]+[!?A]$")
            if hashed.any() and not any(label[0] == "#" for label in self.layout.profile.labels[0]):
                kinds[_matching(columns[1:], rows[hashed.to_numpy()])] = _COMMENT
            spaced = rows[leading.str.starts_with("# ").to_numpy()]
            final = min(self.layout.profile.width, len(columns)) - 1
            kinds[_matching([columns[final]], spaced)] = _COMMENT
        for heading in self.layout.headings:
            kinds[_matching(columns[: len(heading)], rows, heading)] = _HEADER
        kinds[_matching(columns, rows)] = _EMPTY
        if len(columns) == len(header) == 1 and (data := np.flatnonzero(kinds == _DATA)).size:
            # In a lone column, an empty line among the data is an empty cell.
            ends = last or len(kinds) - data[-1] > _LONG_GAP
            inner = kinds[0 if self.started else data[0] : data[-1] if ends else None]
            inner[inner == _EMPTY] = _DATA
        return kinds

    def _mark_notes(self, grid: Grid, kinds: Kinds) -> None:
        """Rows of words alone that follow an empty row, or stand just above the header again."""
        cells, profile, empty = grid.cells, self.layout.profile, kinds == _EMPTY
        if not (self.after_gap or kinds.any()) or not len(kinds):
            return
        after_gap = np.concatenate([[self.after_gap], empty[:-1]]) & (kinds == _DATA)
        if self.layout.double_spaced:
            after_gap[:] = False
        filled = np.flatnonzero(~empty)
        for row in filled[:-1][(kinds[filled[:-1]] == _DATA) & (kinds[filled[1:]] == _HEADER)]:
            for title in self._titles(cells, row, kinds, after_gap):
                kinds[title] = self._kind_of_note(_row(cells, title))
        rows = after_gap.nonzero()[0]
        for spot in profile.measured if len(rows) else ():
            figures = _stripped(cells.to_series(spot).gather(rows)).str.contains(r"^\P{L}*\d$")
            if not len(rows := rows[~figures.to_numpy()]):
                break
        for row in (row for row in rows if not self._is_bare_record(grid, row)):
            while row < len(kinds) and kinds[row] == _DATA and self._is_note(_row(cells, row)):
                kinds[row] = self._kind_of_note(_row(cells, row))
                row += 1

    def _mark_commented_titles(self, grid: Grid, kinds: Kinds) -> None:
        """A comment above the header again is a note, unless the first header had it too."""
        if not (self.comment or kinds.any()) or not len(filled := np.flatnonzero(kinds != _EMPTY)):
            return
        if self.started and kinds[filled[0]] == _HEADER:
            self.heading = self.heading or self.comment
        self.comment = None
        may_head = np.append(kinds[filled[1:]] == _HEADER, True)
        for row in filled[may_head & (kinds[filled] == _COMMENT)]:
            text = _row(grid.cells, row)
            if not text[0].startswith("#") or _words(text) in map(_words, self.layout.above):
                continue
            if row == filled[-1]:
                self.comment = int(grid.numbers[row]), text[0]
            else:
                kinds[row] = _NOTE

    def _titles(
        self, cells: pl.DataFrame, row: int, kinds: Kinds, after_gap: NDArray[np.bool_]
    ) -> range:
        """The rows that end with `row`, just above the header again, and are its title."""
        profile = self.layout.profile
        if self._is_note(_row(cells, row)):
            return range(row, row + 1)
        for first in range(row, max(row - _TITLE_ROWS, -1), -1):
            text = _row(cells, first)
            is_whole = profile.measurements(text)["value"] == len(profile.measured)
            if kinds[first] != _DATA or (is_whole and count_filled(text) >= min(len(text), 2)):
                break
            if after_gap[first]:
                return range(first, row + 1)
        return range(0)

    def _is_bare_record(self, grid: Grid, row: int) -> bool:
        """Whether a row below a gap is a label with its other cells missing, such as "Bob,,".

        A typed title has no separators, and a spreadsheet gives them to the gap as well.
        """
        profile, line, text = self.layout.profile, int(grid.numbers[row]), _row(grid.cells, row)
        if grid.separators is None or count_filled(text) > 1 or not profile.has_new_label(text):
            return False
        return grid.separators(line) >= profile.width - 1 and not grid.separators(line - 1)

    def _is_note(self, row: Row) -> bool:
        profile = self.layout.profile
        found = profile.measurements(row)
        if found["value"] or profile.has_label(row):
            return False
        if count_filled(row) == 1:
            is_prose = _PROSE.search(max(row)) or not profile.has_spoilt_number(row)
            is_word = profile.content(max(row)) == "word"
            return bool(is_prose) and is_word and not profile.has_lone_cells
        return found["word"] > 0 and not profile.has_spoilt_number(row)

    def _kind_of_note(self, row: Row) -> int:
        """Files that were joined end to end repeat their title along with their header."""
        return _HEADER if self.layout.titles.issuperset(filter(None, row)) else _NOTE

    def _check_one_table(self, grid: Grid, kinds: Kinds) -> None:
        data, notes = np.flatnonzero(kinds == _DATA), np.flatnonzero(kinds == _NOTE)
        if not self.started:
            notes = notes[notes > data[0]] if len(data) else notes[:0]
        continues = self.heading is not None and len(data) > 0
        if self.heading is None and len(notes):
            self.heading = int(grid.numbers[notes[0]]), _first_cell(_row(grid.cells, notes[0]))
            continues = len(data) > 0 and data[-1] > notes[0]
        if self.heading and continues:
            number, text = self.heading
            raise InputError(
                f"A second table seems to start on {self.unit} {number} of {self.file}, with "
                f"{quoted(text)}. Give each table a file or sheet of its own, or delete that "
                f"{self.unit} if the rows belong together."
            )


def _stripped(column: Column) -> Column:
    return column.cast(pl.String).str.strip_chars(_PADDING).fill_null("")


def _matching(columns: list[pl.Series], rows: Positions, texts: Row = ()) -> Positions:
    """Those of the rows that hold these texts in these columns; or with no texts, nothing."""
    wanted = list(texts) or [""] * len(columns)
    # The first columns rule out most rows. In a wide table the rest are best taken all at once.
    for column, text in zip(columns[:_FEW_COLUMNS], wanted, strict=False):
        if len(rows):
            rows = rows[(_stripped(column.gather(rows)) == text).to_numpy()]
    rest = columns[_FEW_COLUMNS:]
    if not (len(rows) and rest):
        return rows
    cells = pl.concat(pl.DataFrame(rest)[rows].cast(pl.String).get_columns())
    expected = pl.Series(wanted[_FEW_COLUMNS : len(columns)]).gather(
        np.repeat(np.arange(len(rest)), len(rows))
    )
    return rows[(_stripped(cells) == expected).to_numpy().reshape(len(rest), -1).all(axis=0)]


def _row(cells: pl.DataFrame, row: int) -> Row:
    return ["" if cell is None else str(cell).strip(_PADDING) for cell in cells.row(int(row))]


def _words(row: Row) -> list[str]:
    """The same for a line of text however separators have cut it."""
    return re.findall(r"\w+", " ".join(row))


def _first_cell(row: Row) -> str:
    return next(filter(None, row), "")
