"""The record of a run, in bounded memory."""

from __future__ import annotations

import numpy as np

from slopes.descent.point import Point

MAX_POINTS = 10_001
MAX_NUMBERS = 2_000_000
_NOTHING = np.empty(0)


class Trace:
    """The cost and optimality along a run and, if `every` is set, the parameters and gradient too.

    When it is full, it forgets every other step and records half as often. Multiples of `every`
    are thinned in the same way, but on their own account.
    """

    def __init__(self, every: int = 0) -> None:
        self.points: dict[int, Point] = {}
        self.every = every
        self._stride = 1

    def record(self, step: int, point: Point) -> None:
        if self._stride == 1 or self._keeps(step):
            self.finish(step, point)
            if len(self.points) > MAX_POINTS or (
                self.every and len(self.points) * len(point.gradient) > MAX_NUMBERS
            ):
                self._thin()

    def finish(self, step: int, point: Point) -> None:
        """Record a step whatever the stride."""
        if not self.every:
            point = Point(None, point.cost, _NOTHING, point.optimality)
        self.points[step] = point

    def _keeps(self, step: int) -> bool:
        return step % self._stride == 0 or (self.every > 0 and step % self.every == 0)

    def _thin(self) -> None:
        self._stride *= 2
        if 0 < self.every < self._stride:
            self.every *= 2
        self.points = {step: point for step, point in self.points.items() if self._keeps(step)}
