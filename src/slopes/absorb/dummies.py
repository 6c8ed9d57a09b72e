"""A small panel's effects written out as columns, which give its leverages and rank exactly."""

from __future__ import annotations

import numpy as np

from slopes.absorb.layout import LevelLayout
from slopes.compute.arrays import Floats
from slopes.moments.keyed import summing
from slopes.rows.block import Block

_MOST_CELLS, _MOST_COLUMNS = 2**21, 600
_REDUNDANT = 1e-10


def width_of(layout: LevelLayout, without: int | None) -> int:
    """How many dummies all the effects make, but for that of one number."""
    return layout.size - (0 if without is None else layout.effects[without].count)


def can_write_out(layout: LevelLayout, count: int, without: int | None) -> bool:
    width = width_of(layout, without)
    return width <= _MOST_COLUMNS and count * width <= _MOST_CELLS


def dummies_of(layout: LevelLayout, block: Block, without: int | None) -> Floats:
    """A basis for what those add to that one, orthonormal under the block's weights."""
    weights, parts = block.weighted(np.ones(len(block))), [np.empty((len(block), 0))]
    codes = [own for own, _ in layout.codes(block)]
    parts += [np.eye(e.count)[codes[k]] for k, e in enumerate(layout.effects) if k != without]
    dummies = np.hstack(parts)
    dummies /= np.sqrt(np.maximum(weights @ dummies, 1e-300))
    if without is not None:
        own, totals = codes[without], np.bincount(codes[without], weights)
        dummies -= (summing(own, len(totals), weights / totals[own]) @ dummies)[own]
    squares, axes = np.linalg.eigh(dummies.T @ (dummies * weights[:, None]))
    return dummies @ (axes[:, squares > _REDUNDANT] / np.sqrt(squares[squares > _REDUNDANT]))
