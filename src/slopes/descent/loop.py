"""The descent loop. Every coefficient of a fit comes out of it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain
from math import inf
from typing import Any, Protocol

from slopes import progress
from slopes.descent.point import Point
from slopes.descent.trace import Trace


class Rule(Protocol):
    """A way to choose steps."""

    def steps(self, objective: Any, point: Any) -> Iterator[Point]:
        """The points that follow `point`. They end only if the rule can do no better."""


class Status(StrEnum):
    """Why a run ended."""

    CONVERGED = "converged"
    LOW_ENOUGH = "reached the cost asked for"
    OUT_OF_STEPS = "ran out of steps"
    STALLED = "could not lower the cost further"
    UNCERTIFIED = "could not be shown to be at the minimum"
    DIVERGED = "diverged"
    SEPARATED = "found that the cost falls for ever"


@dataclass(frozen=True)
class Stop:
    """When to end a run."""

    tolerance: float
    steps: int
    above: float = inf

    def status(self, step: int, point: Point) -> Status | None:
        if point.optimality <= self.tolerance:
            return Status.CONVERGED
        if not point.optimality < self.above:  # Written so, it also catches NaN.
            return Status.DIVERGED
        return Status.OUT_OF_STEPS if step >= self.steps else None


@dataclass(frozen=True)
class Run:
    point: Point
    status: Status
    steps: int
    trace: Trace


def minimise(objective: Any, rule: Rule, start: Point, stop: Stop) -> Run:
    """Step from `start` until `stop` says so."""
    trace = Trace()
    status = None
    for step, point in enumerate(chain([start], rule.steps(objective, start))):
        trace.record(step, point)
        progress.working()
        if status := stop.status(step, point):
            break
    trace.finish(step, point)
    return Run(point, status or Status.STALLED, step, trace)
