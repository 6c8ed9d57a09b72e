"""Tall float32 rows, whose moments would cost far more than a dozen passes over them."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from slopes.compute.arrays import Floats, widened
from slopes.hessians.data import Data
from slopes.hessians.dense import DenseData
from slopes.hessians.implicit import ImplicitData
from slopes.hessians.rough import holds_in_float32
from slopes.moments.gather import gather
from slopes.moments.margins import Margins
from slopes.moments.moments import Moments
from slopes.moments.products import is_read_in_place, there_and_back
from slopes.rows.block import Block, Rows, only_block

ROWS_A_COLUMN = 10
"""Of the sample. Each step that it preconditions then divides the error by about three."""


@dataclass(frozen=True)
class SampledData(ImplicitData):
    """Its means and its products with the target are exact. Its inputs' squares are a sample's."""

    few: Moments = field(kw_only=True)
    """Those of the sample, multiplied in float32."""

    @classmethod
    def read(cls, rows: Rows) -> Data:  # type: ignore[override]
        """Exact moments, if the sample's do not show that it will serve."""
        block = only_block(rows)
        if block is None or not is_read_in_place(block, getattr(block.X, "values", None)):
            return DenseData.read(rows)
        few = gather(rows.sample(ROWS_A_COLUMN * rows.width), rough=True)
        if not holds_in_float32(few):
            return DenseData.read(rows)
        rows = rows.cut(len(block) - 1)  # The kernel copies nothing, so each thread takes a share.
        margins = _margins(rows, block, few)
        if not np.isfinite(margins.with_target).all():
            return DenseData.read(rows.densely_cut())
        return cls(rows, margins, few=few)

    @classmethod
    def exact_kind(cls) -> type[DenseData]:
        return DenseData


def _margins(rows: Rows, block: Block, few: Moments) -> Margins:
    y, near, zero = widened(block.y), few.mean[:-1], np.zeros(rows.width)
    sums, weight = rows.reduce(partial(there_and_back, zero, near, 1.0))
    with np.errstate(all="ignore"):
        level = block.total(y) / weight
        squares = block.total((y - level) ** 2)

    def with_target(part: Block) -> Floats:
        return there_and_back(zero, near, widened(part.y) - level, part)[0]

    return Margins(
        len(block),
        weight,
        np.append(near + sums / weight, level),
        np.append(few.squares[:-1] * (weight / few.weight), squares),
        np.append(rows.reduce(with_target), squares),
    )
