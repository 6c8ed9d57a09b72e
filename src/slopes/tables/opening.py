"""From what the caller passed to a table, by way of the right format."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial

from slopes.checks import check_choice
from slopes.columns import Convention
from slopes.dates import ORDERS, any_days
from slopes.errors import InputError, quoted
from slopes.tables.chunks import chunks
from slopes.tables.frames import Frame
from slopes.tables.numerals import any_number, plain_number
from slopes.tables.options import ReadOptions
from slopes.tables.raw import RawTable, check_width
from slopes.tables.storage import File, expand, rereadable
from slopes.tables.table import Shard, Table

_CONTROLS = bytes([*range(1, 9), *range(14, 26)])


def open_table(
    data: object,
    *,
    missing: Sequence[str] = (),
    sheet: str | int | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    encoding: str | None = None,
    expect: Sequence[str] = (),
    conventions: Mapping[str, Convention] | None = None,
    predicting: bool = False,
) -> Table:
    """Open a path, a glob, "-" for standard input, a data frame, or a dict of columns.

    `missing` adds markers of a missing cell. `sheet` is a name, or a number from 1. `decimal`
    ("." or ",") and `dates` ("dmy", "mdy" or "ymd") settle cells that can be read two ways, and
    `encoding` is that of a text file. `expect` lists columns that will be asked for, which helps
    to find the header and the sheet. `conventions` are those of a model's own table, by column.
    When `predicting`, each row is owed an answer, so one that could be data is not skipped.
    """
    check_choice("--decimal", decimal, (None, ".", ","))
    check_choice("--dates", dates, (None, *ORDERS))
    _check_encoding(encoding)
    given = [missing] if isinstance(missing, str | int | float) else missing
    markers = frozenset(str(marker).strip() for marker in given)
    numbers = (plain_number(marker, decimal or ".") or any_number(marker) for marker in markers)
    values = tuple(float(number) for number in numbers if number)
    days = tuple(day for day in map(any_days, markers) if day is not None)
    carried = conventions or {}
    options = ReadOptions(
        markers, values, days, sheet, decimal, dates, encoding, tuple(expect), carried, predicting
    )
    if not isinstance(data, str | os.PathLike):
        return Table([Shard(partial(Frame, data))], options, in_memory=True, resources=ExitStack())
    with ExitStack() as on_failure:
        resources = on_failure.enter_context(ExitStack())
        files = [rereadable(path, resources) for path in expand(data)]
        shards = [
            Shard(
                partial(_open_within_limit, file, options),
                str(file.path) if files[1:] else "",
                file.size + 1,
            )
            for file in files
        ]
        table = Table(shards, options, in_memory=False, resources=resources)
        on_failure.pop_all()
    return table


def _check_encoding(encoding: str | None) -> None:
    try:
        "a".encode("utf-8" if encoding is None else encoding)
    except (LookupError, TypeError, ValueError):
        raise InputError(
            f"There is no encoding {quoted(encoding)}. Some are utf-8, utf-16, cp1252 and cp1250."
        ) from None


def _open_within_limit(file: File, options: ReadOptions) -> RawTable:
    raw_table = _open(file, options)
    check_width(len(raw_table.names), file.name)
    return raw_table


def _open(file: File, options: ReadOptions) -> RawTable:
    """The format is told from the content, which pipes have too and which cannot be misnamed."""
    with file.reading():
        with file.open() as stream:
            signature = stream.read(4)
        if signature in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
            from slopes.tables.excel import Excel

            return Excel(file, options)
        if options.sheet is not None:
            raise InputError(f"{file.name} is not an Excel workbook, so --sheet does not apply.")
        if signature == b"PAR1":
            from slopes.tables.parquet import Parquet

            return Parquet(file)
        return _open_text(file, options)


def _open_text(file: File, options: ReadOptions) -> RawTable:
    from slopes.tables.delimited import Delimited
    from slopes.tables.jsonlines import JsonLines, is_json

    with closing(chunks(file, options.encoding, quotes=True)) as pieces:
        first = next(pieces)
    if not first.data.strip():
        raise InputError(f"There is no data in {file.name}: it is empty.")
    if _is_binary(first.data[:1000]):
        raise InputError(
            f"{file.name} is not CSV, Excel, JSON Lines or Parquet. "
            "If it is text, name its encoding, as in --encoding utf-16-le."
        )
    return (
        JsonLines(file, first, options) if is_json(first.data) else Delimited(file, first, options)
    )


def _is_binary(data: bytes) -> bool:
    """Text has hardly any control characters, though its cells may be padded with NULs."""
    controls = len(data) - len(data.translate(None, _CONTROLS))
    line = data.partition(b"\n")[0]
    return controls > len(data) / 50 + 1 or line.count(0) > len(line) / 3
