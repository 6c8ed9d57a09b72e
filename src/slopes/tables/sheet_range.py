"""The limit on a sheet's range. Its reader takes memory for every cell in it, filled or not."""

from __future__ import annotations

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from typing import IO
from xml.etree import ElementTree

from slopes.errors import InputError, quoted

MOST_CELLS = 100_000_000
FREE_CELLS = 5_000_000
"""A range up to this size may be almost empty."""
LEAST_FILLED = 20
"""A larger one must have a value in one of every so many cells."""

_DIMENSION = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"')
_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>]*+(?<!/)>\s*<(?!/)')
_PIECE_BYTES = 1 << 20


def check_sheet_range(workbook: bytes, sheet: str, file: str) -> None:
    """Refuse a sheet of an .xlsx file whose range is too large. An .xls file cannot have one."""
    if not workbook.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        if (part := _part_of(archive, sheet)) is None:
            return
        with archive.open(part) as stream:
            # To save a pass, a large sheet is believed if it states a small range. A large range
            # proves nothing, as it includes cells that have only a format.
            is_large = archive.getinfo(part).file_size > _PIECE_BYTES
            stated = _DIMENSION.search(stream.read(4096))
            if is_large and stated and _column_number(stated[1]) * int(stated[2]) <= FREE_CELLS:
                return
            stream.seek(0)
            letters, row, filled = b"A", 1, 0
            for cells in _cells_with_values(stream):
                letters = max(letters, *{cell[0] for cell in cells}, key=_column_number)
                row, filled = max(row, int(cells[-1][1])), filled + len(cells)
    size = _column_number(letters) * row
    if size > min(max(FREE_CELLS, LEAST_FILLED * filled), MOST_CELLS):
        raise InputError(
            f"The sheet {quoted(sheet)} of {file} reaches to {letters.decode()}{row}, a range of "
            f"{size:,} cells of which {filled:,} are filled. The limit is {FREE_CELLS:,} cells, or "
            f"{MOST_CELLS:,} if one in {LEAST_FILLED} is filled. Delete any stray cells in row "
            f"{row} and column {letters.decode()}, or save the table as CSV."
        )


def _part_of(archive: zipfile.ZipFile, sheet: str) -> str | None:
    """The name of the sheet's XML file in the archive."""
    parts = set(archive.namelist())
    if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= parts:
        return None
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    own = [each for each in sheets if each.get("name") == sheet]
    ids = {value for each in own for key, value in each.items() if key.endswith("}id")}
    targets = (link.get("Target", "") for link in links if link.get("Id") in ids)
    paths = (posixpath.join("/xl", target).lstrip("/") for target in targets)
    return next((path for path in paths if path in parts), None)


def _cells_with_values(stream: IO[bytes]) -> Iterator[list[tuple[bytes, bytes]]]:
    """Their column letters and row numbers, some at a time."""
    rest = b""
    while piece := stream.read(_PIECE_BYTES):
        data = rest + piece
        if cells := _CELL.findall(data):
            yield cells
        # A cell that the piece's end cut through is found with the next piece.
        ending = data[-200:]
        rest = ending[max((match.end() for match in _CELL.finditer(ending)), default=0) :]


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
