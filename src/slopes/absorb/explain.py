"""What the effects explain of each input and of the target, from passes over the rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slopes.absorb.graph import TOLERANCE, LevelGraph
from slopes.absorb.layout import LevelLayout
from slopes.absorb.pairs import Pairs
from slopes.compute.arrays import Floats
from slopes.moments.gather import moments_of
from slopes.moments.moments import Moments
from slopes.rows.block import Block, Rows
from slopes.rows.matrix import Dense

_ROUNDING = 1e-13
"""A column is absorbed if what is left of it is under this share of its values."""
_CANCELLED, _MOST_ROUNDS = 1e-6, 6
"""Where less of a sum of squares is left, the rounding of the rest is taken out in another pass."""

Reader = Callable[[Block], tuple[Block, float]]
"""It gives a block with the target and the weights that are to be used, and its cost."""


@dataclass(frozen=True)
class Explained:
    values: Floats
    """A row for each level, and a column for each input and then the target."""
    products: Floats
    """Of what is left of those columns."""
    fall: float
    """By how much the target's sum of squares has fallen."""
    absorbed: NDArray[np.bool_]
    """Which have nothing left."""
    graph: LevelGraph
    certified: bool
    cost: float
    least: float
    """The least share that the last pass left of a column or, if it was the first, of any mix."""


@dataclass(frozen=True)
class Columns:
    """Some rows' inputs and target, each about an anchor."""

    rows: Rows
    layout: LevelLayout
    anchor: Floats

    def left(self, block: Block, values: Floats | None) -> Floats:
        """What these values of the levels leave of each column, in a row of its own."""
        columns = np.empty((len(self.anchor), len(block)))
        np.subtract(block.X.minus().T, self.anchor[:-1, None], out=columns[:-1])
        np.subtract(block.net_y, self.anchor[-1], out=columns[-1])
        if values is not None:
            self.layout.take_out(values, block, columns)
        return columns

    def explained(
        self, read: Reader, start: Floats | None = None, tolerance: float = TOLERANCE
    ) -> Explained:
        """It goes on from the values at the `start`, if there are any."""
        found = self._round(read, start, None, tolerance)
        for _ in range(_MOST_ROUNDS):
            if found.least > max(_CANCELLED, 10 * tolerance) or not found.certified:
                break
            more = self._round(read, found.values, found.graph, tolerance := TOLERANCE)
            found = replace(more, fall=found.fall + more.fall)
        return found

    def _round(
        self, read: Reader, start: Floats | None, graph: LevelGraph | None, tolerance: float
    ) -> Explained:
        work = partial(self._gather, read, start, graph is None)
        cost, moments, parts, pairs = self.rows.reduce(work)
        sums, products = self.layout.total(parts), moments.about(np.zeros(1))
        if graph is None:
            assert pairs is not None
            graph = LevelGraph(self.layout, sums[:, 0].copy(), pairs.matrices(), pairs.compiled)
        squares, sums = products.diagonal().copy(), sums[:, 1:]
        if not np.isfinite(cost + squares.sum()):
            return Explained(sums, products, 0, squares == 0, graph, False, np.inf, 0)
        lengths = np.sqrt(np.where(squares > 0, squares, 1))
        more, certified = graph.solve(sums / lengths, tolerance)
        more *= lengths
        values, fall = more if start is None else start + more, sums.T @ more
        products -= fall
        absorbed = self._absorbed(products.diagonal() + 1e-12 * squares, values, graph)
        shares = (products / np.outer(lengths, lengths))[np.ix_(~absorbed, ~absorbed)]
        least = (np.linalg.eigvalsh(shares) if start is None else shares.diagonal()).min(initial=1)
        return Explained(values, products, fall[-1, -1], absorbed, graph, certified, cost, least)

    def _absorbed(self, left: Floats, values: Floats, graph: LevelGraph) -> NDArray[np.bool_]:
        weight = graph.weights[self.layout.slices[0]].sum()
        squares = weight * self.anchor**2 + graph.weights @ values**2
        return left <= _ROUNDING**2 * squares

    def _gather(
        self, read: Reader, values: Floats | None, with_pairs: bool, given: Block
    ) -> tuple[float, Moments, Any, Pairs | None]:
        block, cost = read(given)
        columns = self.left(block, values)
        left = Block(
            Dense(columns[:-1].T),
            columns[-1],
            block.weights,
            block.positions,
            block.place,
            compiled=block.compiled,
        )
        pairs = Pairs.of(self.layout, block) if with_pairs else None
        return cost, moments_of(left), self.layout.sums(block, columns), pairs
