"""Signs that a fit should not be taken at face value. Each must be both sure and large to count."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from slopes.compute.arrays import Floats, Indices, median, on_host
from slopes.data.matrices import AnyDesign
from slopes.hessians.data import Data
from slopes.inference.grouped import GroupedFit
from slopes.inference.residuals import Residuals
from slopes.moments.margins import AnyMoments
from slopes.moments.moments import Moments
from slopes.rows.block import Block, Rows
from slopes.rows.line import Line
from slopes.rows.matrix import written_out
from slopes.rows.source import scatter

_MOST_TRIED = 64
"""So many numeric columns are tried for a curve."""
_GROUP_SAMPLE_ROWS = 3000
"""So many of a group's rows show a curve's share of the residual to within a percent."""
_TIED = 1e-6


def spread_ratio(sample: Residuals) -> float | None:
    """How many times wider the residuals are in the top third of fitted values than the bottom."""
    third = len(sample) // 3
    if third < 15 or not np.ptp(sample.fitted):
        return None
    order = np.argpartition(sample.fitted, [third, -third])
    residual = sample.residual * (1 if sample.weights is None else np.sqrt(sample.weights))
    low, high = (residual[rows] for rows in (order[:third], order[-third:]))
    narrow, wide = (median(np.abs(part - median(part))) for part in (low, high))
    # Where most of the lowest rows lie on the line, as many zeros do, their spread is rounding.
    if _TIED * wide < narrow < wide / max(1.8, np.exp(5.5 / np.sqrt(third))):
        return float(wide / narrow)
    return None


def is_exact(squares: Any, moments: AnyMoments) -> Any:
    """Whether a fit leaves only rounding, in which there is nothing to see."""
    return squares <= 1e-20 * moments.squares[..., -1]


def curved_column(
    sample: Rows,
    moments: AnyMoments,
    line: Line,
    columns: Indices,
    repeats: float = 1.0,
    weighted: bool = False,
) -> int | None:
    """The column whose square would explain most of the residual, if that is 5% or more.

    So many rows as `repeats` are worth one independent row. A working residual means nothing
    unless it is `weighted`.
    """
    columns = columns[moments.squares[columns] > 0][:_MOST_TRIED]
    if not len(columns):
        return None
    mean, scale = moments.mean[columns], np.sqrt(moments.squares[columns] / moments.weight)

    def sums(block: Block) -> Floats:
        z = np.array(on_host(written_out(block.X, columns, mean)).T, order="C") / scale[:, None]
        residual, weights = on_host(line.residual(block)), np.ones(len(block))
        if weighted:
            weights = on_host(block.weights) * (moments.count / moments.weight)
        powers = np.column_stack([weights, weights * residual, (weights * residual) ** 2])
        return _power_sums(z, lambda values: values @ powers)

    best = int(_most_curved(sample.reduce(sums), repeats))
    return None if best < 0 else int(columns[best])


def curved_columns(rows: Rows, moments: Moments, fit: GroupedFit, columns: Indices) -> Indices:
    """The same for each group, with -1 for none."""
    count, shares = len(moments.count), _GROUP_SAMPLE_ROWS / moments.count
    if not len(columns):
        return np.full(count, -1)
    mean = moments.mean[:, columns].T
    scale = np.sqrt(moments.squares[:, columns].T / moments.weight)

    def sums(block: Block) -> Floats | None:
        kept = np.flatnonzero(scatter(block.positions) < shares.take(block.group_codes))
        if not len(kept):
            return None
        block = block[kept[np.argsort(block.group_codes.take(kept))]]
        groups, powers = block.group_codes, _powers_of(fit.read(block)[1])
        starts = np.flatnonzero(np.diff(groups, prepend=-1))

        def by_group(values: Floats) -> Floats:
            return np.stack([np.add.reduceat(values * p, starts, axis=1) for p in powers], axis=1)

        z = np.array(block.X.select(columns).minus().T, order="C") - mean.take(groups, axis=1)
        total = np.zeros((5, len(columns), 3, count))
        total[..., groups[starts]] = _power_sums(z / scale.take(groups, axis=1), by_group)
        return total

    total = rows.reduce(sums)
    assert total is not None
    best = _most_curved(total)
    return np.where((best < 0) | is_exact(total[0, 0, 2], moments), -1, columns[best])


def _powers_of(residual: Floats) -> Floats:
    return np.array([np.ones_like(residual), residual, residual**2])


def _power_sums(z: Floats, summed: Callable[[Floats], Floats]) -> Floats:
    """Σ zᵏ rᵐ for k up to 4, where each row of `z` is a z-scored column. `summed` brings the rᵐ."""
    square, plain = z * z, summed(np.ones((1, z.shape[1])))
    higher = map(summed, (z, square, square * z, square**2))
    return np.array([plain.repeat(len(z), axis=0), *higher])


def _most_curved(sums: Floats, repeats: float = 1.0) -> Indices:
    """From Σ zᵏ rᵐ, whose axes are k, the column, m and any groups. -1 where none curves enough."""
    plain, by_residual, by_square = np.moveaxis(sums, 2, 0)
    count = plain[0, 0]
    with np.errstate(all="ignore"):
        # The bend is z² − a z − b: what is left of the square once a straight line is taken out.
        a = (plain[3] - plain[1] * plain[2] / count) / (plain[2] - plain[1] ** 2 / count)
        b = (plain[2] - a * plain[1]) / count
        squared = np.array([b * b, 2 * a * b, a * a - 2 * b, -2 * a, np.ones_like(a)])
        size, noise = (squared * plain).sum(axis=0), (squared * by_square).sum(axis=0)
        evidence = (by_residual[2] - a * by_residual[1] - b * by_residual[0]) ** 2
        sure = (size > 1e-6 * count) & (evidence > 12 * repeats * noise)
        share = np.where(sure, evidence / size, 0)
    return np.where(share.max(axis=0) > 0.05 * by_square[0, 0], share.argmax(axis=0), -1)


def near_duplicates(
    data: Data, columns: Indices, design: AnyDesign
) -> tuple[int, int, float] | None:
    """The most correlated pair of columns, if it is past 0.995.

    A power or an interaction is often much like its own input, which is no fault.
    """
    cross = data.quadratic_form(intercept=True).hessian.block(columns)
    scale = np.sqrt(np.maximum(cross.diagonal(), 1e-300))
    correlation = np.triu(cross / scale / scale[:, None], 1)
    alike = np.argwhere(np.abs(correlation) > 0.995)
    for i, j in alike[np.argsort(-np.abs(correlation[tuple(alike.T)]), kind="stable")]:
        first, second = int(columns[i]), int(columns[j])
        if design.made_from(first).isdisjoint(design.made_from(second)):
            return first, second, float(correlation[i, j])
    return None
