"""The square root of the moments, taken from the rows by QR: it keeps twice as many digits."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slopes.compute.arrays import Floats, on_host
from slopes.rows.block import Block, Rows


def weighted_rows(block: Block, centre: Floats, intercept: bool) -> Floats:
    """√weight (x − centre, y − centre) for each row, after a 1 if there is an intercept."""
    columns = [on_host(block.X.minus(centre[:-1])), on_host(block.net_y) - centre[-1]]
    values = np.column_stack([np.ones((len(block), int(intercept))), *columns])
    return values if block.weights is None else values * np.sqrt(on_host(block.weights))[:, None]


def triangle_of(rows: Rows, centre: Floats, intercept: bool) -> Floats:
    """An upper triangle whose products are those of all the `weighted_rows`."""
    rows = rows.cut(max(rows.densely_cut().grain, min(2 * rows.width, 4096)))
    whole = rows.reduce(lambda block: _Triangle.of(weighted_rows(block, centre, intercept)))
    return whole.R if whole else np.empty((0, int(intercept) + rows.width + 1))


@dataclass(frozen=True)
class _Triangle:
    R: Floats

    @classmethod
    def of(cls, rows: Floats) -> _Triangle:
        return cls(np.asarray(np.linalg.qr(rows, mode="r")))

    def __add__(self, other: _Triangle) -> _Triangle:
        return _Triangle.of(np.vstack([self.R, other.R]))
