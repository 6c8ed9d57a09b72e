"""From the caller's arrays, of whatever library, to rows. They are neither copied nor changed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial
from itertools import accumulate
from typing import Any, ClassVar, TypeAlias

import numpy as np

from slopes.columns import Field, Place
from slopes.compute.arrays import (
    Array,
    Indices,
    adopt,
    beside,
    is_dask,
    is_foreign,
    is_sparse,
    library,
    on_host,
)
from slopes.compute.forks import check_not_stranded
from slopes.compute.policy import Reuse, worth_compiling
from slopes.data.row_spec import check_weights
from slopes.errors import InputError, listed
from slopes.formula.design import Conversion, Design, distinct
from slopes.formula.terms import Factor, Formula
from slopes.formula.tokens import backticked
from slopes.rows.block import Block, Rows, hold
from slopes.rows.matrix import Dense, Matrix, Mixed
from slopes.rows.source import Source, grain_for

Origins = dict[int, int]

_FEW_ENTRIES = 2**16
"""Counting so few takes less time than picking a sample of the rows."""


@dataclass(frozen=True)
class ArrayDesign:
    """The columns of a model fitted to arrays. It answers the same questions as a formula's."""

    width: int
    intercept: bool
    columns: tuple[str, ...] | None
    """Those of the frame, if X was one."""
    origins: Origins
    """What is subtracted, exactly, from each column of integers that float64 would round."""
    target: str = "y"
    labels: tuple[str | float, str | float | None] | None = None
    """Of a target that has two besides 0 and 1: the one that counts as 1, and the other."""

    effects: ClassVar[None] = None

    @cached_property
    def names(self) -> tuple[str, ...]:
        if self.columns:
            return distinct(list(self.columns))
        return tuple([f"x{j + 1}" for j in range(self.width)])

    @property
    def dense(self) -> Indices:
        return np.arange(self.width)

    def made_from(self, column: int) -> frozenset[str]:
        return frozenset([self.names[column]])

    @property
    def conversion(self) -> Conversion:
        shifts = {j + 1: Fraction(-origin) for j, origin in self.origins.items()}
        return {0: {0: Fraction(1)} | shifts} if shifts else {}

    @cached_property
    def as_formula(self) -> Design:
        """The same design for a table whose columns have these names."""
        sources = list(map(backticked, self.names))
        fields = (
            Field(name, "number", self.origins.get(j, 0)) for j, name in enumerate(self.names)
        )
        terms = tuple((Factor(source),) for source in sources)
        formula = Formula("", backticked(self.target), terms, self.intercept, tuple(fields))
        centres = {sources[j]: (0.0, 1.0) for j in self.origins}
        return Design(formula, {}, dict.fromkeys(sources, (-1e308, 1e308)), centres)

    def aligned(self, X: Any) -> Any:
        """New inputs with their columns in the model's order."""
        check_not_stranded(X)
        X = _as_frame(X)
        given = column_names(X)
        if self.columns and given and given != self.columns:
            places = {name: j for j, name in enumerate(given)}
            counts = Counter(given) | Counter(self.columns)
            if repeated := [name for name in dict.fromkeys(self.columns) if counts[name] > 1]:
                raise InputError(
                    f"More than one column is called {listed(repeated)}, so they cannot be matched "
                    "by name. Give the columns in the order that the model was fitted to."
                )
            if lacking := [name for name in self.columns if name not in places]:
                raise InputError(f"X lacks {listed(lacking)}, which the model was fitted to.")
            labels = list(X.columns)
            X = X[[labels[places[name]] for name in self.columns]]
        X = as_inputs(X)
        if X.shape[1] != self.width:
            raise InputError(f"X has {X.shape[1]} columns, but the model has {self.width}.")
        return X


AnyDesign: TypeAlias = Design | ArrayDesign


def estimate_name(design: AnyDesign, place: int) -> str:
    """Among the estimates the intercept has place 0, whether or not the design has one."""
    return design.names[place - 1] if place else "Intercept"


def column_names(X: Any) -> tuple[str, ...] | None:
    if type(X) is np.ndarray:
        return None
    if library(X) == "polars" and hasattr(X, "collect_schema"):
        return tuple(X.collect_schema())
    if library(X) == "pyarrow":
        return tuple(X.column_names) if hasattr(X, "column_names") else None
    if (library(X) == "pandas" or is_dask(X)) and hasattr(X, "columns"):
        return tuple(map(str, X.columns))
    return None


def _as_frame(X: Any) -> Any:
    """An Arrow table or a lazy frame as a Polars frame. Anything else as it is."""
    if library(X) == "polars" and hasattr(X, "collect"):
        return X.collect()
    if library(X) == "pyarrow" and column_names(X) is not None:
        import polars as pl

        return pl.DataFrame(X)
    return X


def as_inputs(X: Any) -> Any:
    """X with two axes: a frame, a sparse matrix, or an array of real numbers."""
    check_not_stranded(X)
    if is_sparse(X):
        return X.tocsr()
    if column_names(X) is not None and not is_dask(X):
        return _as_frame(X)
    X = as_array(X, "X")
    if X.ndim not in (1, 2):
        raise InputError(f"X must be rows by columns, but it has {X.ndim} axes.")
    return X if X.ndim == 2 else X[:, None]


def as_array(values: Any, name: str) -> Array:
    if type(values) is np.ndarray and values.dtype.kind in "fiu":
        return values
    if is_dask(values):
        return _as_dask_array(values, name)
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    try:
        if is_foreign(values) and is_foreign(values := adopt(values)):
            return values
        array = np.asarray(values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"its type is {array.dtype}")
        array = array.view(np.uint8) if array.dtype == np.bool_ else array
        return array if array.dtype.kind in "fiu" else array.astype(np.float64)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} must hold real numbers: {error}. For text, dates or gaps, use slopes.fit."
        ) from None


def as_target(y: Any) -> Any:
    y = as_array(y, "y")
    if y.ndim != 1 and y.shape[1:] != (1,):
        raise InputError(f"y must hold one value for each row, but its shape is {tuple(y.shape)}.")
    return y if y.ndim == 1 else y[:, 0]


def _as_dask_array(values: Any, name: str) -> Array:
    """An array, frame or series as an array whose chunks are of known sizes."""
    for kind in values.dtypes if values.ndim == 2 and column_names(values) else [values.dtype]:
        if kind.kind not in "fiub":
            raise InputError(
                f"{name} must hold real numbers: its type is {kind}. For text, dates or gaps, use "
                "slopes.fit."
            )
    if hasattr(values, "to_dask_array"):
        return values.astype(np.float64).to_dask_array(lengths=True)
    return values.copy().compute_chunk_sizes() if np.isnan(values.shape).any() else values


def origins_of(X: Any) -> Origins:
    """The first value of each column of integers past 2⁵³."""
    if isinstance(X, np.ndarray):
        first = X[0].tolist() if X.dtype.kind in "iu" and len(X) else []
    elif column_names(X) is not None and len(X):
        first = X.row(0) if library(X) == "polars" else next(X.itertuples(index=False, name=None))
    else:
        return {}
    return {j: int(x) for j, x in enumerate(first) if isinstance(x, int) and abs(x) > 2**53}


def as_matrix(X: Any, origins: Origins) -> Matrix:
    if is_sparse(X):
        from scipy.sparse import csr_array

        matrix = csr_array(X, dtype=np.float64)
        # A column that is mostly filled is no larger dense, and there it can be centred exactly.
        some = matrix[:: matrix.shape[0] // 1000 + 1] if matrix.nnz > _FEW_ENTRIES else matrix
        filled = np.bincount(some.indices, minlength=matrix.shape[1]) > some.shape[0] / 2
        return Mixed.of(matrix, np.flatnonzero(filled))
    values = as_array(X, "X")
    if origins:
        values = np.array(on_host(values))
        for j, origin in origins.items():
            column = np.asarray(X.iloc[:, j] if library(X) == "pandas" else X[:, j])
            values[:, j] = (
                column.astype(np.int64) - origin if column.dtype.kind in "iu" else column - origin
            )
    return Dense(values)


def check_paired(*inputs: Any) -> None:
    """Refuse pandas or Dask frames and series whose rows are labelled differently."""
    given = (item for item in inputs if item is not None and type(item) is not np.ndarray)
    labelled = (item for item in given if library(item) == "pandas" or is_dask(item))
    indexes = [item.index for item in labelled if hasattr(item, "index")]
    if any(_differ(indexes[0], index) for index in indexes[1:]):
        raise InputError(
            "The indexes of X, y and the weights differ, so their rows may not belong together. "
            "Align them, as in y.loc[X.index], or pass .to_numpy() to pair them by position."
        )


def _differ(*indexes: Any) -> bool:
    """Whether two indexes of one length differ. Other lengths have a message of their own."""
    if not any(map(is_dask, indexes)):
        return len(indexes[0]) == len(indexes[1]) and not indexes[0].equals(indexes[1])
    a, b = (i.to_dask_array(lengths=True) if is_dask(i) else i.to_numpy() for i in indexes)
    return a.shape == b.shape and bool((a != b).any())


def rows_from(
    X: Any, y: Array, weights: Any, origins: Origins, keys: Mapping[str, Array] | None = None
) -> Rows:
    """`X` comes from `as_inputs` and `y` from `as_array`."""
    weights = None if weights is None else as_array(weights, "weights")
    for name, values in ("y", y), ("weights", weights):
        if values is not None and values.shape[: 1 if name == "y" else None] != X.shape[:1]:
            raise InputError(f"X has {X.shape[0]} rows, but {name} has the shape {values.shape}.")
    if library(X) == "dask":
        return _partitioned(X, y, weights, keys or {})
    y, weights = (values.compute() if is_dask(values) else values for values in (y, weights))
    block = _block(origins, 0, X.shape[0], (X, y, weights), keys or {})
    rows = hold(block)
    if isinstance(block.X, Mixed):  # A slice's size goes by its entries, not by its width.
        cells = block.X.numbers
        grain = len(block) // (1 if cells < 2**18 else 2 * (cells // 2**23 + 1)) + 1
        rows = rows.cut(grain)
    return (
        rows if weights is None or on_host(block.weights).all() else rows.map(_without_weightless)
    )


def _block(
    origins: Origins, first: int, total: int, arrays: Sequence[Any], keys: Mapping[str, Array]
) -> Block:
    X, y, weights = arrays
    matrix, numbers = as_matrix(X, origins), range(first, first + X.shape[0])
    like = matrix.values if isinstance(matrix, Dense) and is_foreign(matrix.values) else None
    y, weights = _moved(y, like), _moved(weights, like)
    block = Block(
        matrix,
        y,
        weights,
        numbers,
        Place(numbers),
        keys,
        worth_compiling(total * (matrix.numbers / max(X.shape[0], 1) + 1), Reuse.ARRAYS),
    )
    if weights is not None:
        check_weights(host := on_host(weights), block.place)
        if not host.all():  # Folds and samples must be those of the rows that count.
            return replace(block, positions=first + np.cumsum(host > 0) - 1)
    return block


def _moved(values: Array | None, like: Array | None) -> Array | None:
    """The values beside another library's array or, with none, on the host."""
    if values is None:
        return None
    if like is not None:
        return beside(values, like)
    return on_host(values) if is_foreign(values) else values


def _without_weightless(block: Block) -> Block:
    return block.where(block.weights > 0) if block.weights is not None else block


def _partitioned(X: Any, y: Any, weights: Any, keys: Mapping[str, Array]) -> Rows:
    import dask
    import dask.array

    from slopes.data.partitioned import Partitioned, current_client

    sizes = X.chunks[0]
    pieces = [
        [None] * len(sizes)
        if array is None
        else dask.array.asarray(array).rechunk((sizes, -1)[: array.ndim]).to_delayed().ravel()
        for array in (X, y, weights, *keys.values())
    ]
    partitions = [dask.delayed(tuple)(list(arrays)) for arrays in zip(*pieces, strict=True)]
    firsts = [0, *accumulate(sizes[:-1])]
    openers = [partial(_opened, first, X.shape[0], list(keys)) for first in firsts]
    store = Partitioned(partitions, openers, X.shape[0], current_client())
    rows: Rows = Source(store, X.shape[1], 4 * grain_for(X.shape[1]))
    return rows if weights is None else rows.map(_without_weightless)


def _opened(first: int, total: int, keys: list[str], arrays: tuple[Any, ...]) -> list[Block]:
    return [_block({}, first, total, arrays[:3], dict(zip(keys, arrays[3:], strict=True)))]
