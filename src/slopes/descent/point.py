"""What descent knows of an objective."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Protocol

from slopes.compute.arrays import Floats


@dataclass(slots=True)
class Point:
    """An objective at the parameters `w`. Not frozen only because a step must be quick to make."""

    w: Any
    cost: Any
    gradient: Floats
    optimality: float
    """How far this is from the minimum, where it is 0. It has no units."""


class Objective(Protocol):
    def at(self, w: Any) -> Point: ...


class Metric(Protocol):
    """A preconditioner: a cheap stand-in for the objective's curvature H."""

    def solve(self, gradient: Floats) -> Floats:
        """About H⁻¹ gradient."""

    def norm(self, gradient: Floats) -> Floats:
        """About √(gradient · H⁻¹ gradient)."""
