"""Newton's rule, for a loss whose curvature changes from point to point."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from slopes.compute.arrays import Floats
from slopes.descent.point import Point

P = TypeVar("P", bound=Point)

_BACKTRACKS = 40
_DAMPING_FACTOR = 30
_LEAST_DAMPING = 1e-10


class Curved(Protocol[P]):
    """An objective that knows its curvature at each point."""

    def after(self, point: P, step: Floats, damping: float) -> P:
        """`damping`, from 0 to 1, lends curvature to the rows that have little of their own."""

    def newton_step(self, point: P, damping: float) -> Floats:
        """To the minimum of the quadratic that matches the objective at this point."""

    def improves(self, point: P, trial: P, step: Floats) -> bool: ...


@dataclass(frozen=True)
class Newton:
    """Take Newton's step, and back up if it was too far. Each success lowers the damping."""

    damping: float
    until: Callable[[Any], bool] | None = None
    """Whether a point is one from which another rule would do better."""

    def steps(self, objective: Curved[P], point: P) -> Iterator[P]:
        damping = self.damping
        while not (self.until and self.until(point)):
            step = objective.newton_step(point, damping)
            if not np.isfinite(step).all():
                return
            damping = max(damping / _DAMPING_FACTOR, _LEAST_DAMPING)
            for _ in range(_BACKTRACKS):
                trial = objective.after(point, step, damping)
                if objective.improves(point, trial, step):
                    break
                step, damping = step / 3, min(damping * _DAMPING_FACTOR, 1.0)
            else:
                return
            yield (point := trial)
