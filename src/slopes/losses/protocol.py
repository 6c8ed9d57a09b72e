"""What a loss must have. It is a function of one row's target and its linear prediction."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from slopes.compute.arrays import Array, Floats


class PointwiseLoss(Protocol):
    """All that a caller's own loss needs. Each method takes arrays, and gives a value a row."""

    @abstractmethod
    def value(self, y: Array, prediction: Array, /) -> Array:
        """What each row costs. It must be convex in the prediction."""

    @abstractmethod
    def gradient(self, y: Array, prediction: Array, /) -> Array:
        """The derivative of the value by the prediction."""

    @abstractmethod
    def curvature(self, y: Array, prediction: Array, /) -> Array:
        """The derivative of the gradient by the prediction."""


@dataclass(frozen=True)
class SampleFit:
    """How a finished fit lies among an even sample of its rows."""

    y: Floats
    residual: Floats
    count: int
    """How many rows the sample was drawn from."""
    scale: float | None
    """The σ that was fitted with the line, if the loss has one."""


@dataclass(frozen=True)
class Derivatives:
    """A loss's derivatives as standard errors need them.

    They take the residual in place of the prediction, because it is known to more digits.
    """

    score: Callable[[Array, Array], Array]
    """Minus the gradient, from the target and the residual."""
    curvature: Callable[[Array, Array, Array], Array] | None
    """From the target, the residual and the leverage. None is 1 in every row."""
    informative: float = 1.0
    """The share of the rows' degrees of freedom that is left, if few show how sure the fit is."""


class Loss(PointwiseLoss, Protocol):
    """A loss as a fit uses it. A new one most often starts from `SmoothLoss`."""

    name: ClassVar[str]
    quadratic: ClassVar[bool] = False
    """Whether the cost depends on the rows only through their moments."""
    smeared: ClassVar[bool] = False
    """Whether it aims at the mean, so that undoing a transformed target needs a correction."""

    @property
    def parameters(self) -> dict[str, float | str]:
        """Those that a model file keeps beside the name. The class is called with them."""
        return {}

    @property
    def arguments(self) -> dict[str, object]:
        """The keywords of `slopes.fit` that ask for this loss."""
        return {"loss": self.name, **self.parameters}

    @property
    def share_below(self) -> float | None:
        """The share of the rows that the fit is to leave below it, if that is its aim."""
        return None

    def description(self, scale: str) -> str:
        """A sentence for a summary. `scale` is the fitted σ as text, where there is one."""
        return f"{self.name.capitalize()} loss."

    def error(self, y: Array, prediction: Array) -> Array:
        """What a held-out row is scored by."""
        return self.value(y, prediction)

    def log_likelihood(self, cost: float, scale: float | None) -> float | None:
        """Of the average row, from its `value` at the minimum. None if no noise is implied."""
        return None

    def largest_pull(self, y: Floats) -> float:
        """A bound on the mean gradient of a z-scored slope, at the best flat line through `y`."""
        return float(np.sqrt(np.mean(self.gradient(y, np.full_like(y, y.mean())) ** 2)))

    @abstractmethod
    def derivatives(self, fit: SampleFit) -> Derivatives | None:
        """Those for this fit's standard errors. None where it can have none."""
