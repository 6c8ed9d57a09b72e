"""Whether the noise runs on in time, and if so, how long a stretch must be to outlast it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from slopes.compute.arrays import Floats, on_host, widened
from slopes.losses.protocol import Derivatives
from slopes.rows.block import Block, Rows
from slopes.rows.keys import Clusters
from slopes.rows.line import Line
from slopes.rows.timeline import Timeline

FEWEST_STRETCHES, MOST_STRETCHES = 4, 32
_RUNS_ON = 1.5
"""So many standard errors of correlation. Missing a true one costs more than a false alarm."""
_SHARED = 2.0
"""So many show that rows at one time share their noise."""
_MEMORIES_A_STRETCH = 5
"""A stretch holds so many times the span over which the noise counts as one draw."""


@dataclass(frozen=True)
class Serial:
    """What the residuals showed along a time."""

    time: str
    correlation: float
    """From one time to the next."""
    stretches: int
    """How many serve as clusters. 0 if the rows count as independent."""
    runs_on: bool = False
    """Whether the correlation is why. If not, it is that rows at one time share their noise."""

    @property
    def clusters(self) -> Clusters:
        return Clusters(f"stretches of {self.time}", self.stretches)

    def keyed(self, timeline: Timeline, block: Block) -> Block:
        """The block with each row's stretch among its keys."""
        return block.with_key(self.clusters.key, timeline.stretches(self.stretches, block))


def serial_along(timeline: Timeline, rows: Rows, line: Line, derivatives: Derivatives) -> Serial:
    """From one pass."""
    sums, squares, fourths = rows.reduce(partial(_sums_by_time, timeline, line, derivatives))
    total, noise = sums @ sums, squares.sum()
    if len(timeline) < FEWEST_STRETCHES or not total > 1e-12 * noise:  # As with an effect a time.
        return Serial(timeline.column.name, 0.0, 0)
    correlation = float(sums[1:] @ sums[:-1] / total)
    stretches = int(stretches_for(correlation, len(timeline)))
    runs_on = stretches > 0 or timeline.share < 1
    if not stretches and timeline.counts.sum() / timeline.share > len(timeline):
        chance = np.sqrt(
            2 * max((squares / noise) @ (squares / noise) - fourths.sum() / noise**2, 0)
        )
        if total / noise - 1 > _SHARED * chance + 1e-9:
            stretches = min(len(timeline), MOST_STRETCHES)
    return Serial(timeline.column.name, correlation, stretches, runs_on)


def stretches_for(correlation: Any, times: Any) -> Any:
    """The most of 4, 8, 16 and 32 that are each long enough; 0 if chance explains `correlation`."""
    draws = times * (1 - correlation) / (1 + np.maximum(correlation, 0))
    most = np.clip(draws / _MEMORIES_A_STRETCH, FEWEST_STRETCHES, MOST_STRETCHES)
    return 2 ** np.log2(most).astype(np.intp) * (correlation * np.sqrt(times) > _RUNS_ON)


def _sums_by_time(timeline: Timeline, line: Line, derivatives: Derivatives, block: Block) -> Floats:
    """Of the scores, their squares and their fourth powers."""
    score = on_host(block.weighted(derivatives.score(widened(block.y), line.residual(block))))
    places, square = timeline.places(block), score * score
    return np.array(
        [np.bincount(places, each, len(timeline)) for each in (score, square, square**2)]
    )
