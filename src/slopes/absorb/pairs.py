"""The weight that each two levels share. With their own weights, it is all that a solve needs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from scipy.sparse import block_array, csr_array

from slopes.absorb.layout import LevelLayout
from slopes.compute.arrays import Floats, Indices
from slopes.compute.policy import use_kernels
from slopes.compute.threads import each_side_by_side
from slopes.rows.block import Block
from slopes.rows.source import merge

_MOST_WAITING = 2**21


@dataclass(frozen=True)
class Pairs:
    """Rows wait until they outnumber the pairs, so neither time nor memory grows out of step."""

    layout: LevelLayout
    compiled: bool
    waiting: tuple[tuple[Sequence[Indices], Floats | None], ...]
    """For some blocks, the codes in each effect and the weights."""
    summed: tuple[Any, ...] | None = None
    """A CSR matrix for each two effects, in the order of `combinations`."""

    @classmethod
    def of(cls, layout: LevelLayout, block: Block) -> Pairs:
        codes = [own for own, _ in layout.codes(block)]
        return cls(layout, block.compiled, ((codes, block.weights),) if len(codes) > 1 else ())

    def __add__(self, other: Pairs) -> Pairs:
        waiting, summed = self.waiting + other.waiting, merge(self.summed, other.summed)
        both = Pairs(self.layout, self.compiled or other.compiled, waiting, summed)
        held = max(_MOST_WAITING, *(matrix.nnz for matrix in summed or ()), self.layout.size)
        if len(waiting) < 3 or sum(len(codes[0]) for codes, _ in waiting) < held:
            return both
        return Pairs(self.layout, both.compiled, (), tuple(both.matrices().values()))

    def matrices(self) -> dict[tuple[int, int], Any]:
        """By the numbers of the two effects."""
        pairs, summed = list(combinations(range(len(self.layout.effects)), 2)), self.summed
        if self.waiting:
            parts, weighed = zip(*self.waiting, strict=True)
            by_effect = list(zip(*parts, strict=True))
            codes = each_side_by_side(
                partial(np.concatenate, dtype=np.int32), by_effect, self.compiled
            )
            work = partial(
                self._matrix, codes, None if weighed[0] is None else np.concatenate(weighed)
            )
            summed = merge(summed, tuple(each_side_by_side(work, pairs, self.compiled)))
        return dict(zip(pairs, summed or (), strict=True))

    def _matrix(self, codes: list[Indices], weights: Floats | None, pair: tuple[int, int]) -> Any:
        first, second = (codes[k] for k in pair)
        shape = tuple(self.layout.effects[k].count for k in pair)
        if 8 * shape[0] * shape[1] < len(first):
            cells = np.bincount(first * shape[1] + second, weights, shape[0] * shape[1])
            return csr_array(cells.reshape(shape).astype(np.float64))
        if use_kernels(self.compiled):
            from slopes.absorb.kernels.pairs import counting_order, pair_weights

            if (first[1:] < first[:-1]).any():
                order = counting_order(first, shape[0])
                first, second = first.take(order), second.take(order)
                weights = None if weights is None else weights.take(order)
            return csr_array(pair_weights(first, second, weights, shape), shape=shape)
        entries = np.ones(len(first)) if weights is None else weights
        return csr_array((entries, (first, second)), shape=shape)


def links_in(matrix: Any, compiled: bool) -> int:
    """What a second effect adds to the first's rank: its levels, less one for each component."""
    if use_kernels(compiled):
        from slopes.absorb.kernels.pairs import joins

        return joins(matrix.indices, matrix.indptr, matrix.shape[1])
    from scipy.sparse.csgraph import connected_components

    rows, columns = matrix.shape
    graph = block_array([[None, matrix], [csr_array((columns, rows)), None]], format="csr")
    labels = connected_components(graph, directed=False)[1][rows:]
    return columns - len(np.unique(labels))
