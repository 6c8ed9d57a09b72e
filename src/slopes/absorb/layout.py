"""Where each effect's levels lie in one long vector, and the way between levels and rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

import numpy as np

from slopes.compute.arrays import Array, Floats, Indices
from slopes.compute.policy import use_kernels
from slopes.moments.keyed import KeyedSums, compact, least_slice, sums_by_place
from slopes.rows.block import Block, Rows
from slopes.rows.keys import FixedEffect
from slopes.rows.matrix import Dense
from slopes.rows.source import grain_for

_TEMPORARIES = 2
"""A pass makes about so many more numbers of each row."""


@dataclass(frozen=True)
class LevelLayout:
    effects: tuple[FixedEffect, ...]
    """The largest comes first."""
    grain: int
    """The rows in a slice."""

    @classmethod
    def of(cls, effects: Sequence[FixedEffect], rows: Rows, sample: Rows) -> LevelLayout:
        own = min(grain_for(rows.width + 2 * len(effects) + _TEMPORARIES), rows.grain)
        least = least_slice(sample.cut(own), {effect.key: effect.count for effect in effects})
        return cls(tuple(sorted(effects, key=lambda effect: -effect.count)), max(own, least))

    @property
    def size(self) -> int:
        return sum(effect.count for effect in self.effects)

    @property
    def slices(self) -> list[slice]:
        starts = accumulate((effect.count for effect in self.effects), initial=0)
        return [slice(*ends) for ends in pairwise(starts)]

    def codes(self, block: Block) -> Iterator[tuple[Indices, slice]]:
        """For each effect, each row's level; and where those levels lie."""
        return zip((block.keys[effect.key] for effect in self.effects), self.slices, strict=True)

    def spread(self, values: Array, block: Block) -> Array:
        """Each row's sum of the values of its levels."""
        first, *others = (values[own].take(codes) for codes, own in self.codes(block))
        return sum(others, first)

    def take_out(self, values: Floats, block: Block, columns: Floats) -> None:
        """Subtract those sums from each row of `columns`. `values` has a row for each level."""
        for codes, own in self.codes(block):
            if use_kernels(block.compiled):
                from slopes.absorb.kernels.levels import subtract

                subtract(values[own], codes, columns)
            else:
                columns -= values[own].take(codes, axis=0).T

    def sums(self, block: Block, columns: Floats) -> tuple[KeyedSums, ...]:
        """For each effect, by level: the weight, and the weighted sum of each row of `columns`."""
        found, X, zero = [], Dense(columns.T), np.zeros(len(columns))
        for codes, own in self.codes(block):
            levels, places = compact(codes, own.stop - own.start)
            sums = sums_by_place(X, zero, block.weights, places, len(levels), block.compiled)
            found.append(KeyedSums(((levels, sums),)))
        return tuple(found)

    def total(self, parts: Sequence[KeyedSums]) -> Floats:
        """Those sums once they are merged, with a row for each level."""
        each = [part.total() for part in parts]
        sums = np.zeros((self.size, each[0][1].shape[1]))
        for (levels, own), where in zip(each, self.slices, strict=True):
            sums[where][slice(None) if len(levels) == len(sums[where]) else levels] = own
        return sums
