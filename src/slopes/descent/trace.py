"""The record of a fit's run, in bounded memory."""

from __future__ import annotations

import numpy as np

from slopes.descent.point import Point

MAX_POINTS = 10_001
_NOTHING = np.empty(0)


class Trace:
    """The cost and optimality along a run.

    When it is full, it forgets every other step and records half as often.
    """

    def __init__(self) -> None:
        self.points: dict[int, Point] = {}
        self._stride = 1

    def record(self, step: int, point: Point) -> None:
        if step % self._stride == 0:
            self.finish(step, point)
            if len(self.points) > MAX_POINTS:
                self._stride *= 2
                self.points = {k: own for k, own in self.points.items() if k % self._stride == 0}

    def finish(self, step: int, point: Point) -> None:
        """Record a step whatever the stride."""
        self.points[step] = Point(None, point.cost, _NOTHING, point.optimality)
