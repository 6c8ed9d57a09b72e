"""Each loss in the form that a course writes it, on a target that may have been z-scored."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from slopes.compute.arrays import Array, namespace
from slopes.losses.custom import Custom, DifferentiableLoss
from slopes.losses.huber import Huber
from slopes.losses.names import LossName, loss_named
from slopes.losses.protocol import Family, Loss
from slopes.losses.quantile import Quantile
from slopes.losses.smooth import SmoothLoss

_NARROWEST, _SHARP = 1e-7, 1e-3
"""Shares of the target's spread: the least that Huber's delta may be, and where it is a corner."""
_DIFFERENCE = 1e-6
"""The share of the target's spread over which a gradient is differenced."""


def loss_to_descend(
    loss: LossName | DifferentiableLoss, quantile: float | None, power: float | None
) -> Loss:
    """As `loss_named`, but a caller's own needs no curvature."""
    if isinstance(loss, str | None) or (quantile, power) != (None, None):
        return loss_named(loss, quantile, power)  # type: ignore[arg-type]  # It refuses an object here.
    return Custom.of(loss, needed=("value", "gradient"))


@dataclass(frozen=True)
class TaughtLoss:
    loss: DifferentiableLoss
    """Of the target and the prediction, in the units descended in."""
    share: float
    """What turns a fit's objective into this cost, so that a penalty keeps its balance."""
    formula: str
    """The cost, in which r is the prediction less the target."""
    derivative: str
    """That of one row's loss by its prediction."""
    constants: dict[str, float] = field(default_factory=dict)
    cornered: bool = False
    """Whether its gradient jumps at the minimum, so that a fixed rate cannot come to rest."""
    where: str = "r = prediction − y"


def as_taught(loss: Loss, unit: float, spread: float, sigma: float | None) -> TaughtLoss:
    """The target is divided by `unit`. `spread` and a fit's `sigma` are in its own units.

    Huber's corner is fixed at 1.35 `sigma`.
    """
    if loss.quadratic:
        return TaughtLoss(loss, 1 / unit**2, "J = (1/2m) Σ residual²", "r")
    if family := loss.family:
        words = family.wording
        return TaughtLoss(_AsTaught(family), 1.0, words.cost, words.derivative, where=words.mean)
    match loss:
        case Huber():
            assert sigma is not None
            sigma = max(sigma, _NARROWEST * spread)
            delta = loss.epsilon * sigma / unit
            return TaughtLoss(
                _FixedHuber(delta),
                sigma / (2 * unit**2),
                "J = (1/m) Σ (r²/2 if |r| ≤ delta, else delta × (|r| − delta/2))",
                "clip(r, −delta, delta)",
                {"delta": delta},
                cornered=sigma < _SHARP * spread,
            )
        case Quantile():
            return TaughtLoss(
                loss,
                1 / unit,
                "J = (1/m) Σ max(−quantile × r, (1 − quantile) × r)",
                "(1 − quantile if r > 0, else −quantile)",
                {"quantile": loss.quantile},
                cornered=True,
            )
    formula = f"J = (1/m) Σ {loss!r}.value(y, prediction)"
    return TaughtLoss(loss, 1 / unit, formula, f"{loss!r}.gradient(y, prediction)")


def for_fitting(loss: Loss, centre: float, unit: float, spread: float) -> Loss:
    """The loss whose fit is the true minimum, where the target is scaled by `centre` and `unit`."""
    return _OnScaledTarget(loss, centre, unit, spread) if isinstance(loss, Custom) else loss


@dataclass(frozen=True)
class _AsTaught:
    family: Family

    def value(self, y: Array, prediction: Array) -> Array:
        return self.family.taught_value(y, prediction)

    def gradient(self, y: Array, prediction: Array) -> Array:
        return self.family.gradient(y, prediction)


@dataclass(frozen=True)
class _FixedHuber:
    """With its corner where `fit` finds it, so that both have the same minimum."""

    delta: float

    def value(self, y: Array, prediction: Array) -> Array:
        clipped = self.gradient(y, prediction)
        return clipped * (prediction - y - clipped / 2)

    def gradient(self, y: Array, prediction: Array) -> Array:
        return np.clip(prediction - y, -self.delta, self.delta)


@dataclass(frozen=True, repr=False)
class _OnScaledTarget(SmoothLoss):
    """A student's loss sees the target as the descent does. It need not have a curvature."""

    own: Loss
    centre: float
    unit: float
    spread: float

    name: ClassVar[str] = Custom.name

    def value(self, y: Array, prediction: Array) -> Array:
        return self.unit * self.own.value(self._scaled(y), self._scaled(prediction))

    def gradient(self, y: Array, prediction: Array) -> Array:
        return self.own.gradient(self._scaled(y), self._scaled(prediction))

    def curvature(self, y: Array, prediction: Array) -> Array:
        h = _DIFFERENCE * self.spread
        high, low = self.gradient(y, prediction + h), self.gradient(y, prediction - h)
        change = high - low
        return namespace(y).where(abs(change) > 1e-12 * abs(high), change, 0.0) / (2 * h)

    def _scaled(self, values: Array) -> Array:
        return (values - self.centre) / self.unit

    def __repr__(self) -> str:
        return repr(self.own)
