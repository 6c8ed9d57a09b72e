"""Leaving out the rows that their own levels fit perfectly, which say nothing of any slope."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from slopes.absorb.layout import LevelLayout
from slopes.compute.arrays import Floats
from slopes.errors import InputError, counted
from slopes.losses.protocol import Family
from slopes.moments.keyed import KeyedSums
from slopes.rows.block import Block, Rows, settled_if_small
from slopes.solvers.separation import side_of

SINGLETONS = "were alone in their level"
UNVARYING = "were in a level whose target never varies"
SEPARATED = "were fitted perfectly"


@dataclass(frozen=True)
class Kept:
    rows: Rows
    count: int
    dropped: Counter[str]

    def where(self, keeps: Callable[[Block], NDArray[np.bool_]], reason: str) -> Kept:
        rows = self.rows.map(lambda block: block.where(keeps(block)))
        count = rows.reduce(len) or 0
        dropped = self.dropped + Counter({reason: self.count - count})
        if count < 2:
            reasons = ", ".join(f"{counted(rows, 'row')} {why}" for why, rows in dropped.items())
            raise InputError(f"The fixed effects leave no rows to fit: {reasons}.")
        return Kept(settled_if_small(rows, count, numbers=rows.width + 4), count, dropped)


def pruned(kept: Kept, layout: LevelLayout, family: Family | None, singletons: bool) -> Kept:
    """Dropping a row may leave another alone in its level, so this goes on until none is."""
    while family or singletons:
        sums = layout.total(kept.rows.reduce(partial(_tallies, layout, family)))
        counts = sums[:, 0]
        if singletons and (counts == 1).any():
            gone, reason = counts == 1, SINGLETONS
        elif family and (on_limit := (abs(sums[:, 1]) == counts) & (counts > 0)).any():
            gone, reason = on_limit, UNVARYING
        else:
            break
        kept = kept.where(partial(_avoids, layout, gone), reason)
    return kept


def _tallies(layout: LevelLayout, family: Family | None, block: Block) -> tuple[KeyedSums, ...]:
    """By level: the rows, and those on the target's upper limit less those on its lower."""
    sides: Floats = side_of(family, block)[None] if family else np.empty((0, len(block)))
    return layout.sums(replace(block, weights=None), sides)


def _avoids(layout: LevelLayout, gone: NDArray[np.bool_], block: Block) -> NDArray[np.bool_]:
    return layout.spread(gone, block) == 0
