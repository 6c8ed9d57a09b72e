"""Leave-one-out errors of ridge fits, from leverages: no row is ever left out and refitted.

A held-out residual is the residual over 1 − leverage. For the few rows that all but fit themselves,
both are differences that cancel, so there they are summed from what the fit leaves unexplained.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from slopes.columns import spelt_out
from slopes.compute.arrays import Array, Floats, beside, namespace, on_host, widened
from slopes.hessians.dense import DenseData
from slopes.moments.margins import centre_of
from slopes.moments.triangle import triangle_of, weighted_rows
from slopes.rows.block import Block
from slopes.solvers.path import ridge_spectrum

_CANCELS = 1e-4
"""Where 1 − leverage is under this, the moments leave too few of its digits."""


@dataclass(frozen=True)
class HeldOut:
    squares: Floats
    """Σ weight residual², for each strength."""
    residuals: Floats | None
    """Rows by strengths, if they were asked for."""


def leave_one_out(data: DenseData, intercept: bool, alphas: Floats, by_row: bool) -> HeldOut:
    """The fits minimise Σ weight residual² + alpha ‖slopes‖²."""
    xx, xy, _ = data.moments.normal_equations(intercept)
    centre = centre_of(data.moments, intercept)
    of_level = float(1 / data.moments.weight) if intercept else 0.0
    curvatures, basis = ridge_spectrum(xx, np.ones(data.rows.width))
    inverse = 1 / (curvatures + alphas[:, None])
    slopes = xy @ basis * inverse

    def read(block: Block) -> tuple[Floats, list[Floats], list[Block]]:
        X = block.X.minus(centre[:-1])
        xp, Z = namespace(X), beside(basis.T, X) @ X.T
        residual = (widened(block.y) - float(centre[-1])) - beside(slopes, X) @ Z
        Z *= Z
        rest = 1 - block.weighted(beside(inverse, X) @ Z + of_level)
        residual, lone = residual / rest, []
        if float(xp.min(rest)) < _CANCELS:
            cancels: Array = xp.any(rest < _CANCELS, axis=0)
            residual, lone = xp.where(cancels, 0.0, residual), [block.where(cancels)]
        squares = on_host(xp.sum(block.weighted(residual**2), axis=1))
        return squares, [on_host(residual).T] if by_row else [], lone

    squares, parts, lone = data.rows.reduce(read)
    residuals = np.vstack(parts) if by_row else None
    if lone:
        positions = np.concatenate([spelt_out(block.positions) for block in lone])
        others = triangle_of(data.rows.map(partial(_without, positions)), centre, intercept)
        own = np.vstack([weighted_rows(block, centre, intercept) for block in lone])
        weighted = _without_cancelling(own, others, intercept, alphas)
        squares = squares + (weighted**2).sum(axis=0)
        if residuals is not None:
            weights = [on_host(b.weighted(namespace(b.y).ones_like(widened(b.y)))) for b in lone]
            residuals[positions] = weighted / np.sqrt(np.concatenate(weights))[:, None]
    return HeldOut(squares, residuals)


def _without(positions: Any, block: Block) -> Block:
    return block.where(~np.isin(spelt_out(block.positions), positions))


def _without_cancelling(own: Floats, others: Floats, intercept: bool, alphas: Floats) -> Floats:
    """The held-out residuals of the rows `own`, each times the root of its weight."""
    rows = np.vstack([own, others])
    # These span all that the intercept leaves. The fit leaves a share of the target along each.
    directions = np.linalg.qr(rows[:, : int(intercept)], mode="complete")[0][:, int(intercept) :]
    turn, lengths, _ = np.linalg.svd(directions.T @ rows[:, int(intercept) : -1])
    directions = directions @ turn
    left = np.ones((directions.shape[1], len(alphas)))
    left[: len(lengths)] = alphas / (lengths[:, None] ** 2 + alphas)
    at = directions[: len(own)]
    with np.errstate(invalid="ignore"):  # A lone row has no others to be predicted from.
        return at @ (left * (rows[:, -1] @ directions)[:, None]) / (at**2 @ left)
