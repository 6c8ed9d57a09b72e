"""The second pass: each row's residual and leverage, and what standard errors need from them."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from slopes.compute.arrays import Array, Floats, Indices, largest_of, namespace, widened
from slopes.inference.leverage import Basis
from slopes.inference.residuals import ALONE, Residuals
from slopes.inference.sandwich import Errors, Scores
from slopes.inference.whitened import WhitenedFit
from slopes.losses.protocol import Derivatives
from slopes.losses.squared import OF_SQUARES
from slopes.rows.block import Block
from slopes.rows.keys import GROUP, LEVERAGE
from slopes.rows.source import merge, sampled, scatter

_MOST_FELT = 0.95
"""A fit can bend round a row that alone curves, but other rows would soon take its place."""


@dataclass(frozen=True)
class ResidualSums:
    """What the pass gathers. Each sum is weighted, and has an axis of groups if the fit does."""

    weight: Any
    squares: Any
    heldout_squares: Any
    """Of the residuals that the rows would have if each were left out of the fit."""
    alone: Any
    """How many rows fit themselves. They are not held out."""
    alone_weight: Any
    most_leverage: list[float]
    influence: Any
    meat: Any
    curvature: Any
    log_weights: Any
    streak: Floats | None
    """The sum of each score times the next row's, and of their squares."""
    sample: list[Residuals]
    with_inputs: list[Residuals]
    sample_groups: list[Indices]

    def mean_log_weight(self, count: Any) -> Any:
        """Of the weights of the `count` rows, scaled to average 1."""
        if self.log_weights is None:
            return 0.0 * count
        return self.log_weights / count - np.log(self.weight / count)

    def __add__(self, other: ResidualSums) -> ResidualSums:
        return ResidualSums(*map(merge, vars(self).values(), vars(other).values()))


@dataclass(frozen=True)
class ResidualPass:
    """The function that the pass maps over the blocks."""

    fit: WhitenedFit
    errors: Errors
    keep: float | Floats = 1.0
    """The share of the rows whose residuals are kept, or that of each group."""
    keep_inputs: float | None = None
    """The share whose inputs are kept too. None is all of those."""
    streaks: bool = False
    """Whether to see if the scores run in streaks down the rows."""
    derivatives: Derivatives = OF_SQUARES
    dispersion: float = 0.0
    strongest_pull: float | None = None
    """If the loss's gradient is bounded, the residual that pulls as hard under squared loss."""
    curved: Basis | None = None
    """It whitens the loss's Hessian. Where few rows curve, each has more leverage in that."""

    def for_errors(self, given: Block) -> tuple[Any, Any, Any]:
        """Only what least squares' errors need: `squares`, `alone` and `meat`, as in the sums."""
        fit, (scores, residual) = self.fit, self._scores(given)
        alone = 0 if scores.alone is None else fit.total(scores.block, 1.0 * scores.alone)
        squares = fit.total(scores.block, scores.score * residual)
        return squares, alone, self.errors.accumulate(scores, fit)

    def _scores(self, given: Block) -> tuple[Scores, Array]:
        """Those of a block, and its residuals."""
        block, residual, of_columns = self.fit.read(given)
        leverage = of_columns + block.keys[LEVERAGE] if LEVERAGE in block.keys else of_columns
        inflation, alone = 1 / (1 - leverage), None
        if not largest_of(leverage) <= 1 - ALONE:
            alone = leverage > 1 - ALONE
            inflation = namespace(alone).where(alone, 0.0, inflation)
        score = block.weighted(self.derivatives.score(widened(block.y), residual))
        return Scores(
            block, score, leverage, of_columns, inflation, alone, self.dispersion
        ), residual

    def __call__(self, given: Block) -> ResidualSums:
        fit, (scores, residual) = self.fit, self._scores(given)
        block, leverage, inflation = scores.block, scores.leverage, scores.inflation
        xp, alone_count, alone_weight, curvature = namespace(residual), 0.0, 0.0, None
        if scores.alone is not None:
            ones = xp.astype(scores.alone, xp.float64)
            alone_count = fit.total(block, ones)
            alone_weight = fit.total(block, block.weighted(ones))
        if self.derivatives.curvature is not None:
            own = self.derivatives.curvature(widened(block.y), residual, leverage)
            curvature = fit.products(block, block.weighted(own))
            if self.curved is not None:
                felt = block.weighted(own) * self.curved.leverage(block.X)
                more = xp.clip((1 - leverage) / (1 - xp.clip(felt, max=_MOST_FELT)), min=1)
                scores = replace(scores, score=scores.score * more)
        squares = block.weighted(residual * residual)
        heldout = squares * inflation**2
        if (limit := self.strongest_pull) is not None:
            moved = xp.clip(residual, -limit, limit) * (inflation - 1)
            heldout = block.weighted(xp.where(inflation > 0, residual + moved, 0.0) ** 2)
        weights = None if block.weights is None else widened(block.weights)
        kept, thinner = _kept(block, self.keep), self.keep_inputs
        sample = with_inputs = Residuals.of(given, residual, leverage, kept, thinner is None)
        if thinner is not None:
            with_inputs = Residuals.of(given, residual, leverage, _kept(block, thinner), True)
        return ResidualSums(
            weight=fit.total(block, weights),
            squares=fit.total(block, squares),
            heldout_squares=fit.total(block, heldout),
            alone=alone_count,
            alone_weight=alone_weight,
            most_leverage=[largest_of(leverage)],
            influence=fit.most_influential(block, heldout * scores.of_columns),
            meat=self.errors.accumulate(scores, fit),
            curvature=curvature,
            log_weights=None if weights is None else fit.total(block, xp.log(weights)),
            streak=_streak(scores.score) if self.streaks else None,
            sample=[sample],
            with_inputs=[with_inputs],
            sample_groups=[block.group_codes[kept]] if GROUP in block.keys else [],
        )


def _kept(block: Block, share: float | Floats) -> slice | Indices:
    if isinstance(share, np.ndarray):
        return np.flatnonzero(scatter(block.positions) < share.take(block.group_codes))
    if not share:
        return slice(0, 0)
    return sampled(block.positions, share) if share < 1 else slice(None)


def _streak(score: Array) -> Floats:
    return np.array([float(score[1:] @ score[:-1]), float(score @ score)])
