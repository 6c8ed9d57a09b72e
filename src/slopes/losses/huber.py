"""Huber loss: squared near the line and straight far from it, so that an outlier pulls little."""

from __future__ import annotations

from dataclasses import dataclass, replace
from math import erf, exp, log, pi, sqrt
from typing import ClassVar

from slopes.compute.arrays import Array, namespace
from slopes.losses.corners import RobustLoss, RoundedCorner, never_flat, resolution_of
from slopes.losses.protocol import Derivatives, SampleFit

_WITHIN_EDGE = 0.75
"""Only the rows near the line show the curvature, and they are about this share of all."""
_FALL_OFF = 64
"""Past the edge the curvature falls by this power, so that rounding cannot switch a row off."""


@dataclass(frozen=True)
class Huber(RobustLoss):
    """σ + σ H(r/σ), where H(u) is u² within ±epsilon and goes on straight outside."""

    epsilon: float = 1.35
    scale: float = 1.0
    """σ. A fit finds its own, together with the line."""

    name: ClassVar[str] = "huber"
    smeared: ClassVar[bool] = True

    def value(self, y: Array, prediction: Array) -> Array:
        u = (y - prediction) / self.scale
        clipped = self.rounded.clip(u)
        return self.scale * (1 + clipped * (2 * u - clipped))

    def gradient(self, y: Array, prediction: Array) -> Array:
        return -self.rounded.score(self.rounded.clip((y - prediction) / self.scale))

    def curvature(self, y: Array, prediction: Array) -> Array:
        xp = namespace(y)
        inside = abs(y - prediction) <= self.epsilon * self.scale
        return xp.astype(inside, xp.float64) * (2 / self.scale)

    @property
    def quantile(self) -> float:
        return 0.5

    @property
    def steepness(self) -> float:
        return 4 * self.epsilon

    @property
    def rounded(self) -> RoundedCorner:
        return RoundedCorner(self.epsilon, gain=1.0, tilt=0.0, scale_cost=1.0)

    def description(self, scale: str) -> str:
        return f"Huber loss, scale {scale}."

    def error(self, y: Array, prediction: Array) -> Array:
        return abs(y - prediction)

    def log_likelihood(self, cost: float, scale: float | None) -> float | None:
        """Under Huber's density, which is exp(−H(r/σ)/2) over its area."""
        if not scale:
            return None
        edge = self.epsilon
        area = sqrt(2 * pi) * erf(edge / sqrt(2)) + 2 * exp(-(edge**2) / 2) / edge
        return -log(scale * area) - (cost / scale - 1) / 2

    def derivatives(self, fit: SampleFit) -> Derivatives | None:
        """There are none where so many rows lie on the line that the corner is sharp."""
        assert fit.scale is not None
        fitted, edge = replace(self, scale=fit.scale), self.epsilon * fit.scale
        if edge <= resolution_of(fit):
            return None
        peak = 2 / fit.scale
        derivatives = never_flat(
            lambda y, r: -fitted.gradient(r, 0.0),
            lambda y, r: peak * (edge / namespace(r).clip(abs(r), min=edge)) ** _FALL_OFF,
            peak,
        )
        return replace(derivatives, informative=_WITHIN_EDGE)
