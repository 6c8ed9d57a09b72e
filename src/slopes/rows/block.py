"""A block of numeric rows, which is all that a solver ever sees of the data."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import TypeAlias

import numpy as np

from slopes.columns import Numbering, Place, Selection, renumber, spelt_out
from slopes.compute.arrays import (
    Array,
    Floats,
    Indices,
    beside,
    on_host,
    pick,
    total_of,
    widened,
)
from slopes.rows.keys import GROUP
from slopes.rows.matrix import Dense, Matrix, stack
from slopes.rows.source import SLICE_CELLS, Held, Source, grain_for

_SETTLED_CELLS = 2**26


@dataclass(frozen=True)
class Block:
    X: Matrix
    y: Array
    """One value a row. Only the moments pass also takes several."""
    weights: Array | None
    positions: Numbering
    place: Place
    keys: Mapping[str, Array] = field(default_factory=dict)
    """Each row's group, clusters and time, where it has them. They stay on the host."""
    compiled: bool = False
    """Whether the whole job is large enough to repay loading the compiled kernels."""

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: Selection) -> Block:
        return Block(
            self.X[rows],
            pick(self.y, rows),
            None if self.weights is None else pick(self.weights, rows),
            renumber(self.positions, rows),
            self.place[rows],
            {key: values[rows] for key, values in self.keys.items()},
            self.compiled,
        )

    @property
    def group_codes(self) -> Indices:
        """For a pass that is only ever run on rows that have groups."""
        return self.keys[GROUP]

    @property
    def net_y(self) -> Array:
        """The target less any offset, which is what least squares fits."""
        return self.y if self.X.offset is None else self.y - self.X.offset

    def with_y(self, y: Array) -> Block:
        """The same inputs with another target, such as a residual, to which no offset applies."""
        return replace(self, X=self.X.with_offset(None), y=y)

    # These two are far quicker than `replace`.
    def with_X(self, X: Matrix) -> Block:
        return Block(X, self.y, self.weights, self.positions, self.place, self.keys, self.compiled)

    def with_weights(self, weights: Array | None) -> Block:
        return Block(self.X, self.y, weights, self.positions, self.place, self.keys, self.compiled)

    def with_key(self, key: str, values: Array) -> Block:
        return replace(self, keys={**self.keys, key: values})

    def where(self, mask: Array) -> Block:
        """The rows at which `mask` is true."""
        return self[np.flatnonzero(mask if isinstance(mask, np.ndarray) else on_host(mask))]

    def weighted(self, values: Array) -> Array:
        """`values`, each times its row's weight."""
        return values if self.weights is None else values * widened(self.weights)

    def total(self, values: Array) -> float:
        """The weighted sum of `values`."""
        return total_of(self.weighted(values))


Rows: TypeAlias = Source[Block]


def select(rows: Rows, columns: Indices) -> Rows:
    """The same rows with only some of the input columns."""
    return rows.map(lambda block: replace(block, X=block.X.select(columns)), len(columns))


def with_target(rows: Rows, number: int) -> Rows:
    """The same rows with only one of their several targets."""
    return rows.map(lambda block: replace(block, y=block.y[:, number]))


def rebase(rows: Rows, centre: Floats, basis: Floats) -> Rows:
    """The same rows with the inputs (X − centre) basis."""

    def step(block: Block) -> Block:
        centred = block.X.minus(centre)
        return replace(block, X=Dense(centred @ beside(basis, centred), block.X.offset))

    return rows.densely_cut().map(step, basis.shape[1])


def only_block(rows: Rows) -> Block | None:
    """The block that the rows are, if they are just one and it is in memory."""
    if rows.steps or not isinstance(rows.store, Held) or len(rows.store.parts) != 1:
        return None
    (block,) = rows.store.parts
    assert isinstance(block, Block)
    return block


def collect(rows: Rows) -> Block:
    """All the rows as one block on the host: for samples and other small sources."""
    return _joined([only] if (only := only_block(rows)) else rows.reduce(lambda block: [block]))


def compacted(rows: Rows) -> Rows:
    """A few rows on the host, with their steps done, in one block for each file."""
    by_file = groupby(rows.reduce(lambda block: [block]) or [], key=lambda block: block.place.file)
    return replace(rows, store=Held([_joined(list(own)) for _, own in by_file]), steps=())


def _joined(blocks: list[Block]) -> Block:
    first = blocks[0]
    if len(blocks) == 1 and isinstance(first.y, np.ndarray):
        return first

    file = first.place.file if all(b.place.file == first.place.file for b in blocks) else ""

    def joined(part: Callable[[Block], Array]) -> Array:
        return np.concatenate([part(block) for block in blocks])

    return Block(
        stack([block.X for block in blocks]),
        joined(lambda block: on_host(block.y)),
        None if first.weights is None else joined(lambda block: on_host(block.weights)),
        joined(lambda block: spelt_out(block.positions)),
        Place(joined(lambda block: spelt_out(block.place.numbers)), first.place.unit, file),
        {key: np.concatenate([block.keys[key] for block in blocks]) for key in first.keys},
        first.compiled,
    )


def settled(rows: Rows, grain: int | None = None) -> Rows:
    """The same rows with their steps done once and for all, if they are in memory anyway."""
    if not isinstance(rows.store, Held) or rows.on_device:
        return rows
    grain = grain or 4 * rows.grain
    blocks = rows.cut(grain).reduce(lambda block: [block])
    return replace(rows, store=Held(blocks), grain=grain, steps=())


def settled_if_small(rows: Rows, count: int, numbers: int | None = None) -> Rows:
    """The same, for `count` rows that get many passes, unless their copy would be large.

    Each has so many `numbers`, or else as many as its slices allow for.
    """
    if not rows.steps or count * (numbers or SLICE_CELLS // rows.grain) > _SETTLED_CELLS:
        return rows
    return settled(rows, rows.grain)


def hold(block: Block) -> Rows:
    """A source of just this block."""
    width, on_device = block.X.shape[1], not isinstance(block.y, np.ndarray)
    has_offset = block.X.offset is not None
    return Source(Held([block]), width, grain_for(width), (), on_device, has_offset=has_offset)
