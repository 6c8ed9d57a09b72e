"""A caller's own loss, of which nothing is known but its value and two derivatives."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from slopes.compute.arrays import Array, beside, on_host
from slopes.errors import InputError, listed
from slopes.losses.corners import kernel_share, kernel_width, never_flat, resolution_of
from slopes.losses.protocol import Derivatives, Loss, PointwiseLoss, SampleFit

_METHODS = "value", "gradient", "curvature"


@dataclass(frozen=True, repr=False)
class Custom(Loss):
    title: str
    """The name of its class."""
    methods: PointwiseLoss | None = None
    """A model file keeps only the title, since predicting needs no more."""

    name: ClassVar[str] = "custom"

    @classmethod
    def of(cls, methods: PointwiseLoss) -> Custom:
        if isinstance(methods, type):
            raise InputError(f"loss needs an instance, not a class. Write {methods.__name__}().")
        title = type(methods).__name__
        if lacking := [name for name in _METHODS if not callable(getattr(methods, name, None))]:
            raise InputError(
                f"A loss is a name, or an object with the methods {listed(_METHODS)}, each of "
                f"(y, prediction). This {title} lacks {listed(lacking)}."
            )
        trial, mean = np.array([-1.0, 0.5, 2.0]), getattr(methods, "mean", None)
        if callable(mean) and not np.array_equal(mean(trial), trial):
            raise InputError(
                f"{title}.mean is a link, and a loss of your own must predict the target itself."
            )
        return cls(title, methods)

    def value(self, y: Array, prediction: Array) -> Array:
        return self._call("value", y, prediction)

    def gradient(self, y: Array, prediction: Array) -> Array:
        return self._call("gradient", y, prediction)

    def curvature(self, y: Array, prediction: Array) -> Array:
        return self._call("curvature", y, prediction)

    def _call(self, method: str, y: Array, prediction: Array) -> Array:
        """The caller's code gets NumPy arrays of its own, wherever the rows are."""
        own_y, own_prediction = np.array(on_host(y)), np.array(on_host(prediction))
        values = getattr(self.methods, method)(own_y, own_prediction)
        constant = method == "curvature" and isinstance(values, int | float)
        if np.shape(values) != own_y.shape and not constant:
            raise InputError(
                f"{self.title}.{method} must give one number for each row, but for "
                f"{len(own_y):,} rows it gave the shape {np.shape(values)}. Do not sum or average."
            )
        return beside(values + np.zeros(len(own_y)), y)

    @property
    def parameters(self) -> dict[str, float | str]:
        return {"title": self.title}

    @property
    def arguments(self) -> dict[str, object]:
        return {"loss": self}

    def __repr__(self) -> str:
        return f"{self.title}()"

    def description(self, scale: str) -> str:
        return f"{self.title} loss."

    def derivatives(self, fit: SampleFit) -> Derivatives | None:
        """A loss that is all but a V curves only at the few rows that the fit has moved onto.

        Those would make it seem far too sure. So then the curvature is averaged over a bandwidth,
        as a quantile's is.
        """
        own = self.curvature(fit.y, fit.y - fit.residual)
        below = float(np.clip(np.mean(fit.residual < 0), 0.01, 0.99))
        share_curved = own.mean() ** 2 / (own**2).mean() if own.any() else 0.0
        width = kernel_width(fit, below)

        def score(y: Array, residual: Array) -> Array:
            return -self.gradient(y, y - residual)

        def averaged(y: Array, residual: Array) -> Array:
            return (score(y, residual + width) - score(y, residual - width)) / (2 * width)

        if share_curved >= kernel_share(below, fit.count):
            return never_flat(score, lambda y, r: self.curvature(y, y - r), float(own.mean()))
        if width <= resolution_of(fit):
            return None
        return never_flat(score, averaged, float(averaged(fit.y, fit.residual).max()))
