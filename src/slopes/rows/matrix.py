"""The inputs of some rows: a dense array, or dense columns among sparse ones.

An `anchor` is a point near the rows, subtracted before any product so that a large offset, such as
a timestamp's, costs no digits. It is zero in each column that needs none.

An `offset` is a further input whose coefficient is 1. It is no column, and is in no product.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from slopes.columns import Selection
from slopes.compute.arrays import Array, Floats, Indices, beside, namespace, on_host, pick, widened


@dataclass(frozen=True)
class Dense:
    """Rows by columns, of any numeric type, in any array library."""

    values: Array
    offset: Array | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.values.shape

    @property
    def numbers(self) -> int:
        return self.shape[0] * self.shape[1]

    def __getitem__(self, rows: Selection) -> Dense:
        offset = None if self.offset is None else pick(self.offset, rows)
        return Dense(pick(self.values, rows), offset)

    def with_offset(self, offset: Array | None) -> Dense:
        return Dense(self.values, offset)

    def select(self, columns: Indices) -> Dense:
        if isinstance(self.values, np.ndarray) and not self.values.flags.c_contiguous:
            return Dense(self.values[:, columns], self.offset)
        values = namespace(self.values).take(self.values, beside(columns, self.values), axis=1)
        return Dense(values, self.offset)

    def scaled(self, factors: Floats) -> Dense:
        """Each column times its factor."""
        return Dense(widened(self.values) * beside(factors, self.values), self.offset)

    def minus(self, anchor: Floats | None = None) -> Array:
        """X − anchor, as a float64 array that must not be written to."""
        if anchor is None or not np.count_nonzero(anchor):
            return widened(self.values)
        return widened(self.values) - beside(anchor, self.values)

    def times(self, w: Floats, anchor: Floats) -> Array:
        """(X − anchor) w"""
        X = self.minus(anchor)
        if X.shape[1] == 1 and w.ndim == 1:  # A matrix product is slow on a single column.
            return X[:, 0] * float(w[0])
        return X @ beside(w, X)

    def transposed_times(self, r: Array, anchor: Floats) -> Floats:
        """(X − anchor)ᵀ r"""
        X = self.minus(anchor)
        # Unlike @, `dot` lets other threads run however small its result. But it copies a view.
        quick = isinstance(X, np.ndarray) and X.flags.forc
        return np.dot(X.T, r) if quick else on_host(X.T @ r)


@dataclass(frozen=True)
class Mixed:
    """A SciPy CSR matrix of full width, whose empty columns `at` are held in `dense` instead."""

    sparse: Any
    dense: Dense
    at: Indices

    @classmethod
    def of(cls, matrix: Any, at: Indices) -> Mixed:
        """Split a CSR matrix."""
        if not len(at):
            return cls(matrix, Dense(np.empty((matrix.shape[0], 0))), at)
        rest = matrix.copy()
        rest.data[np.isin(rest.indices, at)] = 0
        rest.eliminate_zeros()
        return cls(rest, Dense(matrix[:, at].toarray()), at)

    @property
    def shape(self) -> tuple[int, int]:
        return self.sparse.shape

    @property
    def numbers(self) -> int:
        """How many are stored."""
        return self.sparse.nnz + self.dense.numbers

    @property
    def offset(self) -> Array | None:
        return self.dense.offset

    def with_offset(self, offset: Array | None) -> Mixed:
        return Mixed(self.sparse, self.dense.with_offset(offset), self.at)

    def __getitem__(self, rows: Selection) -> Mixed:
        if not isinstance(rows, slice) or rows.step not in (None, 1):
            return Mixed(self.sparse[rows], self.dense[rows], self.at)
        # SciPy would copy the entries, both to slice them and to make a matrix of them.
        (start, stop, _), whole = rows.indices(self.shape[0]), self.sparse
        part, starts = type(whole)((stop - start, self.shape[1])), whole.indptr[start : stop + 1]
        entries = slice(starts[0], starts[-1])
        part.data = whole.data[entries]
        part.indices = whole.indices[entries]
        part.indptr = starts - starts[0]
        return Mixed(part, self.dense[rows], self.at)

    def select(self, columns: Indices) -> Mixed:
        at = np.flatnonzero(np.isin(columns, self.at))
        dense = self.dense.select(np.searchsorted(self.at, columns[at]))
        return Mixed(self.sparse[:, columns], dense, at)

    def scaled(self, factors: Floats) -> Mixed:
        sparse = self.sparse
        entries = sparse.data * factors[sparse.indices], sparse.indices, sparse.indptr
        dense = self.dense.scaled(factors[self.at])
        return Mixed(type(sparse)(entries, shape=sparse.shape), dense, self.at)

    def minus(self, anchor: Floats | None = None) -> Floats:
        values = self.sparse.toarray()
        values[:, self.at] = self.dense.values
        return Dense(values).minus(anchor)

    def times(self, w: Floats, anchor: Floats) -> Floats:
        product = self.sparse @ w
        if len(self.at):
            product += self.dense.times(w[self.at], anchor[self.at])
        if anchor.any():
            product -= np.delete(anchor, self.at) @ np.delete(w, self.at, 0)
        return product

    def transposed_times(self, r: Floats, anchor: Floats) -> Floats:
        product = self.transposed @ r
        if anchor.any():
            product -= anchor * r.sum()
        if len(self.at):
            product[self.at] = self.dense.transposed_times(r, anchor[self.at])
        return product

    @cached_property
    def transposed(self) -> Any:
        """It shares the entries. SciPy takes as long to make it as to multiply a small one."""
        return self.sparse.T


Matrix: TypeAlias = Dense | Mixed


def stack(matrices: Sequence[Matrix]) -> Matrix:
    """Matrices of one kind, one below the other, on the host."""
    mixed = [matrix for matrix in matrices if isinstance(matrix, Mixed)]
    offsets = [on_host(matrix.offset) for matrix in matrices if matrix.offset is not None]
    offset = np.concatenate(offsets) if offsets else None
    if not mixed:
        return Dense(np.concatenate([on_host(matrix.minus()) for matrix in matrices]), offset)
    from scipy.sparse import vstack

    dense = Dense(np.concatenate([matrix.dense.values for matrix in mixed]), offset)
    return Mixed(vstack([matrix.sparse for matrix in mixed], format="csr"), dense, mixed[0].at)


def written_out(X: Matrix, columns: Indices, anchor: Floats) -> Array:
    """Some of the columns, less their anchor. Picking none of the sparse ones is far quicker."""
    if isinstance(X, Mixed) and set(columns.tolist()).issubset(X.at.tolist()):
        return X.dense.select(X.at.searchsorted(columns)).minus(anchor)
    return X.select(columns).minus(anchor)
