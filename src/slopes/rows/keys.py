"""What may tie rows together besides their inputs: a group, clusters, a time or effects.

A block carries each row's value of these among its `keys`.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slopes.compute.arrays import Floats

GROUP = "group"
"""The key of the group that each row is fitted with, numbered from 0."""
LEVERAGE = "leverage"
"""The key of the leverage that fixed effects give each row, once they have been taken out."""
FEWEST_TIMES = 12
"""Fewer times cannot show that the noise runs on from one to the next."""
_LOOSEST = 4
"""Evenly spaced values are never closer than their mean step over this."""
_MOST_REPEATS = 3
"""Of rows that were entered twice."""


@dataclass(frozen=True)
class Clusters:
    """Sets of rows whose noise may be alike in any way. Their key numbers them from 0."""

    name: str
    count: int

    @property
    def key(self) -> str:
        return f"cluster {self.name}"


@dataclass(frozen=True)
class FixedEffect:
    """A fixed effect. Its key numbers its levels from 0."""

    name: str
    """As it is written in a formula."""
    count: int

    @property
    def key(self) -> str:
        return f"effect {self.name}"


@dataclass(frozen=True)
class TimeColumn:
    name: str
    guessed: bool = False
    """Whether it is time only if it proves to be evenly spaced, as a few of its values are."""

    @property
    def key(self) -> str:
        return f"time {self.name}"


@dataclass(frozen=True)
class Keys:
    clusters: tuple[Clusters, ...] = ()
    time: TimeColumn | None = None
    possible_times: tuple[TimeColumn, ...] = ()
    """Where no time and no cluster is named, the inputs that may be time."""
    effects: tuple[FixedEffect, ...] = ()

    @property
    def times(self) -> tuple[TimeColumn, ...]:
        return self.possible_times if self.time is None else (self.time,)


NO_KEYS = Keys()


def rows_to_show_spacing(count: int) -> int:
    """Among so many of `count` random values, about 8 pairs are too close to be even."""
    return int((8 * _LOOSEST * count) ** 0.5) + FEWEST_TIMES


def evenly_spaced(values: Floats, count: int) -> NDArray[np.bool_]:
    """For each row of `values`, whether it can be some of `count` evenly spaced ones.

    If that holds for all the values of a column, it holds for any few of them, so a few are enough
    to rule most columns out.
    """
    if values.shape[1] < 2:
        return np.ones(len(values), dtype=np.bool_)
    values = np.sort(np.ascontiguousarray(values))
    steps = values[:, 1:] - values[:, :-1]
    repeats = steps == 0
    steps[repeats] = np.inf
    return are_even(steps.min(axis=1), repeats.sum(axis=1), values[:, -1] - values[:, 0], count)


def are_even(step: Floats, repeats: Any, span: Any, count: Any) -> NDArray[np.bool_]:
    """From the least `step` between different values. It allows for rounding, gaps and slips."""
    few_repeats = repeats <= np.minimum(count // 50, _MOST_REPEATS)
    return few_repeats & (step * (_LOOSEST * (count - 1)) > span)
