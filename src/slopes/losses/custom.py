"""A caller's own loss, of which nothing is known but its value and two derivatives."""

from __future__ import annotations

from dataclasses import dataclass
from inspect import signature
from typing import Any, ClassVar, Protocol

import numpy as np

from slopes.compute.arrays import Array, beside, on_host
from slopes.errors import InputError, listed
from slopes.losses.smooth import SmoothLoss

_METHODS = "value", "gradient", "curvature"


class DifferentiableLoss(Protocol):
    """All that the textbook's rules need of a loss. Each method gives a value a row."""

    def value(self, y: Array, prediction: Array, /) -> Array: ...

    def gradient(self, y: Array, prediction: Array, /) -> Array: ...


@dataclass(frozen=True, repr=False)
class Custom(SmoothLoss):
    title: str
    """The name of its class."""
    methods: DifferentiableLoss | None = None
    """A model file keeps only the title, since predicting needs no more."""

    name: ClassVar[str] = "custom"

    @classmethod
    def of(cls, methods: DifferentiableLoss, needed: tuple[str, ...] = _METHODS) -> Custom:
        if isinstance(methods, type):
            raise InputError(f"loss needs an instance, not a class. Write {methods.__name__}().")
        title = type(methods).__name__
        if lacking := [name for name in needed if not takes(getattr(methods, name, None), 2)]:
            raise InputError(
                f"A loss is a name, or an object with the methods {listed(needed)}, each of "
                f"(y, prediction). This {title} lacks such a {listed(lacking)}."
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
        if self.methods is None:
            raise InputError(f"A model file does not hold the code of {self.title}. Fit it again.")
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


def takes(function: Any, count: int) -> bool:
    """Whether it can be called with so many arguments."""
    try:
        signature(function).bind(*range(count))
    except TypeError:
        return False
    except ValueError:  # Compiled code may not say what it takes.
        return True
    return True
