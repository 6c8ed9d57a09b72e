"""A run for the classroom, which keeps the parameters, the gradient and the cost of each step.

No rule looks at the cost. So a stretch of steps is taken first, and then all its costs are found in
one array call, which takes less time than a few of the steps.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from math import ceil, inf

import numpy as np
from numpy.typing import NDArray

from slopes import progress
from slopes.compute.arrays import Floats, Indices
from slopes.descent.loop import Status
from slopes.descent.point import Point
from slopes.descent.trace import MAX_POINTS

MAX_NUMBERS = 2_000_000
"""Of parameters kept. With many of them, fewer steps are."""
_FIRST_STRETCH, _LONGEST_STRETCH = 32, 1024


@dataclass(frozen=True)
class History:
    """The run as arrays, a row for each step kept. A long run keeps up to about 10,000 of them."""

    step: Indices
    cost: Floats
    parameters: Floats
    gradient: Floats

    @property
    def gradient_norm(self) -> Floats:
        return np.hypot.reduce(np.abs(self.gradient), axis=1)

    def __getitem__(self, rows: slice | Indices | NDArray[np.bool_]) -> History:
        return History(self.step[rows], self.cost[rows], self.parameters[rows], self.gradient[rows])

    @classmethod
    def joined(cls, parts: list[History]) -> History:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(frozen=True)
class Plan:
    """When a run ends, and which steps it keeps."""

    steps: int
    below: float = -inf
    above: float = inf
    at_rest: Callable[[History], NDArray[np.bool_]] | None = None
    """At which steps there is nothing left to gain."""
    coasts: bool = False
    """Whether the rule can move on from where the gradient is zero. It must then rest twice."""
    singly: bool = False
    """Whether to take no step past the last, as when a step is dear or calls a student's code."""
    every: int = 1

    def keeps(self, steps: Indices, width: int) -> NDArray[np.bool_]:
        """All if there is room. Otherwise the first tenth of the room, and then some evenly."""
        room = min(MAX_POINTS, MAX_NUMBERS // width)
        stride = 1 if self.steps < room else ceil(self.steps / (0.8 * room))
        if stride >= self.every:
            stride = ceil(stride / self.every) * self.every
        elif self.every < 10 * stride:
            stride = self.every
        printed = steps % max(self.every, stride) == 0
        return (steps < room // 10) | (steps % stride == 0) | printed


@dataclass(frozen=True)
class Recording:
    history: History
    """It always holds the last two steps."""
    costs: Floats
    """Of every step, kept or not."""
    status: Status


def record(points: Iterator[Point], costs_of: Callable[[Floats], Floats], plan: Plan) -> Recording:
    """Follow the points, of which the first is step 0, until they or the plan end."""
    kept, costs, taken = [], [], 0
    recent: History | None = None
    status = None
    while status is None:
        length = 1 if plan.singly else min(max(taken, _FIRST_STRETCH), _LONGEST_STRETCH)
        chunk = list(islice(points, min(length, plan.steps + 1 - taken)))
        if not chunk:
            status = Status.OUT_OF_STEPS if taken > plan.steps else Status.STALLED
            break
        w = np.array([point.w for point in chunk])
        gradient = np.array([point.gradient for point in chunk])
        new = History(np.arange(taken, taken + len(w)), costs_of(w), w, gradient)
        recent = new if recent is None else History.joined([recent[-2:], new])
        last, status = _ending(recent, plan)
        recent, new = recent[recent.step <= last], new[new.step <= last]
        costs.append(new.cost)
        kept.append(new[plan.keeps(new.step, w.shape[1])])
        taken += len(w)
        progress.report("Descending", taken / (plan.steps + 1))
    assert recent is not None
    history, end = History.joined(kept), recent[-2:]
    history = History.joined([history[history.step < end.step[0]], end])
    return Recording(history, np.concatenate(costs), status)


def _ending(recent: History, plan: Plan) -> tuple[int, Status | None]:
    """The last of these steps that belongs to the run, and why it ends there, if it does."""
    resting = np.zeros(len(recent.step), np.bool_) if plan.at_rest is None else plan.at_rest(recent)
    if plan.coasts:
        resting = resting & np.append(False, resting[:-1])
    finite = np.isfinite(recent.cost) & np.isfinite(recent.gradient).all(axis=1)
    low, high = recent.cost < plan.below, recent.cost > plan.above
    ends = ~finite | high | low | resting
    if not ends.any():
        return int(recent.step[-1]), None
    k = int(ends.argmax())
    step = int(recent.step[k])
    if not finite[k]:
        return step - 1, Status.DIVERGED
    if high[k]:
        return step, Status.DIVERGED
    return step, Status.LOW_ENOUGH if low[k] else Status.CONVERGED
