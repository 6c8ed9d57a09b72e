"""Whether the noise runs on in time, and if so, how long a stretch must be to outlast it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from slopes.compute.arrays import Floats, Indices, on_host, widened
from slopes.losses.protocol import Derivatives
from slopes.rows.block import Block, Rows
from slopes.rows.keys import FEWEST_TIMES, Clusters, Keys
from slopes.rows.line import Line
from slopes.rows.timeline import Timeline

_FEWEST_STRETCHES, _MOST_STRETCHES = 4, 32
_RUNS_ON = 1.5
"""So many standard errors of correlation. Missing a true one costs more than a false alarm."""
_SHORT = 75
"""Fewer times show less than is there, so less is asked of them."""
_SPANS, _DRIFTS = (16, 64, 256, 1024), 2.5
"""A slow drift under quick noise shows only in the sums over so many spans of time. As there are
several tries, so many standard errors are asked, unless the noise is known to run on."""
_FINER, _GROWS = 16, 2.0
"""A drift also makes those sums larger than spans so many times shorter would have them. So many
standard errors of that are asked."""
_SHARED = 2.0
"""So many show that rows at one time share their noise."""
_MEMORIES_A_STRETCH = 5
"""A stretch holds so many times the span over which the noise counts as one draw."""


@dataclass(frozen=True)
class Serial:
    """What the residuals showed along a time."""

    time: str
    correlation: float | None
    """From one time to the next. None if each time has an effect of its own, which leaves none."""
    stretches: int
    """How many serve as clusters. 0 if the rows count as independent."""
    runs_on: bool = False
    """Whether that is why. If not, it is that rows at one time may share their noise."""
    shared: float = field(default=0.0, compare=False)
    """Where there are stretches, about how much of a row's noise is common to its time."""

    @property
    def clusters(self) -> Clusters:
        return Clusters(f"stretches of {self.time}", self.stretches)

    def keyed(self, timeline: Timeline, block: Block) -> Block:
        """The block with each row's stretch among its keys."""
        return block.with_key(self.clusters.key, timeline.stretches(self.stretches, block))


def serial_along(
    timeline: Timeline, rows: Rows, line: Line, derivatives: Derivatives, keys: Keys
) -> Serial:
    """From one pass."""
    sums, squares, fourths = rows.reduce(partial(_sums_by_time, timeline, line, derivatives))
    name, times, total, noise = timeline.column.name, len(timeline), sums @ sums, squares.sum()
    if not total > 1e-12 * noise:
        return Serial(name, None, 0)
    found = stretches_of(sums, np.array([times]))
    correlation, stretches = float(found[0][0]), int(found[1][0])
    shared = float(total / noise * timeline.share / timeline.counts.mean())
    if stretches:
        return Serial(name, correlation, min(stretches, times), True, shared)
    if not (timeline.repeats or timeline.share < 1):
        return Serial(name, correlation, 0)
    shares = squares / noise
    chance = np.sqrt(2 * max(shares @ shares - fourths.sum() / noise**2, 0))
    # Few times cannot show it, and clusters hide it. If the time was named, it is then assumed.
    assumed = keys.time is not None and timeline.repeats and (keys.clusters or times < FEWEST_TIMES)
    if assumed or total / noise - 1 > _SHARED * chance + 1e-9:
        return Serial(name, correlation, min(times, _MOST_STRETCHES), not timeline.repeats, shared)
    return Serial(name, correlation, 0)


def stretches_of(sums: Floats, lengths: Indices) -> tuple[Floats, Indices]:
    """Each series' correlation, and the most stretches that outlast its noise; 0 if it has none.

    The series, of these `lengths`, follow one another in `sums`.
    """
    series = np.arange(len(lengths)).repeat(lengths)
    correlation = _correlations(sums, series, len(lengths))
    runs_on = correlation * np.sqrt(lengths) > _RUNS_ON * np.minimum(lengths / _SHORT, 1)
    runs_on &= lengths >= _FEWEST_STRETCHES
    stretches = np.where(runs_on, _outlasting(correlation, lengths), 2 * _MOST_STRETCHES)
    places = np.arange(len(sums)) - (np.cumsum(lengths) - lengths)[series]
    onward = correlation.clip(0, 1 - 1e-9)
    expected = np.bincount(series, sums * sums, len(lengths)) * (1 + onward) / (1 - onward)
    squares = {count: np.zeros(len(lengths)) for count in _SPANS}
    for count in (count for count in reversed(_SPANS) if 3 * count <= lengths.max()):
        long = lengths >= 3 * count
        own, number = long[series], int(long.sum())
        spans = ((np.cumsum(long) - 1)[series] * count + places * count // lengths[series])[own]
        by_span: Any = np.bincount(spans, sums[own])
        slow = _correlations(by_span, np.arange(number).repeat(count), number)
        drifts = slow * np.sqrt(count) > np.where(runs_on[long], _RUNS_ON, _DRIFTS)
        squares[count][long] = (by_span**2).reshape(number, count).sum(axis=1)
        usual = np.maximum(expected, squares.get(_FINER * count, 0))
        drifts |= (squares[count] > usual * (1 + _GROWS * np.sqrt(2 / count)))[long]
        fewer = np.minimum(stretches[long], _outlasting(np.maximum(slow, 0), count))
        stretches[long] = np.where(drifts, fewer, stretches[long])
    return correlation, stretches * (stretches <= _MOST_STRETCHES)


def _correlations(values: Floats, series: Indices, count: int) -> Floats:
    onward = np.bincount(series[1:], values[1:] * values[:-1] * (series[1:] == series[:-1]), count)
    return onward / np.maximum(np.bincount(series, values * values, count), 1e-300)


def _outlasting(correlation: Floats, times: Indices | int) -> Indices:
    """The most of 4, 8, 16 and 32 stretches that are each long enough."""
    draws = times * (1 - correlation) / (1 + np.maximum(correlation, 0))
    most = np.clip(draws / _MEMORIES_A_STRETCH, _FEWEST_STRETCHES, _MOST_STRETCHES)
    return 2 ** np.log2(most).astype(np.intp)


def _sums_by_time(timeline: Timeline, line: Line, derivatives: Derivatives, block: Block) -> Floats:
    """Of the scores, their squares and their fourth powers."""
    score = on_host(block.weighted(derivatives.score(widened(block.y), line.residual(block))))
    places, square = timeline.places(block), score * score
    return np.array(
        [np.bincount(places, each, len(timeline)) for each in (score, square, square**2)]
    )
