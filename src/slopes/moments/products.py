"""The product of a vector with the moments, taken on the rows."""

from __future__ import annotations

import numpy as np

from slopes.compute.arrays import Array, Floats, total_of
from slopes.compute.policy import use_kernels
from slopes.moments.gather import suits_kernel
from slopes.rows.block import Block
from slopes.rows.matrix import Dense, Mixed

_LONG_ROW = 64
"""On narrower rows the dense kernel is no quicker than two matrix products."""


def there_and_back(v: Floats, anchor: Floats, start: Array, block: Block) -> tuple[Floats, float]:
    """(X − anchor)ᵀ r and Σ r, for r = weights (start + (X − anchor) v).

    The `start` is a number, or one for each row.
    """
    X = block.X
    if isinstance(X, Mixed) and use_kernels(block.compiled) and not np.delete(anchor, X.at).any():
        from slopes.moments.kernels import sparse

        return sparse.there_and_back(X, v, anchor, np.zeros(len(block)) + start, block.weights)
    if isinstance(X, Dense) and len(v) >= _LONG_ROW and is_read_in_place(block, X.values):
        from slopes.moments.kernels import products

        begun = np.zeros(len(block)) + start
        return products.there_and_back(X.values, v, anchor, begun, block.weights)
    pull = block.weighted(X.times(v, anchor) + start)
    return X.transposed_times(pull, anchor), total_of(pull)


def is_read_in_place(block: Block, X: Array) -> bool:
    return suits_kernel(block, X) and X.itemsize in X.strides
