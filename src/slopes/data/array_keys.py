"""The clusters and the time of rows that are given as arrays."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slopes.compute.arrays import Array, Floats, Indices, fetched_whole, is_foreign, on_host
from slopes.compute.codes import factorised
from slopes.data.matrices import AnyDesign, column_names
from slopes.data.times import MOST_TRIED
from slopes.errors import InputError
from slopes.hessians.data import Data
from slopes.rows.block import Block, collect, only_block
from slopes.rows.keys import (
    FEWEST_TIMES,
    Clusters,
    Keys,
    TimeColumn,
    evenly_spaced,
    rows_to_show_spacing,
)
from slopes.rows.matrix import Matrix, Mixed
from slopes.rows.source import SAMPLE_ROWS


def given_keys(cluster: Any, time: Any, weights: Any, count: int) -> tuple[Keys, dict[str, Array]]:
    """What the caller gave for `count` rows, and each row's value of each key."""
    if cluster is None and time is None:
        return Keys(), {}
    counts = np.ones(count, dtype=np.bool_)
    if weights is not None and weights.shape == counts.shape:
        counts = on_host(weights) != 0
    keys = Keys()
    values: dict[str, Array] = {}
    for name, labels in _cluster_columns(cluster, count).items():
        codes, number = _numbered(_one_a_row(labels, "cluster", count), counts)
        clusters = Clusters(name, number)
        keys, values[clusters.key] = replace(keys, clusters=(*keys.clusters, clusters)), codes
    if time is not None:
        keys = replace(keys, time=TimeColumn("time"))
        values[keys.times[0].key] = _as_times(_one_a_row(time, "time", count))
    return keys, values


def _cluster_columns(cluster: Any, count: int) -> dict[str, Any]:
    """Labels come in one array, in a list of two arrays, or in two columns."""
    if cluster is None:
        return {}
    if column_names(cluster) is not None or getattr(cluster, "ndim", 1) == 2:
        columns = list(_on_host(cluster).T)
    elif isinstance(cluster, list | tuple) and len(cluster) <= 2 and all(map(np.ndim, cluster)):
        columns = list(cluster)
    else:
        columns = [cluster]
    if not 1 <= len(columns) <= 2:
        raise InputError(f"cluster must hold one or two labels for each of the {count:,} rows.")
    return dict(zip(("cluster", "second cluster"), columns, strict=False))


def _on_host(values: Any) -> NDArray[Any]:
    """A gap stays one: NumPy would ignore a mask, and would spell a NaN among text as "nan"."""
    if is_foreign(values):
        return fetched_whole(values)
    if np.ma.is_masked(values):
        return np.array(values.tolist(), dtype=object)
    array = np.asarray(values)
    is_listed_text = isinstance(values, list | tuple) and array.dtype.kind in "SU"
    return np.array(values, dtype=object) if is_listed_text else array


def _one_a_row(values: Any, name: str, count: int) -> NDArray[Any]:
    array = _on_host(values)
    if array.shape != (count,):
        raise InputError(f"X has {count} rows, but {name} has the shape {array.shape}.")
    return array


def _numbered(labels: NDArray[Any], counts: NDArray[np.bool_]) -> tuple[Indices, int]:
    """Each row's cluster as a number, and how many clusters have a row that `counts`."""
    if labels.dtype.kind in "OSU":  # Text is far slower to sort than to look up.
        cells = labels.tolist()
        places = {label: k for k, label in enumerate(dict.fromkeys(cells))}
        _check_none_missing(places)
        order, distinct = factorised(np.array(list(map(str, places))))
        codes = order[np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))]
    else:
        codes, distinct = factorised(labels)
        _check_none_missing(distinct[-1:].tolist())  # NaN sorts last.
    used = np.bincount(codes[counts], minlength=len(distinct)) > 0
    return (used.cumsum() - used)[codes], int(used.sum())


def _check_none_missing(labels: Iterable[Any]) -> None:
    # pandas' NA is neither equal to itself nor unequal.
    if any(label is None or (label != label) is not False for label in map(_plain, labels)):
        raise InputError("cluster must hold a label for each row, with none missing.")


def _plain(label: Any) -> Any:
    return label.item() if isinstance(label, np.generic) else label


def _as_times(values: NDArray[Any]) -> Floats:
    """Only their order matters. Whole numbers count from the first, so that none is rounded."""
    try:
        if values.dtype == object and not isinstance(values[0], int | float):
            values = np.array([getattr(each, "asm8", each) for each in values], "datetime64[us]")
        if values.dtype.kind in "mM":
            times = (values - values[0]) / np.timedelta64(1, "D")
        else:
            whole = values.dtype.kind in "iu"
            times = (values.astype(np.int64) - int(values[0]) if whole else values).astype(float)
    except (TypeError, ValueError):
        raise InputError("time must hold a number or a date for each row.") from None
    for row in np.flatnonzero(~np.isfinite(times))[:1]:
        raise InputError(f"time has no value at row {row}. Drop or fill such rows.")
    return times


def with_possible_times(data: Data, design: AnyDesign) -> tuple[Data, Keys]:
    """The columns of X that may be evenly spaced, and the data with those among its keys."""
    count = int(data.moments.count)
    if count < FEWEST_TIMES:
        return data, Keys()
    share = rows_to_show_spacing(count) / min(count, SAMPLE_ROWS)
    if block := only_block(data.sample):
        few = block.X[: ceil(share * len(block))]
    else:
        few = collect(data.sample.map(lambda block: block[: ceil(share * len(block))])).X
    columns, values = _filled_columns(few)
    even = columns[evenly_spaced(values.T, count)][:MOST_TRIED]
    if not len(even):
        return data, Keys()
    times = tuple(TimeColumn(design.names[j], guessed=True) for j in even)
    rows = data.rows.map(partial(_with_times, times, even))
    return replace(data, rows=rows), Keys(possible_times=times)


def _filled_columns(X: Matrix) -> tuple[Indices, Floats]:
    """A column that is mostly zeros repeats."""
    if isinstance(X, Mixed):
        return X.at, X.dense.minus()
    return np.arange(X.shape[1]), on_host(X.minus())


def _with_times(times: tuple[TimeColumn, ...], columns: Indices, block: Block) -> Block:
    values = on_host(block.X.select(columns).minus())
    for j, time in enumerate(times):
        block = block.with_key(time.key, values[:, j])
    return block
