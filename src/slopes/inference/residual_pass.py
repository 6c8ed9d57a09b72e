"""The second pass: each row's residual and leverage, and what standard errors need from them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from slopes.compute.arrays import Array, Floats, Indices, namespace, on_host, pick, widened
from slopes.inference.standard_errors import Errors, Scores
from slopes.inference.whitened import WhitenedFit
from slopes.losses.protocol import Derivatives
from slopes.losses.squared import OF_SQUARES
from slopes.rows.block import Block
from slopes.rows.keys import GROUP
from slopes.rows.source import merge, sampled, scatter

ALONE = 1e-9
"""A row with leverage this close to 1 fits itself, so its residual says nothing."""


@dataclass(frozen=True)
class Residuals:
    """How the fit did on a sample of the rows. It holds none of their inputs."""

    fitted: Floats
    residual: Floats
    leverage: Floats

    @classmethod
    def joined(cls, parts: list[Residuals]) -> Residuals:
        if len(parts) == 1:
            return parts[0]
        return cls(
            np.concatenate([part.fitted for part in parts]),
            np.concatenate([part.residual for part in parts]),
            np.concatenate([part.leverage for part in parts]),
        )

    def __getitem__(self, rows: Array) -> Residuals:
        return Residuals(self.fitted[rows], self.residual[rows], self.leverage[rows])

    def __len__(self) -> int:
        return len(self.fitted)

    @property
    def informative(self) -> Residuals:
        return self[self.leverage < 1 - ALONE]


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
    influence: Any
    meat: Any
    curvature: Any
    sample: list[Residuals]
    sample_groups: list[Indices]

    def __add__(self, other: ResidualSums) -> ResidualSums:
        return ResidualSums(*map(merge, vars(self).values(), vars(other).values()))


@dataclass(frozen=True)
class ResidualPass:
    """The function that the pass maps over the blocks."""

    fit: WhitenedFit
    errors: Errors
    keep: float | Floats = 1.0
    """The share of the rows whose residuals are kept, or that of each group."""
    derivatives: Derivatives = OF_SQUARES
    dispersion: float = 0.0
    strongest_pull: float | None = None
    """If the loss's gradient is bounded, the residual that pulls as hard under squared loss."""

    def __call__(self, block: Block) -> ResidualSums:
        fit, (block, residual, leverage) = self.fit, self.fit.read(block)
        xp, y, inflation = namespace(residual), widened(block.y), 1 / (1 - leverage)
        alone, alone_count, alone_weight = None, 0.0, 0.0
        if not float(xp.max(leverage)) <= 1 - ALONE:
            alone = leverage > 1 - ALONE
            inflation, ones = xp.where(alone, 0.0, inflation), xp.astype(alone, xp.float64)
            alone_count = fit.total(block, ones)
            alone_weight = fit.total(block, block.weighted(ones))

        score, curvature = block.weighted(self.derivatives.score(y, residual)), None
        if self.derivatives.curvature is not None:
            own = self.derivatives.curvature(y, residual, leverage)
            curvature = fit.products(block, block.weighted(own))
        squares = block.weighted(residual * residual)
        heldout = squares * inflation**2
        if (limit := self.strongest_pull) is not None:
            moved = xp.clip(residual, -limit, limit) * (inflation - 1)
            heldout = block.weighted(xp.where(inflation > 0, residual + moved, 0.0) ** 2)
        kept = self._kept(block)
        target, left, pull = (on_host(pick(values, kept)) for values in (y, residual, leverage))
        return ResidualSums(
            weight=fit.total(block, None if block.weights is None else widened(block.weights)),
            squares=fit.total(block, squares),
            heldout_squares=fit.total(block, heldout),
            alone=alone_count,
            alone_weight=alone_weight,
            influence=fit.most_influential(block, heldout * leverage),
            meat=self.errors.accumulate(
                Scores(block, score, inflation, alone, self.dispersion), fit
            ),
            curvature=curvature,
            sample=[Residuals(target - left, left, pull)],
            sample_groups=[block.group_codes[kept]] if GROUP in block.keys else [],
        )

    def _kept(self, block: Block) -> slice | Indices:
        if isinstance(self.keep, np.ndarray):
            return np.flatnonzero(scatter(block.positions) < self.keep.take(block.group_codes))
        if not self.keep:
            return slice(0, 0)
        return sampled(block.positions, self.keep) if self.keep < 1 else slice(None)
