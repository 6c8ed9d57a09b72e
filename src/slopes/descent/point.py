"""What descent knows of an objective."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from slopes.compute.arrays import Floats
from slopes.errors import InputError, counted, quoted


@dataclass(slots=True)
class Point:
    """An objective at the parameters `w`. Not frozen only because a step must be quick to make."""

    w: Any
    cost: Any
    gradient: Floats
    optimality: float
    """How far this is from the minimum, where it is 0. It has no units."""


def vector_of(values: Any, size: int, called: str) -> Floats:
    """A caller's numbers, one for each parameter, as an array of our own."""
    try:
        vector = np.array(values, dtype=np.float64)
    except (TypeError, ValueError):
        vector = None
    if values is None or vector is None or vector.size != size:
        raise InputError(
            f"{called} must be {counted(size, 'number')}, one for each parameter in the order of "
            f"coef, not {quoted(values)}."
        )
    return vector.reshape(size)


class Objective(Protocol):
    def at(self, w: Any) -> Point: ...


class Metric(Protocol):
    """A preconditioner: a cheap stand-in for the objective's curvature H."""

    def solve(self, gradient: Floats) -> Floats:
        """About H⁻¹ gradient."""

    def norm(self, gradient: Floats) -> Floats:
        """About √(gradient · H⁻¹ gradient)."""
