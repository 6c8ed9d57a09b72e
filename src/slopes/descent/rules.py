"""Step rules for a smooth cost, from the textbook's to the one that needs no rate."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from slopes.compute.arrays import Floats
from slopes.descent.point import Metric, Objective, Point, vector_of
from slopes.descent.quadratic import RidgeObjective
from slopes.descent.schedule import Schedule, rates

Update: TypeAlias = Callable[[Floats, Floats], ArrayLike]
"""From the parameters and their gradient to the next parameters."""

_HALVINGS = 40
_LEAST_MOVE, _IDLE_STEPS = 1e-10, 3
"""A search that moves the parameters by under this share, so many times running, is stuck."""


@dataclass(frozen=True)
class GradientDescent:
    """Step downhill, every parameter at once."""

    rate: float
    schedule: Schedule | None = None

    def steps(self, objective: Objective, point: Point) -> Iterator[Point]:
        for rate in rates(self.rate, self.schedule):
            w, gradient = point.w, point.gradient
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
    schedule: Schedule | None = None

    def steps(self, objective: Objective, point: Point) -> Iterator[Point]:
        velocity = np.zeros_like(point.w)
        for rate in rates(self.rate, self.schedule):
            velocity = self.momentum * velocity - rate * point.gradient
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
            if not (curvature := direction @ change) > 0:
                return
            rate, last_size = size / curvature, size
            point = objective.at(point.w + rate * direction, point.gradient + rate * change)
            if point.optimality <= self.recheck_below:
                point = objective.at(point.w)
            yield point


@dataclass(frozen=True)
class NonlinearConjugateGradient:
    """Polak and Ribière's rule, for a cost that is no parabola. It searches for each step."""

    gradient_at: Callable[[Floats], Floats]

    def steps(self, objective: Objective, point: Point) -> Iterator[Point]:
        direction, rate, idle = -point.gradient, 1.0, 0
        while idle < _IDLE_STEPS and point.gradient.any():
            last, rate = point, self._lowest_along(point.w, direction, rate)
            yield (point := objective.at(point.w + rate * direction))
            moved = np.abs(point.w - last.w).max() > _LEAST_MOVE * np.abs(point.w).max()
            idle = 0 if moved else idle + 1
            turn = point.gradient @ (point.gradient - last.gradient)
            beta = max(float(turn / (last.gradient @ last.gradient)), 0)
            direction = beta * direction - point.gradient
            if direction @ point.gradient >= 0:
                direction = -point.gradient

    def _lowest_along(self, w: Floats, direction: Floats, guess: float) -> float:
        """The rate at which the cost stops falling, by bisection."""
        low, high = 0.0, guess
        while self.gradient_at(w + high * direction) @ direction < 0:
            low, high = high, 2 * high
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            if self.gradient_at(w + middle * direction) @ direction < 0:
                low = middle
            else:
                high = middle
        return high


@dataclass(frozen=True)
class Adam:
    """Momentum, with each parameter's step divided by the recent size of its gradient."""

    rate: float
    schedule: Schedule | None = None
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8

    def steps(self, objective: Objective, point: Point) -> Iterator[Point]:
        mean = square = np.zeros_like(point.w)
        for t, rate in enumerate(rates(self.rate, self.schedule), start=1):
            mean = self.beta1 * mean + (1 - self.beta1) * point.gradient
            square = self.beta2 * square + (1 - self.beta2) * point.gradient**2
            size = np.sqrt(square / (1 - self.beta2**t)) + self.epsilon
            yield (point := objective.at(point.w - rate * mean / (1 - self.beta1**t) / size))


@dataclass(frozen=True)
class Stochastic:
    """Step down the gradient of a few rows, a fresh few each time."""

    rate: float
    batches: Callable[[], Iterator[Callable[[Point], Floats]]]
    """Starts a sequence of mini-batches, each of which gives its gradient at a point."""
    schedule: Schedule | None = None

    def steps(self, objective: Objective, point: Point) -> Iterator[Point]:
        for rate, gradient_at in zip(rates(self.rate, self.schedule), self.batches(), strict=False):
            yield (point := objective.at(point.w - rate * gradient_at(point)))


@dataclass(frozen=True)
class OwnRule:
    """A student's function. It works on copies, so that `w -= …` cannot rewrite the trace."""

    update: Update

    def steps(self, objective: Objective, point: Point) -> Iterator[Point]:
        while True:
            w = self.update(point.w.copy(), point.gradient.copy())
            yield (point := objective.at(vector_of(w, len(point.w), "What your rule returns")))
