"""How a text file separates its cells, marks its decimals and lays out its table."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from slopes.errors import InputError
from slopes.tables.layout import TOP_ROWS, find_layout
from slopes.tables.numerals import any_number, marks_shown
from slopes.tables.source import Rules, loosely

NO_SEPARATOR = "\x1f"
"""Stands in for the separator of a file with one column."""


@dataclass(frozen=True)
class Dialect:
    """What the top of a file shows. Lines have `width` cells; those past `filled` must be empty."""

    separator: str
    decimal: str | None
    header: Sequence[str]
    first_line: int
    first_byte: int
    filled: int
    width: int
    suits_polars: bool


def find_dialect(text: str, name: str, rules: Rules) -> Dialect:
    """The dialect of a file, from the text that it starts with."""
    lines = list(islice(io.StringIO(text, newline=""), TOP_ROWS))
    separator = _separator(lines, rules.expect)
    top = list(islice(records(text, separator, 1, name), TOP_ROWS))
    rows = [[cell.strip() for cell in row] for _, row in top]
    if separator == " ":  # NumPy writes its header as a comment.
        rows = [["# " + row[1], *row[2:]] if row[1:] and row[0] == "#" else row for row in rows]
    layout = find_layout(rows, rules.expect)
    body = [row for row in rows[layout.start :] if any(row) and row[0][:2] != "# "]
    header = (
        ["", *layout.header] if _has_row_names(layout.header, body, separator) else layout.header
    )
    first_line = top[layout.start][0] if layout.start < len(top) else len(lines) + 1
    usual = _middle(map(len, body or [list(header)]))
    ends = [extent(row) for row in body] or [0]
    filled = max(extent(header), min(_middle(ends), len(header)), 1)
    if not header:
        filled = max(min(max(ends), usual), 1)
    return Dialect(
        separator,
        rules.decimal or _decimal(body, separator),
        header,
        first_line,
        first_byte=len("".join(lines[: first_line - 1]).encode()),
        filled=filled,
        width=max(filled, usual),
        suits_polars=separator != " " and f'{separator} "' not in "".join(lines),
    )


def _middle(lengths: Iterable[int]) -> int:
    ordered = sorted(lengths)
    return ordered[len(ordered) // 2]


def extent(row: Sequence[str]) -> int:
    """The length of a row without its empty cells at the end."""
    return next((spot for spot in range(len(row), 0, -1) if row[spot - 1].strip()), 0)


def _has_row_names(header: Sequence[str], body: Sequence[Sequence[str]], separator: str) -> bool:
    """R leaves out the header cell above its row names."""
    if not (header and body and separator in " \t"):
        return False
    distinct = len({row[0] for row in body}) == len(body)
    return distinct and all(extent(row) == len(header) + 1 for row in body)


def records(text: str, separator: str, line: int, name: str) -> Iterator[tuple[int, list[str]]]:
    """Each record with the number of its first line, where the text starts on `line`."""
    lines = io.StringIO(text, newline="").readlines()
    if separator == " ":
        lines = [each.replace("\t", " ").strip() + "\n" for each in lines]
    reader = csv.reader([*lines, ""], delimiter=separator, skipinitialspace=True)
    start = 0
    try:
        for row in reader:
            if reader.line_num > start + 1:  # A lost quote would swallow rows without a word.
                span = lines[start : reader.line_num]
                list(csv.reader(span, delimiter=separator, skipinitialspace=True, strict=True))
            if start < len(lines):
                yield line + start, row
            start = reader.line_num
    except csv.Error:
        raise InputError(
            f"A quote on line {line + start} of {name} is never closed, or its cell is too long. "
            "Close it or remove it."
        ) from None


def _separator(lines: Sequence[str], expect: Sequence[str]) -> str:
    """The separator that cuts the top lines most evenly; among near ties, into the most numbers.

    `csv.Sniffer` is not used because titles, notes and decimal commas mislead it.
    """
    if declared := re.fullmatch(r'"?sep=(.)"?\W*', lines[0], re.IGNORECASE):
        return declared[1]
    if loosely(lines[0].strip().strip('"')) in map(loosely, expect):
        return NO_SEPARATOR
    lines = [line.strip("\r\n") + "\n" for line in lines if line.strip() and line[:2] != "# "]
    tables = {separator: _even_rows(lines, separator) for separator in "\t;|,"}
    if 2 * max(map(len, tables.values())) <= len(lines):
        spaced = _even_rows([" ".join(line.split()) for line in lines], " ")
        if 2 * len(spaced) > len(lines) and _share_of_numbers(spaced):
            return " "
    most = max(map(len, tables.values()))
    finalists = [mark for mark, rows in tables.items() if rows and len(rows) >= 0.6 * most]
    if len(finalists) < 2:
        return finalists[0] if finalists else NO_SEPARATOR
    return max(finalists, key=lambda mark: (_share_of_numbers(tables[mark]), len(tables[mark])))


def _even_rows(lines: Sequence[str], separator: str) -> list[list[str]]:
    """The rows that have the commonest number of cells above one."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = [row for row in islice(reader, TOP_ROWS) if len(row) > 1]
    widths = Counter(map(len, rows))
    usual = max(widths, key=widths.__getitem__, default=0)
    return [row for row in rows if len(row) == usual]


def _share_of_numbers(rows: Sequence[Sequence[str]]) -> float:
    cells = [cell.strip() for row in rows[-10:] for cell in row if cell.strip()]
    return sum(any_number(cell) is not None for cell in cells) / max(len(cells), 1)


def _decimal(rows: Sequence[Sequence[str]], separator: str) -> str | None:
    """The file's decimal mark, or None if "1.234" or "1,234" could be read two ways."""
    cells = [cell for row in rows for cell in row]
    commas = [cell for cell in cells if "," in cell and any_number(cell)]
    if separator == ",":
        return None if "," in marks_shown(commas) else "."
    if separator != ";" and not commas:
        return "."
    marks = set(marks_shown(cells))
    return marks.pop() if len(marks) == 1 else None
