"""The products of each cluster's rows, in only those columns that the cluster has entries in.

With a column for each of a thousand firms, a firm's own matrix is then small.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from slopes.compute.arrays import Floats, Indices, on_host, order_of
from slopes.rows.block import Block
from slopes.rows.matrix import Mixed
from slopes.rows.source import merge


@dataclass(frozen=True)
class LocalProducts:
    """Those of some clusters that have the same number of columns."""

    clusters: Indices
    columns: Indices
    """A row for each cluster. The 1 is column 0, and the inputs follow."""
    products: Floats


@dataclass(frozen=True)
class ClusterProducts:
    """Σ weight u uᵀ over each cluster's rows u = (1, x − anchor). Sparse columns have no anchor."""

    filled: Indices
    """The columns that every row has: the 1 and the dense ones."""
    dense: Floats
    """Among those, for each cluster."""
    sparse: Any
    """Row `cluster × columns + j` holds those of the sparse column j with all the columns."""

    @classmethod
    def of(cls, block: Block, clusters: Indices, count: int, anchor: Floats) -> ClusterProducts:
        X = block.X
        dense, at = (X.dense, X.at) if isinstance(X, Mixed) else (X, np.arange(X.shape[1]))
        U = np.column_stack([np.ones(len(block)), on_host(dense.minus(anchor[at]))])
        weights = np.ones(len(block)) if block.weights is None else on_host(block.weights)
        filled, sparse = np.append(0, at + 1), None
        if isinstance(X, Mixed):
            sparse = _sparse_products(X, U, filled, weights, clusters, count)
        if block.weights is not None:
            U *= np.sqrt(weights, dtype=np.float64)[:, None]
        return cls(filled, _dense_products(U, clusters, count), sparse)

    def __add__(self, other: ClusterProducts) -> ClusterProducts:
        return replace(
            self, dense=self.dense + other.dense, sparse=merge(self.sparse, other.sparse)
        )

    def by_size(self) -> Iterator[LocalProducts]:
        count, filled = self.dense.shape[:2]
        if self.sparse is None:
            yield LocalProducts(np.arange(count), np.tile(self.filled, (count, 1)), self.dense)
            return
        width, entries = self.sparse.shape[1], self.sparse.tocoo()
        touched = np.unique(entries.row)
        sizes = np.bincount(touched // width, minlength=count)
        starts, owner = np.cumsum(sizes) - sizes, entries.row // width
        # A cluster's own columns follow the filled ones.
        place = np.full(width, -1)
        place[self.filled] = np.arange(filled)
        i = filled + np.searchsorted(touched, entries.row) - starts[owner]
        j = filled + np.searchsorted(touched, owner * width + entries.col) - starts[owner]
        j = np.where(place[entries.col] < 0, j, place[entries.col])
        size_of_entry = sizes[owner]
        for size in np.unique(sizes):
            members, own = np.flatnonzero(sizes == size), np.flatnonzero(size_of_entry == size)
            products = np.zeros((len(members), filled + size, filled + size))
            products[:, :filled, :filled] = self.dense[members]
            k = np.searchsorted(members, owner[own])
            products[k, i[own], j[own]] = products[k, j[own], i[own]] = entries.data[own]
            sparse_columns = touched[starts[members, None] + np.arange(size)] % width
            columns = np.hstack([np.tile(self.filled, (len(members), 1)), sparse_columns])
            yield LocalProducts(members, columns, products)


def _dense_products(U: Floats, clusters: Indices, count: int) -> Floats:
    U = U.take(order_of(clusters), axis=0)
    products = np.zeros((count, U.shape[1], U.shape[1]))
    ends = np.cumsum(np.bincount(clusters, minlength=count)).tolist()
    for k, (start, stop) in enumerate(pairwise([0, *ends])):
        if start < stop:
            np.dot(U[start:stop].T, U[start:stop], out=products[k])
    return products


def _sparse_products(
    X: Mixed, U: Floats, filled: Indices, weights: Floats, clusters: Indices, count: int
) -> Any:
    from scipy.sparse import csr_array

    own, (rows, width) = X.sparse, (X.shape[0], X.shape[1] + 1)
    columns, per_row = own.indices + 1, np.diff(own.indptr)
    starts = np.arange(rows + 1) * len(filled)
    whole = csr_array((U.ravel(), np.tile(filled, rows), starts), shape=(rows, width))
    whole += csr_array((own.data, columns, own.indptr), shape=(rows, width))
    entries = own.data * weights.repeat(per_row), clusters.repeat(per_row) * width + columns
    return csr_array((*entries, own.indptr), shape=(rows, count * width)).T.tocsr() @ whole
