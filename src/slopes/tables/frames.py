"""Data that is already in memory: data frames and dicts of columns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from slopes.columns import Place
from slopes.compute.arrays import library
from slopes.compute.forks import check_not_stranded, check_polars_usable
from slopes.errors import InputError, counted, printable, quoted
from slopes.tables.arrow import from_pyarrow, lenient_types
from slopes.tables.raw import RawBatch, RawTable


class Frame(RawTable):
    """One batch, whose columns are fetched only when they are used."""

    parses_text = False

    def __init__(self, data: Any) -> None:
        if isinstance(data, np.ndarray) and data.dtype.names:
            data = {name: data[name] for name in data.dtype.names}
        package = library(data)
        if package == "pandas" and data.ndim == 1:  # One row, as `frame.loc[label]` gives it.
            data = data.to_dict()
        if isinstance(data, Mapping):
            names, (columns, rows) = list(data), _dict_columns(data)
        elif package == "pandas":
            names, rows = data.columns.tolist(), len(data)
            unique = data.columns.is_unique
            columns = LazyColumns(
                lambda i: data[names[i]] if unique else data.iloc[:, i], len(names)
            )
        elif package == "pyarrow" and hasattr(data, "schema"):
            table = data.read_all() if hasattr(data, "read_all") else data
            names, rows = table.column_names, table.num_rows
            columns = LazyColumns(lambda i: from_pyarrow(table.column(i)), len(names))
        else:
            frame = _as_polars(data)
            names, rows = frame.columns, frame.height
            columns = LazyColumns(frame.to_series, len(names))
        self.names = tuple(map(str, names))
        self.head = RawBatch(columns, Place(range(rows)))


class LazyColumns(Mapping[int, Any]):
    """Columns by position, each fetched at its first use. So an unused one never matters."""

    def __init__(self, fetch: Callable[[int], Any], width: int) -> None:
        self._fetch, self._width = fetch, width
        self._kept: dict[int, Any] = {}

    def __getitem__(self, index: int) -> Any:
        if index not in self._kept:
            self._kept[index] = self._fetch(index)
        return self._kept[index]

    def __iter__(self) -> Iterator[int]:
        return iter(range(self._width))

    def __len__(self) -> int:
        return self._width


def _as_polars(data: Any) -> Any:
    if not hasattr(data, "__arrow_c_stream__") and library(data) not in ("polars", "pyarrow"):
        raise InputError(
            f"Cannot read a table from {quoted(type(data).__name__)}. Pass a path, a data frame, "
            'or a dict of columns such as {"x": [1, 2, 3]}.'
        )
    import polars as pl

    check_polars_usable()
    try:
        if isinstance(data, pl.DataFrame):
            return data
        with lenient_types:
            return data.collect() if isinstance(data, pl.LazyFrame) else pl.DataFrame(data)
    except (Exception, pl.exceptions.PanicException) as error:
        reason = printable(str(error).partition("\n")[0])
        raise InputError(f"Cannot read the data frame: {reason}") from None


def _dict_columns(data: Mapping[Any, Any]) -> tuple[Mapping[int, Any], int]:
    """The columns and their length. A scalar stands for every row."""
    columns = {name: _column(name, value) for name, value in data.items()}
    lengths = {len(column): name for name, column in columns.items() if column is not None}
    if len(lengths) > 1:
        sizes = [f"{quoted(name)} has {counted(rows, 'row')}" for rows, name in lengths.items()]
        raise InputError(f"Columns must be of one length, but {sizes[0]} and {sizes[1]}.")
    indexes = [each.index for each in columns.values() if library(each) == "pandas"]
    if any(not index.equals(indexes[0]) for index in indexes[1:]):
        raise InputError("The pandas series have different indexes. Join them in one data frame.")
    rows = next(iter(lengths), 1)
    filled = [[data[name]] * rows if each is None else each for name, each in columns.items()]

    def fetch(index: int) -> Any:
        column = filled[index]
        check_not_stranded(column)
        return from_pyarrow(column) if library(column) == "pyarrow" else column

    return LazyColumns(fetch, len(filled)), rows


def _column(name: object, value: Any) -> Any:
    """A list, a flat array or a series; None for a scalar."""
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        return None
    if isinstance(value, Mapping):  # Rows by their labels, as `DataFrame.to_dict` gives them.
        return list(value.values())
    package = library(value)
    if package == "pyarrow" or (
        package in ("pandas", "polars") and type(value).__name__ == "Series"
    ):
        return value
    return _flat(name, value) if hasattr(value, "__array__") else list(value)


def _flat(name: object, value: Any) -> Any:
    array = np.asanyarray(value)
    if array.ndim > 1 and array.size != len(array):
        raise InputError(f"{quoted(name)} has the shape {array.shape}, but must be one column.")
    return array.reshape(-1)
