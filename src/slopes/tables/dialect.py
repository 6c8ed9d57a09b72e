"""How a text file separates its cells, marks its decimals and lays out its table."""

from __future__ import annotations

import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest

from slopes.tables.layout import TOP_ROWS, Layout, extent, find_layout
from slopes.tables.names import loosely
from slopes.tables.numerals import MARKERS, any_number, marks_shown
from slopes.tables.options import ReadOptions
from slopes.tables.profile import Profile, Row
from slopes.tables.raw import check_width
from slopes.tables.records import records, split

NO_SEPARATOR = "\x1f"
"""Stands in for the separator of a file with one column."""
_SEPARATORS = "\t;|,"
_SAMPLE_CELLS = 5000
_QUOTED = re.compile(r'"(?:[^"]++|"")*+"')


@dataclass(frozen=True)
class Dialect:
    """What the top of a file shows."""

    separator: str
    decimal: str | None
    shows_decimal: bool
    layout: Layout
    empty_lines: int
    """How many the file starts with, which the layout leaves out."""
    first_line: int
    filled: int
    """How many columns the table has."""
    kept: int
    """The same with its margin: the columns under empty cells at the end of the header."""
    width: int
    """How many cells a line has, counting spare separators that every line ends with."""
    quoted: frozenset[int]
    """The columns whose text is in quotes even where it need not be."""
    suits_polars: bool
    padded: bool
    """Whether a space follows most separators."""


def find_dialect(text: str, name: str, options: ReadOptions) -> Dialect:
    """The dialect of a file, from the text that it starts with."""
    whole, text = text, text.lstrip("\r\n")
    empty_lines = _count_lines(whole[: len(whole) - len(text)])
    lines = list(islice(io.StringIO(text, newline=""), TOP_ROWS))
    separator = _separator(lines, options.expect)
    top = list(islice(records(text, separator, empty_lines + 1, name), TOP_ROWS + 1))
    rows = [list(map(str.strip, row)) for _, row in top[:TOP_ROWS]]
    check_width(max(map(len, rows)), name)
    if separator == " ":  # NumPy writes its header as a comment.
        rows = [["# " + row[1], *row[2:]] if row[1:] and row[0] == "#" else row for row in rows]
    layout = find_layout(rows, options)
    body = [row for row in rows[layout.start :] if any(row) and row[0][:2] != "# "]
    header = layout.header
    if _has_row_names(header, body, separator):
        header = ["", *header]
    first_line = (
        top[layout.start][0] if layout.start < len(top) else empty_lines + _count_lines(text) + 1
    )
    usual = _middle(map(len, body)) if body else len(header)
    ends = [extent(row) for row in body] or [0]
    filled = max(extent(header), min(_middle(ends), len(header)), 1)
    if not header:
        filled = max(min(max(ends), usual), 1)
    kept = max(filled, len(header))
    regular = [row for row in body if len(row) <= kept and extent(row) > 1]
    decimal, shows_decimal = _decimal(body, separator)
    head = "".join(lines)
    unquoted = _QUOTED.sub("", "".join(lines[first_line - empty_lines - 1 :]))
    return Dialect(
        separator,
        options.decimal or decimal,
        shows_decimal,
        replace(
            layout, header=header, profile=Profile(_typical(body, filled, kept), filled, options)
        ),
        empty_lines,
        first_line,
        filled,
        kept,
        width=kept if regular else max(kept, usual),
        quoted=_quoted_columns(lines, first_line - empty_lines, separator, filled),
        suits_polars=separator != " " and f'{separator} "' not in head and "\n" in head,
        padded=2 * unquoted.count(f"{separator} ") > unquoted.count(separator),
    )


def _count_lines(text: str) -> int:
    return len(text.encode().splitlines())  # As text, other characters would end lines too.


def _typical(body: list[list[str]], filled: int, kept: int) -> list[list[str]]:
    """The rows without those that have a cell too many, unless few others are left."""
    typical = [row for row in body if len(row) <= kept and extent(row) <= filled]
    return typical if any(extent(row) > 1 for row in typical) else body


def _middle(lengths: Iterable[int]) -> int:
    ordered = sorted(lengths)
    return ordered[len(ordered) // 2]


def _has_row_names(header: Row, body: Sequence[Row], separator: str) -> bool:
    """R leaves out the header cell above its row names."""
    if not (header and body and separator in " \t"):
        return False
    distinct = len({row[0] for row in body}) == len(body)
    return distinct and all(extent(row) == len(header) + 1 for row in body)


def _quoted_columns(
    lines: Sequence[str], first_line: int, separator: str, width: int
) -> frozenset[int]:
    """Where a file quotes all of its text, as R does. Most programs quote only where they must."""
    if not any('"' in line for line in lines):
        return frozenset()
    by_choice, by_need = "\x01", "\x02"

    def outline(some: Sequence[str]) -> list[list[str]]:
        def mark(cell: re.Match[str]) -> str:
            needed = any(character in cell[0][1:-1] for character in f'{separator}"\r\n')
            return by_need if needed else by_choice

        marked = _QUOTED.sub(mark, "".join(some)).replace("\r", "\n").split("\n")
        return [line.split(None if separator == " " else separator) for line in marked]

    quotes_header = any(by_choice in row for row in outline(lines[: first_line - 1]))
    not_bare = MARKERS | {by_choice, by_need}
    columns = zip_longest(*outline(lines[first_line - 1 :]), [""] * width, fillvalue="")
    return frozenset(
        spot
        for spot, cells in enumerate(islice(columns, width))
        if all(cell.strip().lower() in not_bare for cell in cells)
        and (quotes_header or by_choice in map(str.strip, cells))
    )


def _separator(lines: Sequence[str], expect: Sequence[str]) -> str:
    """The separator that cuts the top lines most evenly; among near ties, most cleanly.

    `csv.Sniffer` is not used because titles, notes and decimal commas mislead it.
    """
    if declared := re.fullmatch(r'"?sep=([\t !#-~])"?\W*', lines[0], re.IGNORECASE):
        return declared[1]
    if loosely(lines[0].strip().strip('"')) in map(loosely, expect):
        return NO_SEPARATOR
    lines = [line.strip("\r\n") + "\n" for line in lines if line.strip() and line[:2] != "# "]
    tables = {separator: _even_rows(lines, separator) for separator in _SEPARATORS}
    if 2 * max(map(len, tables.values())) <= len(lines):
        spaced = _even_rows([" ".join(line.split()) for line in lines], " ")
        if 2 * len(spaced) > len(lines) and _share_of_numbers(spaced):
            return " "
    most = max(map(len, tables.values()))
    finalists = [mark for mark, rows in tables.items() if rows and len(rows) >= 0.6 * most]
    if len(finalists) < 2:
        return finalists[0] if finalists else NO_SEPARATOR

    def rank(mark: str) -> tuple[int, float]:
        rivals = set(finalists) - {mark}
        return sum(_is_clean(row, rivals) for row in tables[mark]), _share_of_numbers(tables[mark])

    return max(finalists, key=rank)


def _is_clean(row: Row, rivals: set[str]) -> bool:
    """Whether no other separator is left in the row, except as a decimal or thousands mark."""
    cells = row[:_SAMPLE_CELLS]
    return all(rivals.isdisjoint(cell) or any_number(cell.strip()) for cell in cells)


def _even_rows(lines: Sequence[str], separator: str) -> list[list[str]]:
    """The rows that have the commonest number of cells above one."""
    rows = [row for row in split(lines, separator) if len(row) > 1]
    widths = Counter(map(len, rows))
    usual = max(widths, key=widths.__getitem__, default=0)
    return [row for row in rows if len(row) == usual]


def _share_of_numbers(rows: Sequence[Row]) -> float:
    cells = [cell.strip() for row in rows[-10:] for cell in row[:_SAMPLE_CELLS] if cell.strip()]
    return sum(any_number(cell) is not None for cell in cells) / max(len(cells), 1)


def _decimal(rows: Sequence[Row], separator: str) -> tuple[str | None, bool]:
    """The file's decimal mark, or None if "1.234" could be read two ways; and if it is shown."""
    cells = list(islice(chain.from_iterable(rows), 20 * _SAMPLE_CELLS))
    commas = [cell for cell in cells if "," in cell and any_number(cell)]
    if separator == ",":
        return (None, False) if "," in marks_shown(commas) else (".", True)
    if separator != ";" and not commas:
        return ".", any(marks_shown([cell]) for cell in cells)
    marks = set(marks_shown(cells))
    return (marks.pop(), True) if len(marks) == 1 else (None, False)
