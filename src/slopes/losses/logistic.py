"""Logistic loss, for a yes or a no, or for the share of some trials that came out yes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from slopes.compute.arrays import Array, Floats, namespace
from slopes.losses.elementary import exp, log1p_of_share, sign
from slopes.losses.protocol import Family, Wording

_LARGEST_EXPONENT = 709.0


def _terms(y: Array, prediction: Array, power: float) -> tuple[Array, Array, Array]:
    """They go by the less likely outcome, so that nothing overflows and nothing cancels."""
    side = sign(prediction)
    odds = exp(-side * prediction)
    likelier = 1 / (1 + odds)
    unlikelier, miss = odds * likelier, (0.5 + side / 2) - y
    cost = log1p_of_share(odds) + miss * prediction
    return cost, miss - side * unlikelier, unlikelier * likelier


@dataclass(frozen=True)
class Logistic(Family):
    """−y log p − (1 − y) log(1 − p), less its least. The prediction is the log-odds of p."""

    name: ClassVar[str] = "logistic"
    dispersion: ClassVar[float] = 1.0
    formulas = staticmethod(_terms)

    @property
    def wording(self) -> Wording:
        return Wording(
            loss="logistic loss",
            targets="two labels, or shares from 0 to 1",
            scale="log-odds({})",
            multiplied="odds",
            cost="J = −(1/m) Σ (y × log(p) + (1 − y) × log(1 − p))",
            derivative="(p − y)",
            mean="p = 1 / (1 + exp(−prediction))",
        )

    @property
    def limits(self) -> tuple[float, float]:
        return 0.0, 1.0

    @property
    def variance_power(self) -> None:
        return None

    def allows(self, y: Array) -> Array:
        return (y >= 0) & (y <= 1)

    def link(self, mean: Any) -> Any:
        return np.log(mean / (1 - mean))

    def mean(self, prediction: Array) -> Array:
        xp = namespace(prediction)
        return 1 / (1 + xp.exp(xp.clip(-prediction, max=_LARGEST_EXPONENT)))

    def mean_slope(self, prediction: Array) -> Array:
        odds = namespace(prediction).exp(-abs(prediction))
        return odds / (1 + odds) ** 2

    def mean_bend(self, prediction: Array) -> Array:
        return -self.mean_slope(prediction) * namespace(prediction).tanh(prediction / 2)

    def information(self, prediction: Array) -> Array:
        return self.mean_slope(prediction)

    def value(self, y: Array, prediction: Array) -> Array:
        return self.terms(y, prediction).cost - _entropy(y)

    def taught_value(self, y: Array, prediction: Array) -> Array:
        return self.terms(y, prediction).cost

    def likelihood_terms(self, y: Floats, weights: Floats) -> Floats:
        """The weights are the numbers of trials."""
        if not (y * (1 - y)).any():
            return 0 * y
        from scipy.special import gammaln

        ways = gammaln(weights + 1) - gammaln(weights * y + 1) - gammaln(weights * (1 - y) + 1)
        return ways - weights * _entropy(y)


def _entropy(y: Array) -> Array:
    xp, between = namespace(y), (y > 0) & (y < 1)
    if not xp.any(between):
        return 0.0
    share = xp.where(between, y, 0.5)
    return xp.where(between, -share * xp.log(share) - (1 - share) * xp.log1p(-share), 0.0)
