"""The published formulas for rows that share their noise: CR1 and Newey–West."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import ClassVar

import numpy as np

from slopes.compute.arrays import Floats, Indices, on_host
from slopes.inference.sandwich import Bread, Errors, Sandwich, Scores
from slopes.inference.whitened import WhitenedFit
from slopes.moments.keyed import KeyedSums, compact, sums_by_place
from slopes.rows.keys import Clusters
from slopes.rows.timeline import Timeline

_ROUNDING = 1e-18
"""Clusters' scores that add up to this share of the noise are zero, but for rounding."""


@dataclass(frozen=True)
class ClusterSums:
    """A row for each cluster that has any rows, in order."""

    keys: Indices
    counts: Floats
    leverages: Floats
    scores: Floats
    """Σ score (1, x − anchor)"""

    @staticmethod
    def part(scores: Scores, fit: WhitenedFit, keys: Indices, count: int) -> KeyedSums:
        """A block's part, where each row has one of `count` possible keys."""
        present, places = compact(keys, count)
        size, score, leverage = len(present), on_host(scores.score), on_host(scores.of_columns)
        sums = sums_by_place(scores.block.X, fit.anchor, score, places, size, scores.block.compiled)
        beside = np.bincount(places, minlength=size), np.bincount(places, leverage, size)
        return KeyedSums(((present, np.column_stack([*beside, sums])),))

    @classmethod
    def of(cls, parts: KeyedSums) -> ClusterSums:
        keys, sums = parts.total()
        if not (has_rows := sums[:, 0] > 0).all():
            keys, sums = keys[has_rows], sums[has_rows]
        return cls(keys, sums[:, 0], sums[:, 1], sums[:, 2:])


@dataclass(frozen=True)
class ByCluster(Errors):
    """The rows of a cluster may share their noise in any way."""

    ways: tuple[Clusters, ...]
    """One way to cluster the rows, or two."""

    @property
    def clusters(self) -> tuple[Clusters, ...]:
        return self.ways

    def accumulate(self, scores: Scores, fit: WhitenedFit) -> tuple[KeyedSums, ...]:
        """The sums of each way's clusters and then, if there are two, those of their cells."""
        counts = [way.count for way in self.clusters]
        keys = [scores.block.keys[way.key] for way in self.clusters]
        if len(keys) == 2:
            keys.append(keys[0].astype(np.int64) * counts[1] + keys[1])
            counts.append(prod(counts))
        return tuple(
            ClusterSums.part(scores, fit, own, count)
            for own, count in zip(keys, counts, strict=True)
        )

    @property
    def fewest(self) -> int:
        return min(way.count for way in self.clusters)


@dataclass(frozen=True)
class CR1(ByCluster):
    """Two ways add up, less their cells, which both have counted (Cameron, Gelbach and Miller)."""

    kind: ClassVar[str] = "cluster"

    def covariance(self, total: tuple[KeyedSums, ...], bread: Bread) -> Sandwich:
        ways = [ClusterSums.of(parts) for parts in total]
        meat = np.zeros(2 * bread.fit.root.shape[1:])
        for sums, sign in zip(ways, (1, 1, -1), strict=False):
            whitened, count = sums.scores @ bread.fit.root, len(sums.keys)
            count = count if bread.nested is None else self.fewest  # As fixest has it.
            meat += sign * count / (count - 1) * (whitened.T @ whitened)
        nothing_left = np.trace(meat) < _ROUNDING * bread.dispersion
        return Sandwich(
            bread.around(meat, (bread.count - 1) / (bread.freedom + (bread.nested or 0))),
            self.fewest - 1,
            lost=np.eye(len(meat)) if nothing_left else None,
            clusters=self.fewest,
            cluster_leverage=float(ways[0].leverages.max()),
        )


@dataclass(frozen=True)
class NeweyWest(Errors):
    """Scores up to `lags` times apart count together, the less the further apart they are.

    Rows at one time are summed first, as Driscoll and Kraay do.
    """

    timeline: Timeline
    """With every time in it."""
    lags: int

    kind: ClassVar[str] = "newey-west"

    def accumulate(self, scores: Scores, fit: WhitenedFit) -> KeyedSums:
        return ClusterSums.part(scores, fit, self.timeline.places(scores.block), len(self.timeline))

    def covariance(self, total: KeyedSums, bread: Bread) -> Sandwich:
        # Two scores are in as many windows of lags + 1 times as Bartlett's weight for them says.
        window, scores = self.lags + 1, ClusterSums.of(total).scores @ bread.fit.root
        running = np.cumsum(np.pad(scores, ((window, self.lags), (0, 0))), axis=0)
        windows = running[window:] - running[:-window]
        whitened = bread.around(windows.T @ windows / window, bread.count / bread.freedom)
        one_row_a_time = len(scores) == bread.count
        freedom = bread.freedom if one_row_a_time else min(len(scores) - 1, bread.freedom)
        return Sandwich(whitened, freedom, clusters=len(scores))
