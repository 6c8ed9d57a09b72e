"""Every group's least-squares fit, as inference sees them: one fit with a leading axis."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from slopes.compute.arrays import Floats, Indices
from slopes.inference.whitened import Influence
from slopes.moments.grouped import grouped_leverage, grouped_products
from slopes.moments.keyed import summing
from slopes.rows.block import Block


class Influences(dict[int, Influence]):
    """By group, for those that have a row of note."""

    def __add__(self, other: Influences) -> Influences:
        larger = {k: max(own, other.get(k, own)) for k, own in self.items()}
        return Influences(other | larger)


@dataclass(frozen=True)
class GroupedFit:
    """Each group's line is y = level + (x − anchor) · slopes."""

    anchor: Floats
    level: Floats
    slopes: Floats
    root: Floats
    """Upper triangular. It whitens (1, x − anchor), and the anchor is the mean or there is no 1."""
    notable_shift: Floats | None
    """A row that shifts its group's fit by less is not looked at. None looks at no row."""

    def read(self, block: Block) -> tuple[Block, Floats, Floats]:
        groups, root = block.group_codes, self.root[:, 1:, 1:]
        fitted, leverage = grouped_leverage(
            block.X.minus(), groups, self.anchor, self.slopes, root, block.compiled
        )
        fitted += self.level.take(groups)
        leverage += (self.root[:, 0, 0] ** 2).take(groups)
        return block, block.y - fitted, block.weighted(leverage)

    def total(self, block: Block, values: Floats | None) -> Floats | Indices:
        return np.bincount(block.group_codes, values, len(self.level))

    def totals(self, block: Block, factors: Floats, values: Floats) -> Floats:
        return summing(block.group_codes, len(self.level), factors) @ values

    def squares_along(self, block: Block, loadings: Floats) -> Iterator[Floats]:
        groups = block.group_codes
        U = block.X.minus() - self.anchor.take(groups, axis=0)
        for by_group in np.moveaxis(loadings, -1, 0):
            own = by_group.take(groups, axis=0)
            yield block.weighted((own[:, 0] + np.vecdot(U, own[:, 1:])) ** 2)[:, None]

    def most_influential(self, block: Block, shift: Floats) -> Influences:
        if self.notable_shift is None:
            return Influences()
        groups = block.group_codes
        rows = np.flatnonzero(shift > self.notable_shift.take(groups))
        rows = rows[np.argsort(shift[rows])]
        worst = dict(zip(groups[rows].tolist(), rows.tolist(), strict=True))
        return Influences(
            {k: Influence(float(shift[row]), block.place.describe(row)) for k, row in worst.items()}
        )

    def products(self, block: Block, weights: Floats) -> Floats:
        origin = np.column_stack([self.anchor, self.level])
        return grouped_products(
            block.X.minus(), block.y, weights, block.group_codes, origin, block.compiled
        )

    def whitened(self, products: Floats) -> Floats:
        order = np.arange(-1, self.slopes.shape[1])  # They were gathered as (x, y, 1).
        return self.root.mT @ products[:, order[:, None], order] @ self.root
