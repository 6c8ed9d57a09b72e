"""Tweedie's losses, for counts and amounts. Poisson's and the gamma's are its powers 1 and 2."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import inf, lgamma, log
from typing import Any, ClassVar

import numpy as np

from slopes.compute.arrays import Array, Floats, namespace
from slopes.losses.elementary import exp
from slopes.losses.protocol import Family, Wording


def _terms(y: Array, prediction: Array, power: float) -> tuple[Array, Array, Array]:
    """Outside the powers from 1 to 2 it is not convex, and the expected curvature stands in."""
    high, low = 2 - power, 1 - power
    push = exp(high * prediction)
    pull = y * exp(low * prediction) if low else y
    cost = (push / high if high else prediction) - (pull / low if low else y * prediction)
    return cost, push - pull, high * push - low * pull if 1 < power <= 2 else push


@dataclass(frozen=True)
class Tweedie(Family):
    """∫ (μ − y) / μ^power dμ, from y to the mean. The prediction is the log of the mean."""

    power: float = 1.5
    name: ClassVar[str] = "tweedie"
    formulas = staticmethod(_terms)

    @property
    def parameters(self) -> dict[str, float | str]:
        return {"power": self.power}

    def description(self, scale: str) -> str:
        return f"Tweedie loss of power {self.power:g}."

    @property
    def wording(self) -> Wording:
        high, low = f"{2 - self.power:g}", f"{self.power - 1:g}"
        cost = f"μ^{high}/{high} + y × μ^−{low}/{low} − y^{high}/({high} × {low})"
        costs: dict[float, str] = {1: "μ − y + y × log(y/μ)", 2: "y/μ − log(y/μ) − 1"}
        return Wording(
            loss=f"{self.name} loss" + f" of power {self.power:g}" * bool(self.parameters),
            targets="values above 0" if self.power >= 2 else "values of 0 or more",
            scale="log(mean {})",
            multiplied="rate" if self.power == 1 else "mean",
            cost=f"J = (1/m) Σ ({costs.get(self.power, cost)})",
            derivative="(μ − y)" if self.power == 1 else f"(μ − y) / μ^{low}",
            mean="μ = exp(prediction)",
        )

    @property
    def limits(self) -> tuple[float, float]:
        return 0.0, inf

    @property
    def variance_power(self) -> float:
        return self.power

    def allows(self, y: Array) -> Array:
        return y > 0 if self.power >= 2 else y >= (0 if self.power >= 1 else -inf)

    def link(self, mean: Any) -> Any:
        return np.log(mean)

    def mean(self, prediction: Array) -> Array:
        return exp(prediction)

    mean_slope = mean_bend = mean

    def information(self, prediction: Array) -> Array:
        return exp((2 - self.power) * prediction)

    def value(self, y: Array, prediction: Array) -> Array:
        xp, positive = namespace(y), y > 0
        if xp.all(positive):
            return self._above_zero(y, prediction)
        value = self.terms(y, prediction).cost
        value[positive] = self._above_zero(
            y[positive], xp.broadcast_to(prediction, y.shape)[positive]
        )
        return value

    def _above_zero(self, y: Array, prediction: Array) -> Array:
        """From the log of the mean over the target, so that large counts cancel no digits."""
        gap, high = prediction - namespace(y).log(y), 2 - self.power
        return y**high * (_integral(gap, high) - _integral(gap, high - 1))

    def log_likelihood_from(self, deviance: float, terms: float, weight: float) -> float | None:
        """Its density has no closed form."""
        return None


@dataclass(frozen=True)
class Poisson(Tweedie):
    power: float = field(default=1.0, init=False)
    name: ClassVar[str] = "poisson"
    dispersion: ClassVar[float] = 1.0

    parameters = Family.parameters
    description = Family.description
    log_likelihood_from = Family.log_likelihood_from

    def likelihood_terms(self, y: Floats, weights: Floats) -> Floats:
        from scipy.special import gammaln

        terms, some = np.zeros(len(y)), np.flatnonzero(y)
        counts = y[some]
        terms[some] = weights[some] * (counts * np.log(counts) - counts - gammaln(counts + 1))
        return terms


@dataclass(frozen=True)
class Gamma(Tweedie):
    power: float = field(default=2.0, init=False)
    name: ClassVar[str] = "gamma"

    parameters = Family.parameters
    description = Family.description

    def likelihood_terms(self, y: Floats, weights: Floats) -> Floats:
        return -weights * np.log(y)

    def log_likelihood_from(self, deviance: float, terms: float, weight: float) -> float | None:
        """With the mean deviance for its dispersion, as R has it."""
        if not deviance > 0:
            return None
        shape = weight / deviance
        return terms + weight * (shape * log(shape) - shape - lgamma(shape) - 0.5)


def _integral(end: Array, rate: float) -> Array:
    """Of exp(rate t), from 0 to `end`."""
    return namespace(end).expm1(rate * end) / rate if rate else end
