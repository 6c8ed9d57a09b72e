"""From prepared rows to the blocks of one design."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeAlias

from slopes.compute.arrays import Array, Floats, Indices
from slopes.compute.policy import Reuse
from slopes.data.row_spec import Prepared
from slopes.formula.coding import Coder
from slopes.formula.design import Design
from slopes.rows.block import Block, Rows
from slopes.rows.source import Source, Store, grain_for

KeyReaders: TypeAlias = Mapping[str, Callable[[Prepared], Array]]
"""For each key that the blocks are to carry, what finds it in prepared rows."""


def numbered(source: str, coder: Coder, part: Prepared) -> Indices:
    return coder(part.labels[source])


def as_read(source: str, part: Prepared) -> Floats:
    return part.numbers[source]


def encode(design: Design, keys: KeyReaders, part: Prepared) -> Block:
    codes = {source: coder(part.labels[source]) for source, coder in design.coders.items()}
    return Block(
        design.encode(part.numbers, codes, len(part)),
        design.response(part.numbers),
        part.weights,
        part.positions,
        part.place,
        {key: read(part) for key, read in keys.items()},
        part.compiled,
    )


def rows_of(store: Store, design: Design, reuse: Reuse, keys: KeyReaders | None = None) -> Rows:
    steps = (partial(encode, design, keys or {}),)
    grain, has_offset = grain_for(len(design.spans)), design.formula.offset is not None
    return Source(store, design.width, grain, steps, reuse=reuse, has_offset=has_offset)
