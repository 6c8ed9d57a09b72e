"""A source of rows: map a function over its slices and merge the results."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from itertools import accumulate
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from slopes import progress
from slopes.columns import Numbering, Selection, spelt_out
from slopes.compute.arrays import Floats, Indices
from slopes.compute.policy import Reuse
from slopes.compute.threads import own_threads, side_by_side

T = TypeVar("T")
R = TypeVar("R")

SLICE_CELLS = 2**19
"""A slice of this many numbers stays in cache, yet dwarfs the cost of handling it in Python."""
SAMPLE_ROWS = 20_000
"""Rows enough to learn the shape of the residuals from."""
_GOLDEN = 0x9E3779B97F4A7C15
_RUN = 2**14


def grain_for(width: int) -> int:
    """How many rows of `width` numbers make a slice."""
    return min(max(SLICE_CELLS // max(width, 1), 32), 2**16)


def merge(a: Any, b: Any) -> Any:
    """Combine two slices' results: tuples item by item, anything else by `+`. None is nothing."""
    if a is None or b is None:
        return b if a is None else a
    return tuple(map(merge, a, b)) if isinstance(a, tuple) else a + b


def merge_all(results: Iterable[Any]) -> Any:
    with np.errstate(all="ignore"):
        return reduce(merge, results, None)


def scatter(positions: Numbering, step: int = _GOLDEN) -> Floats:
    """A number in [0, 1) for each row, which depends on its position alone.

    These are the fractional parts of the multiples of an irrational number, step / 2⁶⁴. Any run of
    rows, or every k-th row, is spread evenly, and cutting the rows differently changes nothing.
    """
    return (_multiples(positions, step) >> np.uint64(11)).view(np.int64) * np.float64(2.0**-53)


def _multiples(positions: Numbering, step: int) -> NDArray[np.uint64]:
    return spelt_out(positions).view(np.uint64) * np.uint64(step)


def sampled(positions: Numbering, fraction: float) -> Indices:
    """The rows whose `scatter` is under `fraction`."""
    limit = np.uint64(min(int(fraction * 2**64), 2**64 - 1))
    if not isinstance(positions, range) or len(positions) <= _RUN or positions.step != 1:
        return np.flatnonzero(_multiples(positions, _GOLDEN) < limit)
    # Each run has the first run's numbers, turned round a circle. Those wanted are one arc of it.
    numbers, rows = _first_run_in_order()
    lows = -_multiples(positions[::_RUN], _GOLDEN)
    starts, stops = numbers.searchsorted([lows, lows + limit])
    stops += _RUN * (lows + limit < lows)
    arcs = enumerate(zip(starts.tolist(), stops.tolist(), strict=True))
    chosen = np.concatenate([np.sort(rows[start:stop]) + k * _RUN for k, (start, stop) in arcs])
    return chosen[chosen < len(positions)]


@cache
def _first_run_in_order() -> tuple[NDArray[np.uint64], Indices]:
    """Its numbers, and their rows twice over."""
    numbers = _multiples(range(_RUN), _GOLDEN)
    return np.sort(numbers), np.tile(np.argsort(numbers), 2)


class Part(Protocol):
    """Some rows that can be cut further."""

    @property
    def positions(self) -> Numbering:
        """Where each row stands among all the rows used."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: Selection) -> Self: ...


P = TypeVar("P", bound=Part)


def thin(part: P, fraction: float) -> P:
    """About `fraction` of the rows. A smaller fraction keeps a subset of a larger one's."""
    return part if fraction >= 1 else part[sampled(part.positions, fraction)]


def renumbered(parts: Sequence[P], first: int = 0) -> list[P]:
    """The parts with their positions counted afresh, one after another."""
    starts = accumulate(map(len, parts), initial=first)
    pairs: Iterable[tuple[Any, int]] = zip(parts, starts, strict=False)
    return [replace(part, positions=range(start, start + len(part))) for part, start in pairs]


class Store(Protocol):
    """Where the rows are: in memory, in files or on a cluster."""

    def reduce(self, function: Callable[[Any], R], grain: int, threaded: bool) -> R:
        """Merge, in row order, the results of `function` on slices of at most `grain` rows."""

    def sample(self, size: int) -> Store:
        """About `size` rows, up to SAMPLE_ROWS, spread evenly; or all, if there are no more."""


@dataclass(frozen=True)
class Held:
    """Rows in this process's memory."""

    parts: Sequence[Part]

    def reduce(self, function: Callable[[Any], R], grain: int, threaded: bool) -> R:
        if len(self.parts) == 1 and 0 < len(self.parts[0]) <= grain:
            return function(self.parts[0])

        def on_slice(task: tuple[Part, slice]) -> R:
            progress.working()
            return function(_cut(*task))

        def work(tasks: Iterable[tuple[Part, slice]]) -> R:
            return merge_all(map(on_slice, tasks))

        if not threaded:
            return work(self._slices(grain, 1))
        with own_threads() as threads:
            tasks = self._slices(grain, threads if len(self.parts) == 1 else 1)
            return merge_all(side_by_side(work, tasks, min(threads, len(tasks)) or 1))

    def _slices(self, grain: int, multiple: int) -> list[tuple[Part, slice]]:
        """Each part in equal slices, as many as the threads can share evenly."""
        tasks = []
        for part in self.parts:
            size = len(part)
            count = min(-(-size // (grain * multiple)) * multiple, size)
            tasks += [
                (part, slice(size * i // count, size * (i + 1) // count)) for i in range(count)
            ]
        return tasks

    def sample(self, size: int) -> Held:
        fraction = size / max(sum(map(len, self.parts)), 1)
        if fraction >= 1:
            return self
        return Held([thin(part, fraction) for part in self.parts])


def _cut(part: Part, rows: slice) -> Part:
    return part if rows == slice(0, len(part)) else part[rows]


@dataclass(frozen=True)
class Source(Generic[T]):
    """A store, and the steps that turn each of its slices into a `T` of `width` columns."""

    store: Store
    width: int
    grain: int
    steps: tuple[Callable[[Any], Any], ...] = ()
    on_device: bool = False
    """Work for a GPU goes in larger slices, and stays on the caller's thread and stream."""
    reuse: Reuse = Reuse.ARRAYS
    has_offset: bool = False

    def map(self, step: Callable[[T], R], width: int | None = None) -> Source[R]:
        """The same rows after one more step. Nothing is read until `reduce`."""
        width = self.width if width is None else width
        return self._with(width, self.grain, (*self.steps, step))

    def cut(self, grain: int) -> Source[T]:
        """The same rows in slices of at most `grain`."""
        return self._with(self.width, grain, self.steps)

    def _with(self, width: int, grain: int, steps: tuple[Callable[[Any], Any], ...]) -> Source[Any]:
        """Far quicker than `replace`."""
        return Source(self.store, width, grain, steps, self.on_device, self.reuse, self.has_offset)

    def densely_cut(self) -> Source[T]:
        """The same rows in slices small enough to write out every column of."""
        return self.cut(grain_for(self.width))

    def sample(self, size: int = SAMPLE_ROWS) -> Source[T]:
        sample = self.store.sample(size)
        return self if sample is self.store else replace(self, store=sample)

    def reduce(self, function: Callable[[T], R]) -> R:
        """One pass: the merged results of `function`, which never sees an empty slice."""
        grain = self.grain * (64 if self.on_device else 1)
        return self.store.reduce(
            partial(_through, (*self.steps, function)), grain, not self.on_device
        )


def _through(steps: tuple[Callable[[Any], Any], ...], value: Any) -> Any:
    # NaN and overflow are found in a pass's results, and reported from there with their place.
    with np.errstate(all="ignore"):
        for step in steps:
            if not len(value):
                return None
            value = step(value)
    return value
