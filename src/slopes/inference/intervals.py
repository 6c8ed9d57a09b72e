"""Prediction intervals whose centre, width and skew follow the held-out residuals."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from slopes.compute.arrays import Floats, on_host
from slopes.inference.distributions import t_quantile
from slopes.inference.outcomes import Outcomes
from slopes.inference.spread import Spread, extended
from slopes.rows.line import Line
from slopes.rows.matrix import Matrix

_TAIL = np.array([0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.16, 0.25, 0.375])
PROBABILITIES = np.concatenate([_TAIL, [0.5], 1 - _TAIL[::-1]])
_VARIES = 1.5
"""A scale that is so many times larger at one knot than at another is not just chance."""


@dataclass(frozen=True)
class Calibration:
    """A new row lies at fitted + spread × (centre + scale √(1 + leverage) (t + correction)).

    `centre`, `scale` and the rows of `correction` are given at the fitted values `knots`. The
    columns of `correction` belong to PROBABILITIES.
    """

    freedom: float
    knots: Floats
    centre: Floats
    scale: Floats
    correction: Floats
    positive_from: float | None = None
    """From this fitted value up, bounds stop at zero, below which no training row lay."""
    spread: Spread = field(default_factory=Spread)
    deviation: float | None = None
    """In a weighted fit, that of the noise at the average weight. The leverage scales only this."""
    given_weight: Calibration | None = None
    """In a weighted fit, the one for a new row whose weight is known."""
    shift: Line | None = None
    """It is first added to a fit that is off the middle of the rows, as a high quantile is."""
    outcomes: Outcomes | None = None
    """Of counts or amounts. What is calibrated is then their normal score, about the log mean."""

    @classmethod
    def textbook(cls, deviation: float, freedom: float) -> Calibration:
        """The t interval."""
        zero = np.zeros(1)
        return cls(freedom, zero, zero, zero + deviation, np.zeros((1, len(PROBABILITIES))))

    @property
    def varies(self) -> bool:
        """Whether the noise was found to be larger in some rows than in others."""
        return bool(self.spread.factors or self.scale.max() > _VARIES * self.scale.min())

    def rescaled(self, ratio: float) -> Calibration:
        """The same, for noise that is so many times as large."""
        return replace(
            self,
            centre=self.centre * ratio,
            scale=self.scale * ratio,
            deviation=self.deviation and self.deviation * ratio,
            given_weight=self.given_weight and self.given_weight.rescaled(ratio),
        )

    def bounds(
        self, X: Matrix, fitted: Floats, leverage: Floats, level: float, weights: Floats | None
    ) -> tuple[Floats, Floats]:
        """The `leverage` is that of a row of average weight. A weight may be NaN or 0: unknown."""
        if self.shift is not None:
            fitted = fitted + on_host(self.shift.height(X))
        if weights is None or self.given_weight is None:
            return self._bounds(X, fitted, leverage, level, None)
        ends, known = self.given_weight._bounds(X, fitted, leverage, level, weights), weights > 0
        if known.all():
            return ends
        lower, upper = np.where(known, ends, self._bounds(X, fitted, leverage, level, None))
        return lower, upper

    def _bounds(
        self, X: Matrix, fitted: Floats, leverage: Floats, level: float, weights: Floats | None
    ) -> tuple[Floats, Floats]:
        spread = self.spread.at(X, fitted, weights)
        centre = fitted + spread * np.interp(fitted, self.knots, self.centre)
        noise = spread * extended(fitted, self.knots, self.scale)
        if self.outcomes is not None:
            mean = np.exp(fitted)
            unsure = leverage * self.outcomes.dispersion * mean**2
            leverage = unsure / np.maximum(self.outcomes.variance(mean, weights), 1e-300)
        if self.deviation is None:
            scale = noise * np.sqrt(1 + leverage)
        else:
            scale = np.sqrt(noise**2 + self.deviation**2 * leverage)
        lower, upper = (
            centre + scale * np.interp(fitted, self.knots, self._quantile(probability))
            for probability in ((1 - level) / 2, (1 + level) / 2)
        )
        lower, upper = np.minimum(lower, upper), np.maximum(lower, upper)
        if self.outcomes is not None:
            lower, upper = (
                self.outcomes.at_scores(end - fitted, mean, weights) for end in (lower, upper)
            )
        if self.positive_from is not None:
            lower[(lower < 0) & (upper > 0) & (fitted >= self.positive_from)] = 0
        return lower, upper

    def _quantile(self, probability: float) -> Floats:
        correction = [np.interp(probability, PROBABILITIES, row) for row in self.correction]
        return t_quantile(self.freedom, probability) + np.array(correction)
