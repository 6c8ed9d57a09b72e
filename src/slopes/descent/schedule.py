"""How the rate changes from step to step."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, repeat
from typing import Any, Literal, TypeAlias

import numpy as np

from slopes.checks import check_range

ScheduleName: TypeAlias = Literal["constant", "inverse", "exponential"]
Schedule: TypeAlias = Callable[[int], float]
"""From the number of steps taken so far to what the rate is multiplied by."""


@dataclass(frozen=True)
class InverseDecay:
    half_life: float

    def __call__(self, step: int) -> float:
        return 1 / (1 + step / self.half_life)


@dataclass(frozen=True)
class ExponentialDecay:
    half_life: float

    def __call__(self, step: int) -> float:
        return 0.5 ** (step / self.half_life)


def rates(rate: float, schedule: Schedule | None) -> Iterator[Any]:
    """The rate of each step. With no schedule it is constant."""
    if schedule is None:
        return repeat(np.array(rate))  # NumPy would make this array again at every step.
    return (rate * _checked(schedule(step), step) for step in count())


def _checked(factor: float, step: int) -> float:
    check_range(f"The schedule's value at step {step}", factor, 0, closed=True)
    return factor
