"""Writing a table back as CSV, with new columns."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from slopes.columns import Batch, Field, Labels, Place
from slopes.compute.arrays import library
from slopes.errors import printable
from slopes.tables.names import unique_name
from slopes.tables.numerals import MARKERS, any_number
from slopes.tables.table import Table

if TYPE_CHECKING:
    import polars as pl

_CALENDAR_DAYS = 90_000_000
"""Polars can spell a date within about 260,000 years of 1970."""


def write_predictions(
    table: Table,
    fields: Sequence[Field],
    predict: Callable[[Batch], dict[str, NDArray[np.float64]]],
    out: BinaryIO,
) -> None:
    """Write the table's rows as UTF-8 CSV in its own dialect, each followed by its predictions."""
    import polars as pl

    raw_table, started = table.first, False
    for batch, raw_batch in table.read(fields, raw=True):
        added = predict(batch)
        if not started:
            _write_header(table, list(added), out)
            started = True
        new = [pl.Series(values, nan_to_null=True).cast(pl.String) for values in added.values()]
        if raw_table.separator and raw_table.decimal == ",":
            new = [column.str.replace(".", ",", literal=True) for column in new]
        old = [_harmless(_as_text(raw), out.isatty()) for raw in raw_batch.columns.values()]
        _write([*old, *new], raw_table.separator, out)
    if not started:
        _write_header(table, list(predict(_no_rows(fields))), out)


def _no_rows(fields: Sequence[Field]) -> Batch:
    labels = Labels(np.empty(0, np.int32), ())
    return Batch({f: labels if f.kind == "text" else np.empty(0) for f in fields}, Place(range(0)))


def _write_header(table: Table, added: list[str], out: BinaryIO) -> None:
    import polars as pl

    names = list(table.names)
    for name in added:
        names.append(unique_name(name, names))
    cells = pl.Series([None if name in table.first.unnamed else name for name in names])
    cells = _harmless(cells, out.isatty())
    _write([cells.slice(index, 1) for index in range(len(cells))], table.first.separator, out)


def _write(columns: list[pl.Series], separator: str | None, out: BinaryIO) -> None:
    import polars as pl

    frame = pl.DataFrame({str(index): column for index, column in enumerate(columns)})
    empty = '""' if separator == " " else ""  # Between spaces, an empty cell would vanish.
    # Python does the writing, so that a closed pipe or a full disk raises its usual error.
    for rows in frame.iter_slices(50_000):
        text = rows.write_csv(include_header=False, separator=separator or ",", null_value=empty)
        out.write(text.encode())


def _as_text(raw: Any) -> pl.Series:
    import polars as pl

    if library(raw) == "polars":
        if isinstance(raw.dtype, pl.BaseExtension):
            raw = raw.ext.storage()
        if raw.dtype in (pl.Date, pl.Datetime):
            return _dates_as_text(raw)
        if not raw.dtype.is_nested() and raw.dtype not in (pl.Object, pl.Binary, pl.Duration):
            return raw.cast(pl.String)
        raw = raw.to_list()
    elif library(raw) == "pandas":
        raw = raw.astype(object).where(raw.notna(), None)
    return pl.Series([_cell_text(item) for item in raw], dtype=pl.String)


def _dates_as_text(dates: pl.Series) -> pl.Series:
    """Databases write an endless date as the farthest one, which is in no calendar."""
    import polars as pl

    days = pl.first().cast(pl.Date, strict=False).to_physical()
    within = pl.when(days.abs() < _CALENDAR_DAYS).then(pl.first()).cast(pl.String)
    endless = pl.when(days > 0).then(pl.lit("infinity")).when(days < 0).then(pl.lit("-infinity"))
    return dates.to_frame().select(within.fill_null(endless)).to_series()


def _cell_text(item: object) -> str | None:
    if isinstance(item, bool | np.bool_):
        return str(item).lower()
    return None if item is None or (isinstance(item, float) and np.isnan(item)) else str(item)


def _harmless(text: pl.Series, terminal: bool) -> pl.Series:
    """Text that neither a spreadsheet nor a terminal will run. A leading ' marks a cell as text."""
    import polars as pl

    words = text.filter(text.cast(pl.Float64, strict=False).is_null())
    risky = words.filter(words.str.contains(r"^\s*[-+=@]")).unique().to_list()
    if formulas := [cell for cell in risky if not _is_value(cell.strip())]:
        text = text.replace(formulas, [f"'{cell}" for cell in formulas])
    if terminal and (odd := text.filter(text.str.contains(r"\p{C}")).unique().to_list()):
        text = text.replace(odd, [printable(cell) for cell in odd])
    return text


def _is_value(cell: str) -> bool:
    return cell.lower() in MARKERS or any_number(cell) is not None
