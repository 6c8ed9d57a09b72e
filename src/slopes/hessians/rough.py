"""Moments that need only precondition, for a descent that takes its gradients from the rows."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from slopes.compute.arrays import namespace, widened
from slopes.hessians.dense import DenseData
from slopes.moments.gather import gather, moments_of
from slopes.moments.moments import Moments
from slopes.moments.whiten import factor
from slopes.rows.block import Block, Rows

ROWS_A_COLUMN, FEWEST_ROWS = 20, 2000
"""Of the sample."""
MOST_INFLATION = 1e3
"""Up to this, float32 still leaves a good preconditioner, and no column can be redundant."""
_RANGE = 1e-12, 1e12
"""Of the weights and the variances, within which float32 neither overflows nor underflows."""


@dataclass(frozen=True)
class RoughData(DenseData):
    """Its count and its weight are exact. The rest is a sample's, scaled up to them."""

    @classmethod
    def read(cls, rows: Rows) -> DenseData:  # type: ignore[override]
        """Exact moments, if the sample's do not show that rough ones will serve."""
        few = gather(rows.sample(max(FEWEST_ROWS, ROWS_A_COLUMN * rows.width)), rough=True)
        if not (holds_in_float32(few) and factor(few.cross[:-1, :-1]).is_within(MOST_INFLATION)):
            return DenseData.read(rows)
        count, weight = rows.cut(2**22).reduce(_size)
        cross = few.cross * (weight / few.weight)
        return cls(rows, replace(few, count=count, weight=weight, cross=cross))

    @classmethod
    def exact_kind(cls) -> type[DenseData]:
        return DenseData

    @property
    def hessian_cost(self) -> float:
        return super().hessian_cost / 2

    @staticmethod
    def moments_of(block: Block) -> Moments:
        return moments_of(block, rough=True)


def holds_in_float32(moments: Moments) -> bool:
    sizes = np.append(moments.squares / moments.weight, moments.weight / moments.count)
    return bool(sizes.min() > _RANGE[0] and sizes.max() < _RANGE[1])


def _size(block: Block) -> tuple[int, float]:
    weights = block.weights
    return len(block), float(
        len(block) if weights is None else namespace(weights).sum(widened(weights))
    )
