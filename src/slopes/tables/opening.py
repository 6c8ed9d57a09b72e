"""From what the caller passed to a table, by way of the right format."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial

from slopes.errors import InputError, quoted
from slopes.tables.chunks import chunks
from slopes.tables.dates import any_days
from slopes.tables.frames import Frame
from slopes.tables.numerals import any_number, plain_number
from slopes.tables.source import Rules, Source
from slopes.tables.storage import File, expand, rereadable
from slopes.tables.table import Part, Table


def open_table(
    data: object,
    *,
    missing: Sequence[str] = (),
    sheet: str | int | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    encoding: str | None = None,
    expect: Sequence[str] = (),
) -> Table:
    """Open a path, a glob, "-" for standard input, a data frame, or a dict of columns.

    `missing` adds markers of a missing cell. `sheet` is a name, or a number from 1. `decimal`
    ("." or ",") and `dates` ("dmy" or "mdy") settle cells that can be read two ways. `expect` lists
    columns that will be asked for, which helps to find the header and the sheet.
    """
    _check_choice("decimal", decimal, (".", ","))
    _check_choice("dates", dates, ("dmy", "mdy"))
    given = [missing] if isinstance(missing, str | int | float) else missing
    markers = frozenset(str(marker).strip() for marker in given)
    numbers = (plain_number(marker, decimal or ".") or any_number(marker) for marker in markers)
    values = tuple(float(number) for number in numbers if number)
    days = tuple(day for day in map(any_days, markers) if day is not None)
    rules = Rules(markers, values, days, sheet, decimal, dates, encoding, tuple(expect))
    if not isinstance(data, str | os.PathLike):
        return Table([Part(partial(Frame, data))], rules, in_memory=True, resources=ExitStack())
    with ExitStack() as on_failure:
        resources = on_failure.enter_context(ExitStack())
        files = [rereadable(path, resources) for path in expand(data)]
        parts = [
            Part(partial(_open, file, rules), str(file.path) if files[1:] else "", file.size + 1)
            for file in files
        ]
        table = Table(parts, rules, in_memory=False, resources=resources)
        on_failure.pop_all()
    return table


def _check_choice(option: str, value: str | None, choices: tuple[str, str]) -> None:
    if value is not None and value not in choices:
        raise InputError(f'--{option} is "{choices[0]}" or "{choices[1]}", not {quoted(value)}.')


def _open(file: File, rules: Rules) -> Source:
    """The format is told from the content, which pipes have too and which cannot be misnamed."""
    with file.reading():
        with file.open() as stream:
            signature = stream.read(4)
        if signature in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            from slopes.tables.excel import Excel

            return Excel(file, rules)
        if rules.sheet is not None:
            raise InputError(f"{file.name} is not an Excel workbook, so --sheet does not apply.")
        if signature == b"PAR1":
            from slopes.tables.parquet import Parquet

            return Parquet(file)
        return _open_text(file, rules)


def _open_text(file: File, rules: Rules) -> Source:
    with closing(chunks(file, quotes=True)) as pieces:
        first = next(pieces)
    if not first.data.strip():
        raise InputError(f"There is no data in {file.name}: it is empty.")
    if re.match(rb'\s*(?:[#/`].*\s+)*+(?:\{\s*["}]|\[\s*[{\[])', first.data):
        from slopes.tables.jsonlines import JsonLines

        return JsonLines(file, first, rules)
    from slopes.tables.delimited import Delimited

    return Delimited(file, first, rules)
