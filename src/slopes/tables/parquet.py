"""Parquet files."""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from slopes.columns import Place
from slopes.errors import InputError, SlopesWarning, quoted
from slopes.tables.arrow import from_pyarrow, is_unnamed, lenient_types
from slopes.tables.cells import UnusableTypeError
from slopes.tables.frames import LazyColumns
from slopes.tables.raw import RawBatch, RawTable
from slopes.tables.storage import File

_HEAD_ROWS = 1000
_MOST_DIGITS = 38
"""Polars holds a decimal in 128 bits."""
_INTERVAL = pl.Struct({"months": pl.Int32, "days": pl.Int32, "nanoseconds": pl.Duration("ns")})


class Parquet(RawTable):
    """A batch is a row group, or part of a large one."""

    parses_text = False

    def __init__(self, file: File) -> None:
        self._file = file
        with lenient_types:
            self._scan = pl.scan_parquet(self._path_or_spool(), glob=False, hive_partitioning=False)
            self._rows = self._scan.select(pl.len()).collect().item()
            schema = self._scan.collect_schema()
            self.names, self._types = tuple(schema), schema.dtypes()
            readable = [index for index, kind in enumerate(self._types) if not _unreadable(kind)]
            # The type of floats says all that their first rows could.
            self._top = {index: pl.Series(dtype=pl.Float64) for index in readable}
            if telling := [index for index in readable if not self._types[index].is_float()]:
                top = self._selected(telling).head(_HEAD_ROWS).collect()
                self._top |= zip(telling, top.get_columns(), strict=True)
        rows = min(self._rows, _HEAD_ROWS)
        self.head = self._raw_batch(LazyColumns(self._top_of, len(self.names)), 0, rows)

    def raw_batches(self, wanted: Mapping[int, str | None]) -> Iterator[RawBatch]:
        readable = [index for index in wanted if index in self._top] or list(self._top)[:1]
        blank = [index for index in wanted if index not in self._top]
        for index in blank:
            message = f"{quoted(self.names[index])} holds {self._fault(index)}. It is left empty."
            warnings.warn(message, SlopesWarning, stacklevel=2)
        start = 0
        with self._file.reading(), lenient_types:
            for frame in self._selected(readable).collect_batches():
                columns = dict(zip(readable, frame.get_columns(), strict=True))
                columns |= {index: pl.repeat(None, frame.height, eager=True) for index in blank}
                yield self._raw_batch(columns, start, frame.height)
                start += frame.height
        if start != self._rows:  # A panic in Polars ends the batches with no error.
            raise InputError(f"Cannot read {self._file.name} beyond row {start:,}.")

    def typed_head(self, index: int) -> Any:
        """Polars forgets the order of pandas' ordered categories, so PyArrow reads those."""
        name = self.names[index]
        if self._types[index] != pl.Categorical or not self._is_ordered(name):
            return self.head.columns[index]
        try:
            import pyarrow.parquet
        except ImportError:
            raise InputError(
                f"{quoted(name)} holds ordered categories, and reading their order from Parquet "
                "needs PyArrow. Run: pip install pyarrow"
            ) from None
        with self._file.reading(), pyarrow.parquet.ParquetFile(self._path_or_spool()) as file:
            rows = next(file.iter_batches(_HEAD_ROWS, columns=[name]), None)
        return self.head.columns[index] if rows is None else from_pyarrow(rows.column(0))

    def _is_ordered(self, name: str) -> bool:
        with self._file.reading():
            described = json.loads(
                pl.read_parquet_metadata(self._path_or_spool()).get("pandas", "{}")
            )
            own = (each for each in described.get("columns", ()) if each["field_name"] == name)
            return any((each["metadata"] or {}).get("ordered") for each in own)

    def _path_or_spool(self) -> Any:
        if self._file.spool:
            self._file.spool.seek(0)  # Polars takes the file to start where it stands.
        return self._file.spool or self._file.path.absolute()

    def _selected(self, indices: list[int]) -> pl.LazyFrame:
        """The columns. Times in a zone that has no name, such as +05:30, are taken to UTC."""
        return self._scan.select(
            pl.nth(i).dt.convert_time_zone("UTC") if _unnamed_zone(self._types[i]) else pl.nth(i)
            for i in indices
        )

    def _top_of(self, index: int) -> pl.Series:
        if index not in self._top:
            raise UnusableTypeError(self._fault(index))
        return self._top[index]

    def _fault(self, index: int) -> str:
        return f"{_unreadable(self._types[index])}, which cannot be read"

    def _raw_batch(self, columns: Mapping[int, pl.Series], start: int, rows: int) -> RawBatch:
        end = start + rows
        return RawBatch(columns, Place(range(start + 1, end + 1)), end / self._rows if end else 1)


def _unreadable(kind: object) -> str | None:
    """What a column of this type holds, if Polars cannot read that."""
    if isinstance(kind, pl.Decimal) and kind.precision > _MOST_DIGITS:
        return f"decimals of over {_MOST_DIGITS} digits"
    if isinstance(kind, pl.List | pl.Array):
        return _unreadable(kind.inner)
    if not isinstance(kind, pl.Struct):
        return None
    if kind == _INTERVAL:
        return "intervals"
    return next(filter(None, (_unreadable(field.dtype) for field in kind.fields)), None)


def _unnamed_zone(kind: pl.DataType) -> bool:
    return isinstance(kind, pl.Datetime) and is_unnamed(kind.time_zone)
