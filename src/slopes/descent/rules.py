"""Step rules for a smooth cost, from the textbook's to the one that needs no rate."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from slopes.compute.arrays import Floats
from slopes.descent.point import Metric, Objective, Point
from slopes.descent.quadratic import RidgeObjective


@dataclass(frozen=True)
class GradientDescent:
    """Step downhill, every parameter at once."""

    rate: float

    def steps(self, objective: Objective, point: Point) -> Iterator[Point]:
        w, rate = point.w, self.rate
        while True:
            gradient = point.gradient
            w = w - rate * gradient
            yield (point := objective.at(w))


@dataclass(frozen=True)
class Preconditioned:
    """Step downhill in whitened variables, where the contours are round and the right rate is 1.

    On squared loss the first step lands on the least-squares line. Later ones remove rounding.
    """

    metric: Metric

    def steps(self, objective: Objective, point: Point) -> Iterator[Point]:
        while True:
            yield (point := objective.at(point.w - self.metric.solve(point.gradient)))


@dataclass(frozen=True)
class Momentum:
    """Keep part of the last step, like a heavy ball: speed builds up along a flat valley."""

    rate: float
    momentum: float

    def steps(self, objective: Objective, point: Point) -> Iterator[Point]:
        velocity = np.zeros_like(point.w)
        while True:
            velocity = self.momentum * velocity - self.rate * point.gradient
            yield (point := objective.at(point.w + velocity))


@dataclass(frozen=True)
class ConjugateGradient:
    """Go to the lowest point along each direction, in directions that undo no earlier step."""

    metric: Metric
    recheck_below: float = 0.0
    """The gradient is carried from step to step. Below this optimality it is computed afresh."""

    def steps(self, objective: RidgeObjective, point: Point) -> Iterator[Point]:
        direction, last_size = np.zeros_like(point.w), 1.0
        while True:
            downhill = -self.metric.solve(point.gradient)
            size = -float(point.gradient @ downhill)
            direction = downhill + (size / last_size) * direction
            change = objective.curvature(direction)
            if not direction @ change > 0:
                return
            rate, last_size = size / (direction @ change), size
            point = objective.at(point.w + rate * direction, point.gradient + rate * change)
            if point.optimality <= self.recheck_below:
                point = objective.at(point.w)
            yield point


@dataclass(frozen=True)
class Adam:
    """Momentum, with each parameter's step divided by the recent size of its gradient."""

    rate: float

    def steps(self, objective: Objective, point: Point) -> Iterator[Point]:
        mean = square = np.zeros_like(point.w)
        for step in count(1):
            mean = 0.9 * mean + 0.1 * point.gradient
            square = 0.999 * square + 0.001 * point.gradient**2
            size = np.sqrt(square / (1 - 0.999**step)) + 1e-8
            yield (point := objective.at(point.w - self.rate * mean / (1 - 0.9**step) / size))


@dataclass(frozen=True)
class Stochastic:
    """Step down the gradient of a few rows, a fresh few each time."""

    rate: float
    batches: Callable[[], Iterator[Callable[[Point], Floats]]]
    """Starts a sequence of mini-batches, each of which gives its gradient at a point."""
    patience: float = np.inf
    """The steps after which the rate has halved. Only a falling rate lets the noise die down."""

    def steps(self, objective: Objective, point: Point) -> Iterator[Point]:
        for step, gradient_at in enumerate(self.batches()):
            rate = self.rate / (1 + step / self.patience)
            yield (point := objective.at(point.w - rate * gradient_at(point)))
