"""Squared loss, whose minimum is at the mean."""

from __future__ import annotations

from dataclasses import dataclass
from math import log, pi
from typing import ClassVar

from slopes.compute.arrays import Array, namespace
from slopes.losses.protocol import Derivatives, Loss, SampleFit

OF_SQUARES = Derivatives(score=lambda y, residual: residual, curvature=None)


@dataclass(frozen=True)
class Squared(Loss):
    """½ r², where r = y − prediction."""

    name: ClassVar[str] = "squared"
    quadratic: ClassVar[bool] = True
    smeared: ClassVar[bool] = True

    def value(self, y: Array, prediction: Array) -> Array:
        return self.error(y, prediction) / 2

    def gradient(self, y: Array, prediction: Array) -> Array:
        return prediction - y

    def curvature(self, y: Array, prediction: Array) -> Array:
        return namespace(prediction).ones_like(prediction)

    @property
    def arguments(self) -> dict[str, object]:
        return {}

    def description(self, scale: str) -> str:
        return ""

    def error(self, y: Array, prediction: Array) -> Array:
        return (y - prediction) ** 2

    def log_likelihood(self, cost: float, scale: float | None) -> float:
        """Under Gaussian noise, whose likeliest variance is twice the cost."""
        return -(log(4 * pi * cost) + 1) / 2

    def derivatives(self, fit: SampleFit) -> Derivatives:
        return OF_SQUARES
