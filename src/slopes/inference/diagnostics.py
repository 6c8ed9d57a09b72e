"""Signs that a fit should not be taken at face value. Each must be both sure and large to count."""

from __future__ import annotations

from functools import partial

import numpy as np

from slopes.compute.arrays import Floats, Indices, on_host
from slopes.inference.residual_pass import Residuals
from slopes.moments.implicit import AnyMoments
from slopes.moments.moments import Moments
from slopes.rows.block import Block, Rows
from slopes.rows.line import Line


def spread_ratio(sample: Residuals) -> float | None:
    """How many times wider the residuals are in the top third of fitted values than the bottom."""
    third = len(sample) // 3
    if third < 15:
        return None
    order = np.argpartition(sample.fitted, [third, -third])
    low, high = (sample.residual[rows] for rows in (order[:third], order[-third:]))
    narrow, wide = (np.median(np.abs(part - np.median(part))) for part in (low, high))
    if narrow > 0 and wide > narrow * max(1.8, np.exp(5.5 / np.sqrt(third))):
        return float(wide / narrow)
    return None


def curved_column(sample: Rows, moments: AnyMoments, line: Line, columns: Indices) -> int | None:
    """The column whose square would explain most of the residual, if that is 5% or more."""
    columns = columns[moments.squares[columns] > 0][:64]
    if not len(columns):
        return None
    scale = np.sqrt(moments.squares[columns] / moments.weight)
    sums = sample.reduce(partial(_power_sums, line, columns, moments.mean[columns], scale))
    count, plain, by_residual, by_square = sums[0, 0, 0], *sums.transpose(2, 0, 1)
    with np.errstate(all="ignore"):
        # The bend is z² − a z − b: what is left of the square once a straight line is taken out.
        a = (plain[3] - plain[1] * plain[2] / count) / (plain[2] - plain[1] ** 2 / count)
        b = (plain[2] - a * plain[1]) / count
        squared = np.array([b * b, 2 * a * b, a * a - 2 * b, -2 * a, np.ones_like(a)])
        size, noise = (squared * plain).sum(axis=0), (squared * by_square).sum(axis=0)
        evidence = (by_residual[2] - a * by_residual[1] - b * by_residual[0]) ** 2
        share = np.where((size > 1e-6 * count) & (evidence > 12 * noise), evidence / size, 0)
    best = int(share.argmax())
    return int(columns[best]) if share[best] > 0.05 * by_square[0, 0] else None


def _power_sums(line: Line, columns: Indices, mean: Floats, scale: Floats, block: Block) -> Floats:
    """Σ zᵏ rᵐ for k up to 4, each z-scored column, and m up to 2."""
    z = np.array(on_host(block.X.select(columns).minus(mean)).T, order="C") / scale[:, None]
    residual = on_host(line.residual(block))
    powers, square = np.array([np.ones_like(residual), residual, residual**2]).T, z * z
    sums = [np.tile(powers.sum(axis=0), (len(z), 1))]
    return np.array([*sums, z @ powers, square @ powers, square * z @ powers, square**2 @ powers])


def near_duplicates(
    moments: Moments, columns: Indices, family: Indices
) -> tuple[int, int, float] | None:
    """The most correlated pair of columns of different families, if it is past 0.995."""
    cross = moments.cross[np.ix_(columns, columns)]
    scale = np.sqrt(np.maximum(cross.diagonal(), 1e-300))
    correlation = cross / scale / scale[:, None] * (family[columns, None] != family[columns])
    if not np.abs(correlation).max(initial=0) > 0.995:
        return None
    i, j = sorted(np.unravel_index(np.abs(correlation).argmax(), correlation.shape))
    return int(columns[i]), int(columns[j]), float(correlation[i, j])
