"""Of the lines with the same fitted values, the one with the shortest slopes."""

from __future__ import annotations

import numpy as np

from slopes.compute.arrays import Floats, beside, on_host
from slopes.hessians.data import Data
from slopes.moments.margins import centre_of
from slopes.moments.whiten import Whitening
from slopes.rows.block import Block
from slopes.rows.line import Line

_BLURRED = 1e3
"""Past this variance inflation, the mixes from the moments have lost digits that would show."""


def shortest_line(line: Line, whitening: Whitening, data: Data, intercept: bool) -> Line:
    free = np.array(list(whitening.redundant.values())).T
    if data.whole and not whitening.from_rows and whitening.inflation.max() > _BLURRED:
        free = _sharpened(free, whitening, data, intercept)
    Q, R = np.linalg.qr(free)
    along = free @ np.linalg.solve(R, line.slopes @ Q)  # Q alone would mix large and small units.
    lost = float(data.moments.mean_less(line.anchor) @ along) if intercept else 0.0
    return Line(line.anchor, line.level + lost, line.slopes - along)


def _sharpened(mixes: Floats, whitening: Whitening, data: Data, intercept: bool) -> Floats:
    """One whitened step on what is left of each mix in the rows. Its zeros stay."""
    centre = centre_of(data.moments, intercept)[:-1]

    def gradients(block: Block) -> Floats:
        X = block.X.minus(centre)
        return on_host(block.weighted(X.T) @ (X @ beside(mixes, X)))

    step = whitening.root @ (whitening.root.T @ data.rows.densely_cut().reduce(gradients))
    return mixes - step * (mixes != 0)
