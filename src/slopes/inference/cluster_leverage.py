"""What leaving out each cluster does to a fit, from the products of the cluster's own rows.

In whitened variables a cluster's rows have the products M, and those of all the rows are I. Without
it the fit moves by −(I + N) s, where s is the sum of its scores and N = (I − M)⁻¹ M. Where M has
an eigenvalue of 1 the other clusters say nothing: that direction is lost, and N leaves it out.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from slopes.compute.arrays import Floats, Indices
from slopes.moments.local import ClusterProducts, LocalProducts
from slopes.moments.whiten import factor
from slopes.rows.block import Block, Rows
from slopes.rows.keys import Clusters

LOST = 1e-7
"""A direction is lost with a cluster that holds all but this share of what is known of it."""


def odds_of(shares: Floats) -> Floats:
    """N's eigenvalues, from M's."""
    return np.where(shares < 1 - LOST, shares, 0).clip(0) / np.maximum(1 - shares, LOST)


@dataclass(frozen=True)
class ClusterLeverages:
    """Those of some clusters, in the eigenvectors of each one's M."""

    clusters: Indices
    columns: Indices
    """For each, the columns that its rows have entries in."""
    axes: Floats
    """For each, its eigenvectors are root[columns]ᵀ times the columns of this."""
    shares: Floats
    """The eigenvalues."""

    @classmethod
    def of(cls, local: LocalProducts, inverse: Floats, numbers: Indices) -> ClusterLeverages:
        """`inverse` is root rootᵀ."""
        own = inverse[local.columns[:, :, None], local.columns[:, None, :]]
        orthonormal = factor(own).root
        half = own @ orthonormal
        shares, turn = np.linalg.eigh(half.mT @ local.products @ half)
        return cls(numbers[local.clusters], local.columns, orthonormal @ turn, shares)

    def coordinates(self, vectors: Floats) -> Floats:
        """Along each cluster's eigenvectors, of each column of root × whitened vectors."""
        return self.axes.mT @ vectors[self.columns]

    def spread(self, coordinates: Floats, width: int) -> Floats:
        """A row for each cluster, whose product with the root is the vector at its coordinates."""
        rows = np.zeros((*coordinates.shape[:-1], width))
        owners = np.arange(len(self.clusters))[:, None]
        rows[..., owners, self.columns] = np.matvec(self.axes, coordinates)
        return rows

    def summed(self, eigenvalues: Floats, width: int) -> Floats:
        """P, such that rootᵀ P root sums the clusters' matrices that have these eigenvalues."""
        cells = self.columns[:, :, None] * width + self.columns[:, None, :]
        own = (self.axes * eigenvalues[:, None, :]) @ self.axes.mT
        sums: Any = np.bincount(cells.ravel(), own.ravel(), width * width)
        return sums.reshape(width, width)

    def lost(self, width: int) -> Floats:
        """A row for each direction that is lost, to be multiplied by the root."""
        owners, which = np.nonzero(self.shares >= 1 - LOST)
        rows = np.zeros((len(owners), width))
        np.put_along_axis(rows, self.columns[owners], self.axes[owners, :, which], axis=1)
        return rows


def leverages_of(
    rows: Rows, way: Clusters, chosen: Indices, anchor: Floats, root: Floats
) -> tuple[list[ClusterLeverages], Floats]:
    """Those of the `chosen` clusters, from one pass; and the root that they go with."""
    places = np.full(way.count, -1)
    places[chosen] = np.arange(len(chosen))
    rows = rows.cut(max(rows.grain, 16 * len(chosen)))
    products = rows.reduce(partial(_products, way.key, places, len(chosen), anchor))
    assert products is not None
    unanchored = np.append(0, anchor)
    unanchored[products.filled] = 0
    root = np.vstack([root[0] - unanchored @ root, root[1:]])
    inverse = root @ root.T
    return [ClusterLeverages.of(local, inverse, chosen) for local in products.by_size()], root


def _products(
    key: str, places: Indices, count: int, anchor: Floats, block: Block
) -> ClusterProducts | None:
    if count < len(places):
        block = block.where(places.take(block.keys[key]) >= 0)
    if not len(block):
        return None
    return ClusterProducts.of(block, places[block.keys[key]], count, anchor)
