"""Quantile loss, whose minimum leaves a given share of the rows below the line."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import log
from statistics import NormalDist
from typing import ClassVar

from slopes.checks import check_range
from slopes.compute.arrays import Array, namespace
from slopes.losses.corners import RobustLoss, RoundedCorner, kernel_width, never_flat, resolution_of
from slopes.losses.protocol import Derivatives, SampleFit

_FEWEST_BEYOND = 2.5
_TAIL_POWER = 1.25
"""Only the rows in a tail show its density. With this power, simulated intervals cover."""


@dataclass(frozen=True)
class Quantile(RobustLoss):
    """q r above the line and (q − 1) r below, where r = y − prediction."""

    quantile: float = 0.5

    name: ClassVar[str] = "quantile"

    def __post_init__(self) -> None:
        check_range("quantile", self.quantile, 0, 1)

    def value(self, y: Array, prediction: Array) -> Array:
        residual = y - prediction
        return abs(residual) / 2 + (self.quantile - 0.5) * residual

    def gradient(self, y: Array, prediction: Array) -> Array:
        xp = namespace(y)
        return xp.astype(y < prediction, xp.float64) - self.quantile

    def curvature(self, y: Array, prediction: Array) -> Array:
        """Zero but at the corner, where it has no value."""
        return namespace(prediction).zeros_like(prediction)

    @property
    def epsilon(self) -> float:
        return 0.0

    @property
    def steepness(self) -> float:
        return 1.0

    @property
    def rounded(self) -> RoundedCorner:
        return RoundedCorner(1.0, gain=0.25, tilt=self.quantile - 0.5, scale_cost=0.0)

    @property
    def parameters(self) -> dict[str, float | str]:
        return {} if self.quantile == 0.5 else {"quantile": self.quantile}

    @property
    def share_below(self) -> float:
        return self.quantile

    def description(self, scale: str) -> str:
        return f"Quantile {self.quantile:g}."

    def log_likelihood(self, cost: float, scale: float | None) -> float:
        """Under the asymmetric Laplace distribution, whose likeliest scale is the cost."""
        return log(self.quantile * (1 - self.quantile) / cost) - 1

    def derivatives(self, fit: SampleFit) -> Derivatives | None:
        """The corner's curvature is the density of the residuals at 0, by Powell's kernel.

        There is none where so many rows lie on the line that the kernel has no width, or where
        hardly any is to be expected beyond it.
        """
        on_line, width = resolution_of(fit), kernel_width(fit, self.quantile)
        beyond = fit.count * min(self.quantile, 1 - self.quantile)
        if width <= on_line or beyond < _FEWEST_BEYOND:
            return None
        peak = NormalDist().pdf(0) / width
        derivatives = never_flat(
            lambda y, r: -self.gradient(r, -on_line),
            lambda y, r: peak * namespace(r).exp(-((r / width) ** 2) / 2),
            peak,
        )
        balance = 4 * self.quantile * (1 - self.quantile)
        return replace(derivatives, informative=balance**_TAIL_POWER)
