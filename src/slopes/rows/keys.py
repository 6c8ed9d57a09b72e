"""What may tie rows together besides their inputs: a group, clusters, or a time.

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
FEWEST_TIMES = 12
"""Fewer times cannot show that the noise runs on from one to the next."""


@dataclass(frozen=True)
class Clusters:
    """Sets of rows whose noise may be alike in any way. Their key numbers them from 0."""

    name: str
    count: int

    @property
    def key(self) -> str:
        return f"cluster {self.name}"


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

    @property
    def times(self) -> tuple[TimeColumn, ...]:
        return self.possible_times if self.time is None else (self.time,)


NO_KEYS = Keys()


def rows_to_show_spacing(count: int) -> int:
    """Among so many of `count` random values, about 8 pairs are too close to be even."""
    return int(4 * count**0.5) + FEWEST_TIMES


def evenly_spaced(values: Floats, count: int) -> NDArray[np.bool_]:
    """For each row of `values`, whether no two are closer than half the mean step of `count` such.

    That allows for rounding, weekends and missing times. If it holds for all `count` values of a
    column, it holds for any few of them, so a few are enough to rule most columns out.
    """
    if values.shape[1] < 2:
        return np.ones(len(values), dtype=np.bool_)
    values = np.sort(values)
    closest = (values[:, 1:] - values[:, :-1]).min(axis=1)
    return is_even_step(closest, values[:, -1] - values[:, 0], count)


def is_even_step(step: Floats, span: Floats, count: Any) -> NDArray[np.bool_]:
    """Whether it is over half the mean step of `count` values that reach over `span`."""
    return step * (2 * (count - 1)) > span
