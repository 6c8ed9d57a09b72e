"""How well a family's fit does: its deviance, beside a flat line's and on rows held out."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from slopes.compute.arrays import Floats, namespace, on_host, widened
from slopes.hessians.data import Data
from slopes.inference.leverage import Basis
from slopes.inference.residuals import ALONE, Residuals, rows_with_inputs
from slopes.losses.protocol import Family
from slopes.objectives.deviance import terms_of
from slopes.rows.block import Block, collect
from slopes.rows.keys import LEVERAGE
from slopes.rows.line import Line

_SETTLED = 1e-6
"""A step of the flat line's level that changes its deviance only by rounding."""
_MOST_STEPS, _LONGEST_STEP = 100, 3.0


@dataclass(frozen=True)
class Deviance:
    """The sums are weighted."""

    total: float
    null: float
    """That of the intercept alone, with any offset. With no intercept, that of the offset."""
    dispersion: float | None
    """Pearson's χ² for each degree of freedom, if any is left."""
    log_likelihood: float | None
    heldout: float | None = None
    """The mean, over rows that the fit has not seen."""
    of_shares: bool = False
    """Whether a target from 0 to 1 has values between them."""


@dataclass(frozen=True)
class OnMeanScale:
    """What the same pass shows of the rows in the target's own units."""

    squares: float
    mean_log_weight: float
    events: int
    """How many targets are off the limit that most are on. If few, they have all the noise."""

    @property
    def most_freedom(self) -> float:
        """Robust errors go by how the events' inputs vary, which is hardly known from a few."""
        return (2 * self.events - 1) / 3


def deviance_of(
    data: Data, family: Family, line: Line, null: float
) -> tuple[Deviance, OnMeanScale]:
    """The dispersion is left for the working rows to give."""
    count, weight = data.moments.count, float(data.moments.weight)
    sums = data.rows.reduce(partial(_sums, family, line))
    total, squares, terms, logs, above, below = sums.tolist()
    likelihood = family.log_likelihood_from(total, terms, weight)
    deviance = Deviance(
        total,
        null,
        None,
        likelihood,
        of_shares=above + below > count and family.variance_power is None,
    )
    return deviance, OnMeanScale(
        squares, logs / count - float(np.log(weight / count)), int(min(above, below))
    )


def _sums(family: Family, line: Line, block: Block) -> Floats:
    y, prediction = widened(block.y), line.predict(block.X)
    weights = np.ones(len(block)) if block.weights is None else on_host(block.weights)
    return np.array(
        [
            block.total(family.error(y, prediction)),
            block.total((y - family.mean(prediction)) ** 2),
            family.likelihood_terms(on_host(y), weights).sum(),
            0.0 if block.weights is None else np.log(weights).sum(),
            int(namespace(y).count_nonzero(y > family.limits[0])),
            int(namespace(y).count_nonzero(y < family.limits[1])),
        ]
    )


def null_deviance(data: Data, family: Family, start: float | None) -> float:
    """Beside an offset, the best level may take a few of Newton's steps. None holds it at 0."""
    level, moves = start or 0.0, start is not None and data.rows.has_offset
    for _ in range(_MOST_STEPS):
        deviance, gradient, curvature = data.rows.reduce(partial(_at_level, family, level, moves))
        if abs(gradient) <= _SETTLED * curvature:
            break
        level -= float(np.clip(gradient / curvature, -_LONGEST_STEP, _LONGEST_STEP))
    return float(deviance)


def _at_level(family: Family, level: float, moves: bool, block: Block) -> Floats:
    y, offset = widened(block.y), block.X.offset
    prediction = namespace(y).full(1, level, dtype=y.dtype, device=y.device)
    prediction = prediction if offset is None else prediction + offset
    derivatives = map(block.total, terms_of(family, block, prediction)[1:]) if moves else (0.0, 0.0)
    return np.array([block.total(family.error(y, prediction)), *derivatives])


@dataclass(frozen=True)
class LeftOut:
    """A sample of the rows, and how much worse each does a Newton step away from its own pull."""

    sample: Residuals
    """On the scale of the mean."""
    deviance_ratio: float | None
    squares_ratio: float | None

    @classmethod
    def of(
        cls, data: Data, family: Family, line: Line, basis: Basis | None, numeric: int
    ) -> LeftOut:
        """`basis` is that of the working rows. `numeric` columns are dense."""
        block = collect(data.rows.sample(rows_with_inputs(numeric)))
        with np.errstate(all="ignore"):
            y, prediction = widened(block.y), line.predict(block.X)
            distance = np.zeros(len(y))
            if basis is not None:
                distance = block.weighted(basis.leverage(block.X, block.compiled))
            information, mean = family.information(prediction), family.mean(prediction)
            if LEVERAGE in block.keys:
                distance = distance + block.keys[LEVERAGE] / information
            leverage = distance * information
            sample = Residuals.of(block, y - mean, leverage, slice(None), with_inputs=True)
            moved = prediction + family.gradient(y, prediction) * distance / (1 - leverage)
            kept = leverage < 1 - ALONE

            def ratio(heldout: Floats, own: Floats) -> float | None:
                sums = (block.total(np.where(kept, each, 0)) for each in (heldout, own, 1.0 * kept))
                without, with_it, share = sums
                everyone = block.total(own) * share / block.total(np.ones(len(y)))
                value = without / everyone if basis and with_it > 0 else np.nan
                return float(value) if np.isfinite(value) else None

            deviances = ratio(family.error(y, moved), family.error(y, prediction))
            return cls(sample, deviances, ratio((y - family.mean(moved)) ** 2, (y - mean) ** 2))
