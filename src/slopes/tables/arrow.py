"""Arrow's types, some of which Polars cannot hold."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from slopes.compute.forks import check_polars_usable
from slopes.compute.host import Shared, environment
from slopes.tables.cells import UnusableTypeError

_LENIENCY = {"POLARS_IGNORE_TIMEZONE_PARSE_ERROR": "1", "POLARS_IMPORT_INTERVAL_AS_STRUCT": "1"}


@contextmanager
def _lenient_types() -> Iterator[None]:
    import polars as pl

    try:
        with environment(_LENIENCY):
            pl.Config.reload_env_vars()
            yield
    finally:
        pl.Config.reload_env_vars()


lenient_types = Shared(_lenient_types)
"""Outside this, Polars rejects a whole table for one column of intervals, or of +05:30 times."""


def is_unnamed(zone: str | None) -> bool:
    """Whether it is a time zone such as +05:30, which Polars cannot work in."""
    if zone is None:
        return False
    try:
        ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError):
        return True
    return False


def from_pyarrow(column: Any) -> Any:
    """A PyArrow array as a Polars series, or as a list."""
    import polars as pl
    import pyarrow as pa

    check_polars_usable()
    if pa.types.is_timestamp(column.type) and is_unnamed(column.type.tz):
        column = column.cast(pa.timestamp(column.type.unit, "UTC"))
    if pa.types.is_decimal256(column.type) or pa.types.is_run_end_encoded(column.type):
        return column.to_pylist()
    if pa.types.is_nested(column.type):
        raise UnusableTypeError("nested values")
    if pa.types.is_interval(column.type):
        raise UnusableTypeError("intervals")
    if pa.types.is_dictionary(column.type) and column.type.ordered:
        whole = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        order = pl.Series(whole.dictionary).cast(pl.String).drop_nulls().unique(maintain_order=True)
        return pl.Series(whole.dictionary_decode()).cast(pl.String).cast(pl.Enum(order))
    return pl.Series(column)
