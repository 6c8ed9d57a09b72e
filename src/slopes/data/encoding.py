"""From prepared rows to the blocks of one design."""

from __future__ import annotations

from functools import partial

from slopes.compute.policy import Reuse
from slopes.data.row_spec import Prepared
from slopes.formula.design import Coder, Design
from slopes.rows.block import Block, Rows
from slopes.rows.source import Source, Store, grain_for


def encode(design: Design, groups: tuple[str, Coder] | None, part: Prepared) -> Block:
    codes = {source: coder(part.labels[source]) for source, coder in design.coders.items()}
    return Block(
        design.encode(part.numbers, codes, len(part)),
        design.response(part.numbers),
        part.weights,
        part.positions,
        part.place,
        groups and groups[1](part.labels[groups[0]]),
        part.compiled,
    )


def rows_of(
    store: Store, design: Design, reuse: Reuse, groups: tuple[str, Coder] | None = None
) -> Rows:
    steps = (partial(encode, design, groups),)
    return Source(store, design.width, grain_for(len(design.spans)), steps, reuse=reuse)
