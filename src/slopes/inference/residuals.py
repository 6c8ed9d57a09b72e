"""How a fit did on a sample of the rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from slopes.columns import Selection
from slopes.compute.arrays import Array, Floats, Indices, on_host, pick
from slopes.rows.block import Block
from slopes.rows.matrix import Dense, Matrix, Mixed, stack
from slopes.rows.source import SAMPLE_ROWS

ALONE = 1e-9
"""A row with leverage this close to 1 fits itself, so its residual says nothing."""
KEPT_COLUMNS = 256
"""Of dense inputs, so many are kept, to see whether the noise follows them."""
_KEPT_NUMBERS = 2**18
_FEWEST_KEPT = 2000


def rows_with_inputs(numbers_a_row: int) -> int:
    """How many rows to keep whole. A model holds them until it first gives an interval."""
    return min(max(_KEPT_NUMBERS // max(numbers_a_row, 1), _FEWEST_KEPT), SAMPLE_ROWS)


@dataclass(frozen=True)
class Residuals:
    fitted: Floats
    residual: Floats
    leverage: Floats
    weights: Floats | None = None
    inputs: Matrix | None = None

    @classmethod
    def of(
        cls, block: Block, residual: Array, leverage: Array, rows: Selection, with_inputs: bool
    ) -> Residuals:
        """Of some of a block's rows. It shares no memory with the caller's arrays."""
        y, left, pull = (on_host(pick(values, rows)) for values in (block.y, residual, leverage))
        weights = None if block.weights is None else np.array(on_host(pick(block.weights, rows)))
        return cls(y - left, left, pull, weights, _copy(block.X[rows]) if with_inputs else None)

    @classmethod
    def joined(cls, parts: Sequence[Residuals]) -> Residuals:
        if len(parts) == 1:
            return parts[0]
        weights = [part.weights for part in parts if part.weights is not None]
        inputs = [part.inputs for part in parts if part.inputs is not None]
        return cls(
            np.concatenate([part.fitted for part in parts]),
            np.concatenate([part.residual for part in parts]),
            np.concatenate([part.leverage for part in parts]),
            np.concatenate(weights) if weights else None,
            stack(inputs) if inputs else None,
        )

    def __getitem__(self, rows: Indices) -> Residuals:
        return Residuals(
            self.fitted[rows],
            self.residual[rows],
            self.leverage[rows],
            None if self.weights is None else self.weights[rows],
            None if self.inputs is None else self.inputs[rows],
        )

    def __len__(self) -> int:
        return len(self.fitted)

    @property
    def informative(self) -> Indices:
        """The rows that do not fit themselves."""
        return np.flatnonzero(self.leverage < 1 - ALONE)


def _copy(X: Matrix) -> Matrix:
    if isinstance(X, Mixed):
        return Mixed(X.sparse.copy(), Dense(np.array(X.dense.values)), X.at)
    return Dense(np.array(on_host(X.values[:, : min(X.shape[1], KEPT_COLUMNS)])))
