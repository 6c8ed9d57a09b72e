"""Leverage: how far a row is from the others, in the metric of the fit."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slopes.compute.arrays import Array, Floats, beside, namespace
from slopes.compute.policy import use_kernels
from slopes.rows.matrix import Matrix, Mixed
from slopes.rows.source import grain_for


@dataclass(frozen=True)
class Basis:
    """`root` whitens the rows u = (1, x − anchor): rootᵀ (Σ weight u uᵀ) root = I.

    With no intercept its first column is zero.
    """

    anchor: Floats
    root: Floats

    def whitened(self, X: Matrix) -> Array:
        """The whitened inputs, one column for each row, without the intercept's part."""
        shifted = X.minus(self.anchor)
        Z = beside(self.root[1:, 1:].T, shifted) @ shifted.T
        Z += beside(self.root[0, 1:, None], shifted)
        return Z

    def leverage(self, X: Matrix, compiled: bool = False) -> Array:
        """‖rootᵀ u‖² for each row. Times the row's weight, it is the row's share of its own fit."""
        if isinstance(X, Mixed) and not np.delete(self.anchor, X.at).any():
            return self._by_index(X, compiled)
        return self.leverage_of_whitened(self.whitened(X))

    def leverage_of_whitened(self, Z: Array) -> Array:
        if isinstance(Z, np.ndarray):
            return np.einsum("ij,ij->j", Z, Z) + self.root[0, 0] ** 2
        return namespace(Z).sum(Z * Z, axis=0) + float(self.root[0, 0]) ** 2

    @cached_property
    def _inverse(self) -> Floats:
        return self.root @ self.root.T

    def _by_index(self, X: Mixed, compiled: bool) -> Floats:
        at, inverse, sparse = np.append(0, X.at + 1), self._inverse, X.sparse
        U = np.ones((len(at), X.shape[0]))
        U[1:] = X.dense.minus(self.anchor[X.at]).T
        leverage = np.einsum("ij,ij->j", inverse[np.ix_(at, at)] @ U, U)
        if use_kernels(compiled):
            from slopes.moments.kernels.sparse import add_quadratic

            add_quadratic(sparse, U, 2 * inverse[1:, at], inverse, leverage)
            return leverage
        leverage += np.einsum("ij,ji->i", sparse @ (2 * inverse[1:, at]), U)
        among = np.ascontiguousarray(inverse[1:, 1:])
        per_row = np.diff(sparse.indptr)
        if (per_row == per_row[0]).all() and per_row[0] <= 16:  # One entry for each category.
            columns, values = (a.reshape(len(per_row), -1).T for a in (sparse.indices, sparse.data))
            for i, j in zip(*np.triu_indices(per_row[0]), strict=True):
                leverage += (1 + (i != j)) * values[i] * values[j] * among[columns[i], columns[j]]
            return leverage
        for start in range(0, len(per_row), step := grain_for(len(among))):
            rows = sparse[start : start + step]
            leverage[start : start + step] += np.ravel(rows.multiply(rows @ among).sum(axis=1))
        return leverage
