"""How a text file separates its cells and marks its decimals."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from slopes.errors import InputError
from slopes.tables.layout import TOP_ROWS
from slopes.tables.numerals import any_number, marks_shown
from slopes.tables.source import loosely

NO_SEPARATOR = "\x1f"
"""Stands in for the separator of a file with one column."""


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


def find_separator(lines: Sequence[str], expect: Sequence[str]) -> str:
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


def find_decimal(rows: Sequence[Sequence[str]], separator: str) -> str | None:
    """The file's decimal mark, or None if "1.234" or "1,234" could be read two ways."""
    cells = [cell for row in rows for cell in row]
    commas = [cell for cell in cells if "," in cell and any_number(cell)]
    if separator == ",":
        return None if "," in marks_shown(commas) else "."
    if separator != ";" and not commas:
        return "."
    marks = set(marks_shown(cells))
    return marks.pop() if len(marks) == 1 else None
