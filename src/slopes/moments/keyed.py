"""Sums over the rows that share a key, such as a cluster or a time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from slopes.compute.arrays import Floats, Indices, on_host
from slopes.rows.matrix import Dense, Matrix


@dataclass(frozen=True)
class KeyedSums:
    """A row of sums for each key that was met. A merge costs no more than the smaller side."""

    parts: tuple[tuple[Indices, Floats], ...]
    """Each has its keys in order, and their sums. A key may be in several."""

    def __add__(self, other: KeyedSums) -> KeyedSums:
        both = KeyedSums(self.parts + other.parts)
        first, *others = (len(keys) for keys, _ in both.parts)
        return both if sum(others) < first else KeyedSums((both.total(),))

    def total(self) -> tuple[Indices, Floats]:
        """The keys, in order, and the sums of each."""
        if len(self.parts) == 1:
            return self.parts[0]
        keys, places = np.unique(np.concatenate([k for k, _ in self.parts]), return_inverse=True)
        return keys, summing(places, len(keys)) @ np.concatenate([sums for _, sums in self.parts])


def compact(keys: Indices, count: int) -> tuple[Indices, Indices]:
    """Of `count` possible keys, a list that is not much longer than the rows, and their places."""
    if count <= 2 * len(keys):
        return np.arange(count), keys
    return np.unique(keys, return_inverse=True)


def summing(places: Indices, count: int, factors: Floats | None = None) -> Any:
    """The sparse matrix that adds each row, times its factor, into its place."""
    from scipy.sparse import csc_array

    factors = np.ones(len(places)) if factors is None else factors
    return csc_array((factors, places, np.arange(len(places) + 1)), shape=(count, len(places)))


def sums_by_place(
    X: Matrix, anchor: Floats, factors: Floats, places: Indices, count: int
) -> Floats:
    """Σ factor (1, x − anchor) over the rows in each of `count` places."""
    members, totals = summing(places, count, factors), np.bincount(places, factors, count)
    if isinstance(X, Dense):
        return np.column_stack([totals, members @ on_host(X.minus(anchor))])
    sums = (members @ X.sparse).toarray() - np.outer(totals, anchor)
    sums[:, X.at] = members @ X.dense.minus(anchor[X.at])
    return np.column_stack([totals, sums])
