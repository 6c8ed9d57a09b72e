"""The distinct times of some rows, and the stretches that they can be cut into."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from slopes.compute.arrays import Floats, Indices
from slopes.rows.block import Block, Rows
from slopes.rows.keys import TimeColumn, are_even
from slopes.rows.source import scatter

MOST_TIMES = 2**13
"""Past so many, neighbouring times are taken together, so that memory does not grow with them."""


@dataclass(frozen=True)
class Timeline:
    """It does not depend on the order of the rows, nor on how they were cut into blocks."""

    column: TimeColumn
    times: Floats
    """In order. If there are too many, a `share` of them, chosen by their values alone."""
    counts: Indices
    """How many rows have each."""
    most: int
    share: float = 1.0

    @classmethod
    def of(cls, rows: Rows, column: TimeColumn, most: int = MOST_TIMES) -> Timeline:
        return rows.reduce(partial(cls._of_block, column, most))

    @classmethod
    def _of_block(cls, column: TimeColumn, most: int, block: Block) -> Timeline:
        times, counts = np.unique(block.keys[column.key] + 0.0, return_counts=True)  # No −0.
        return cls(column, times, counts, most)._thinned()

    def __add__(self, other: Timeline) -> Timeline:
        times, places = np.unique(np.append(self.times, other.times), return_inverse=True)
        counts = np.bincount(places, np.append(self.counts, other.counts)).astype(np.intp)
        share = min(self.share, other.share)
        return Timeline(self.column, times, counts, self.most, share)._thinned()

    def _thinned(self) -> Timeline:
        share = self.share
        if share == 1 and len(self) <= self.most:
            return self
        bits = self.times.view(np.int64)
        lot = scatter(bits ^ (bits >> 32))
        while np.count_nonzero(kept := lot < share) > self.most:
            share /= 2
        return Timeline(self.column, self.times[kept], self.counts[kept], self.most, share)

    def __len__(self) -> int:
        return len(self.times)

    def is_even(self, count: int) -> bool:
        """Whether the times of these `count` rows are evenly spaced."""
        step, span = np.diff(self.times).min(initial=np.inf), np.ptp(self.times)
        return bool(are_even(step, self.counts.sum() - len(self), span, count))

    @property
    def repeats(self) -> bool:
        """Whether a time has more rows than one, as a rule."""
        return bool(self.counts.sum() > 1.5 * len(self))

    def places(self, block: Block) -> Indices:
        """Each row's place among the times."""
        times: Floats = block.keys[self.column.key]
        return np.searchsorted(self.times[1:], times, side="right")

    def stretches(self, count: int, block: Block) -> Indices:
        """Each row's place among `count` stretches, which hold equal numbers of times."""
        return self.places(block) * count // len(self)
