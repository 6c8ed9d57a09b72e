"""What a loss must have. It is a function of one row's target and its linear prediction."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol, TypeAlias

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
    def family(self) -> Family | None:
        """Itself, if the linear prediction is a link of the target's mean and not the target."""
        return None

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


class RowTerms(NamedTuple):
    """All that a Newton step needs of each row. They share their exponentials."""

    cost: Array
    """The loss, but for a term in the target alone."""
    gradient: Array
    curvature: Array


Formulas: TypeAlias = Callable[[Array, Array, float], tuple[Array, Array, Array]]
"""`RowTerms` from the target, the prediction and the variance's power.

It is a plain function, in arithmetic and `elementary.py` alone, so that it can be compiled too.
"""


@dataclass(frozen=True)
class Wording:
    """How a summary speaks of a family."""

    loss: str
    targets: str
    """Those that it takes."""
    scale: str
    """What the linear prediction is, with {} for the target."""
    multiplied: str
    """What e to the power of a coefficient multiplies."""
    cost: str
    """The mean of `taught_value`, as a course writes it."""
    derivative: str
    """That of one row's by its prediction."""
    mean: str
    """How the mean in those follows from the prediction."""


class Family(Loss, Protocol):
    """A generalised linear model's loss: half a deviance, through a link such as the log-odds."""

    dispersion: ClassVar[float | None] = None
    """The variance over its variance function, if the distribution fixes it."""
    formulas: ClassVar[staticmethod[[Array, Array, float], tuple[Array, Array, Array]]]

    @property
    def family(self) -> Family:
        return self

    @property
    @abstractmethod
    def wording(self) -> Wording: ...

    @property
    @abstractmethod
    def limits(self) -> tuple[float, float]:
        """Of the mean. No finite prediction reaches a target that lies on one."""

    @property
    @abstractmethod
    def variance_power(self) -> float | None:
        """The variance goes as this power of the mean. None where the mean is a probability."""

    @abstractmethod
    def allows(self, y: Array) -> Array:
        """Which targets are in its range."""

    @abstractmethod
    def link(self, mean: Any) -> Any:
        """Of a number, or of a NumPy array."""

    @abstractmethod
    def mean(self, prediction: Array) -> Array:
        """The inverse of the link."""

    @abstractmethod
    def mean_slope(self, prediction: Array) -> Array: ...

    @abstractmethod
    def mean_bend(self, prediction: Array) -> Array:
        """The second derivative."""

    def terms(self, y: Array, prediction: Array) -> RowTerms:
        return RowTerms(*self.formulas(y, prediction, self.variance_power or 0.0))

    @abstractmethod
    def information(self, prediction: Array) -> Array:
        """The curvature that is to be expected, were the target at its mean."""

    def unit(self, level: float) -> float:
        """What a change in the linear prediction is set against, near this level."""
        return 1.0

    def taught_value(self, y: Array, prediction: Array) -> Array:
        """The classroom's. It may differ from `value` by a term in the target alone."""
        return self.value(y, prediction)

    def likelihood_terms(self, y: Floats, weights: Floats) -> Floats:
        """Each row's part in the log-likelihood that does not depend on the fit."""
        return 0 * y

    def log_likelihood_from(self, deviance: float, terms: float, weight: float) -> float | None:
        """`terms` and `weight` are the sums of `likelihood_terms` and of the weights."""
        return terms - deviance / 2

    def gradient(self, y: Array, prediction: Array) -> Array:
        return self.terms(y, prediction).gradient

    def curvature(self, y: Array, prediction: Array) -> Array:
        return self.terms(y, prediction).curvature

    def error(self, y: Array, prediction: Array) -> Array:
        """The deviance."""
        return 2 * self.value(y, prediction)

    def derivatives(self, fit: SampleFit) -> Derivatives | None:
        """Its standard errors are those of its working rows: see `inference/working.py`."""
        return None
