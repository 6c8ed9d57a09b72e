"""Sums over the rows that share a key, such as a cluster or a time."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from slopes.compute.arrays import Floats, Indices, on_host
from slopes.compute.codes import distinct_of
from slopes.compute.policy import use_kernels
from slopes.rows.block import Block, Rows
from slopes.rows.matrix import Dense, Matrix

_FEW_PARTS, _FEW_SUMS = 64, 2**20
_MERGE = 4
"""Merging a key's sums costs as much as reading so many rows."""


@dataclass(frozen=True)
class KeyedSums:
    """A row of sums for each key that was met. A merge costs no more than the smaller side."""

    parts: tuple[tuple[Indices, Floats], ...]
    """Each has its keys in order, and their sums. A key may be in several."""

    def __add__(self, other: KeyedSums) -> KeyedSums:
        both = KeyedSums(self.parts + other.parts)
        first, *others = (sums.size for _, sums in both.parts)
        return both if sum(others) < first or _are_few(others) else KeyedSums((both.total(),))

    def total(self) -> tuple[Indices, Floats]:
        """The keys, in order, and the sums of each. Some that were not met may have zeros."""
        if len(self.parts) == 1:
            return self.parts[0]
        keys = _all_of([own for own, _ in self.parts])
        total = np.zeros((len(keys), self.parts[0][1].shape[1]))
        for own, sums in self.parts:
            first, last = keys.searchsorted(own[[0, -1]])
            unbroken = last - first < len(own)
            total[slice(first, last + 1) if unbroken else keys.searchsorted(own)] += sums
        return keys, total


def _are_few(sizes: list[int]) -> bool:
    """Whether parts of these sizes may as well wait."""
    return len(sizes) < _FEW_PARTS and sum(sizes) < _FEW_SUMS


def _all_of(lists: list[Indices]) -> Indices:
    low, high = min(own[0] for own in lists), max(own[-1] for own in lists)
    if high - low < 2 * sum(map(len, lists)):
        return np.arange(low, high + 1)
    return distinct_of(np.concatenate(lists))


def compact(keys: Indices, count: int) -> tuple[Indices, Indices]:
    """Of `count` possible keys, a list that is not much longer than the rows, and their places."""
    if 16 * count <= len(keys):
        return np.arange(count), keys
    low, high = keys.min(), keys.max()
    if high - low < 2 * len(keys):
        return np.arange(low, high + 1), keys - low if low else keys
    return np.unique(keys, return_inverse=True)


def summing(places: Indices, count: int, factors: Floats | None = None) -> Any:
    """The sparse matrix that adds each row, times its factor, into its place."""
    from scipy.sparse import csc_array

    factors = np.ones(len(places)) if factors is None else factors
    return csc_array((factors, places, np.arange(len(places) + 1)), shape=(count, len(places)))


def sums_by_place(
    X: Matrix, anchor: Floats, factors: Floats | None, places: Indices, count: int, compiled: bool
) -> Floats:
    """Σ factor (1, x − anchor) over the rows in each of `count` places."""
    if isinstance(X, Dense) and use_kernels(compiled):
        from slopes.moments.kernels.keyed import add_up

        return add_up(on_host(X.minus(anchor)), factors, places, count)
    members, totals = summing(places, count, factors), np.bincount(places, factors, count)
    if isinstance(X, Dense):
        return np.column_stack([totals, members @ on_host(X.minus(anchor))])
    sums = (members @ X.sparse).toarray() - np.outer(totals, anchor)
    sums[:, X.at] = members @ X.dense.minus(anchor[X.at])
    return np.column_stack([totals, sums])


def least_slice(sample: Rows, counts: Mapping[str, int]) -> int:
    """The rows that a slice needs, for reading them to cost more than merging their sums.

    Where the rows are in order of a key, as a `sample` shows, a slice has few of its `counts`.
    """
    many = {key: count for key, count in counts.items() if _MERGE * count > sample.grain}
    turns = sample.reduce(partial(_turns, list(many))) if many else None
    shuffled = (count for k, count in enumerate(many.values()) if turns is None or turns[k] > 0)
    return _MERGE * sum(shuffled)


def _turns(keys: list[str], block: Block) -> Floats:
    """More than 0 for a key that falls from over a tenth of the rows to the next."""
    return np.array([(np.diff(block.keys[key]) < 0).sum() - len(block) / 10 for key in keys])
