"""Lines of text as records, by Python's forgiving parser, and the ways that cells get shifted."""

from __future__ import annotations

import importlib.util
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import Any

from slopes.errors import InputError, quoted
from slopes.tables.numerals import any_number, plain_number
from slopes.tables.profile import Profile, Row


@cache
def _csv() -> Any:
    """A copy of the csv module's parser, whose limit on a cell can be lifted for us alone."""
    spec: Any = importlib.util.find_spec("_csv")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(2**31 - 1)
    return module


def split(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    """A `csv.reader`."""
    return _csv().reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def records(text: str, separator: str, line: int, name: str) -> Iterator[tuple[int, list[str]]]:
    """Each record with the number of its first line, where the text starts on `line`."""
    lines = io.StringIO(text, newline="").readlines()
    if separator == " ":
        lines = [each.replace("\t", " ").strip() + "\n" for each in lines]
    reader = split([*lines, ""], separator)
    start = 0
    try:
        for row in reader:
            if reader.line_num > start + 1:  # A lost quote would swallow rows without a word.
                list(split(lines[start : reader.line_num], separator, strict=True))
            if start < len(lines):
                yield line + start, row
            start = reader.line_num
    except _csv().Error:
        raise InputError(
            f"A quote on line {line + start} of {name} is never closed. Close it or remove it."
        ) from None


def check_quotes(
    row: Row, separator: str, profile: Profile, line: int, name: str, *, padded: bool
) -> None:
    """Refuse a record whose quotes, such as ditto marks, have joined several rows into one."""
    # Prose has a space after its commas, which tells it from cells unless they are `padded` too.
    between = re.escape(separator) + ("+" if separator == " " else "" if padded else "(?! )")
    lines: list[list[str]] = [[]]
    is_cut = False
    for cell in row:
        first, *more = cell.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        if not more:
            lines[-1].append(cell)
        else:
            lines[-1] += re.split(between, first)
            lines += [re.split(between, each) for each in more]
            is_cut = is_cut or re.search(between, cell) is not None
    if is_cut and sum(_is_row(cells, profile) for cells in lines) > 1:
        raise InputError(
            f"A quote on line {line} of {name} is not closed until line {line + len(lines) - 1}, "
            "which would join those rows into one. If it is a ditto mark, write out the value. "
            "If it opens one cell, put that on one line. If neither, close it or remove it."
        )


def _is_row(cells: Row, profile: Profile) -> bool:
    if any(map(str.strip, cells[profile.width :])):
        return False
    found = profile.measurements(cells)
    if len(cells) < profile.width:  # One figure may be chance.
        return not found["word"] and found["value"] >= (1 if profile.has_label(cells) else 2)
    if not profile.measured:
        return profile.width > 1
    # A quote that stands for a number leaves a gap, so gaps alone are no evidence against.
    return found["value"] > found["word"] or (not found["word"] and any(map(str.strip, cells)))


def check_split(
    row: Sequence[str], separator: str, profile: Profile, line: int, name: str, *, any_cell: bool
) -> None:
    """Refuse a row that fits its columns no worse if two of its cells are one, as in 1,200.

    The row has a cell too many, which is either a spare separator or the result of that split.
    Without `any_cell`, only a number is suspected of being split.
    """
    width, counts = profile.width, profile.counts
    cells = [*row[: width + 1], *[""] * (width + 1 - len(row))]
    last = profile.content(cells[width - 1])
    if not cells[width].strip() and counts[-1][last] and not counts[-1]["gap"]:
        return

    def misfits(cell: str, spot: int) -> float:
        content = profile.content(cell)
        if counts[spot][content]:
            return 0
        return width + 2 if content == "word" and counts[spot]["value"] else 1

    in_place = [0, *accumulate(map(misfits, cells, range(width)))]
    moved = [0, *accumulate(map(misfits, cells[1:], range(width)))]
    as_it_stands = min(in_place[-1], width) + (1 if cells[width].strip() else 0)
    suspects = []
    for spot in range(width):
        joined = cells[spot] + separator + cells[spot + 1]
        if cells[spot] and cells[spot + 1] and (any_cell or any_number(joined.strip())):
            misfit = in_place[spot] + misfits(joined, spot) + moved[-1] - moved[spot + 1]
            if misfit <= as_it_stands:
                suspects.append((misfit, plain_number(joined, ".") is None, joined))
    if suspects:
        raise InputError(
            f"The row on line {line} of {name} has {width + 1:,} cells, but the table has "
            f"{width:,} columns. If {quoted(min(suspects)[2])} is one cell, put it in quotes. "
            "If not, remove the row's last separator, or name its last column."
        )
