"""Finding the `Spread` that some errors follow.

It is a product of factors, one for each thing that the errors surely follow. A factor is a steady
trend, a step, or a size for each bin or level: whichever the errors make likeliest. The size of an
error is judged by its square root, which is nearly normal, and which one far row hardly moves.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from slopes.compute.arrays import Floats, Indices
from slopes.inference.spread import Followed, SpreadFactor

_SMALLEST_BIN = 12
_SMALLEST_LEVEL = 5
_END_BINS = np.array([1 / 128, 127 / 128, 1 / 512, 511 / 512])
"""The finest bins are finer still at both ends, where a skewed input has most of its range."""
_LEAST_ROUGHNESS = 0.18
"""The squared coefficient of variation of √|error|, for normal errors."""
_SURE = 4.0
"""Twice the log of the likelihood ratio that is wanted of the only thing tried."""
_WORTH_A_LOOK = 2.0
"""So many standard errors between the rows below and above some value of an input."""
_TREND_BINS = 16
_PRICE_OF_BIN, _PRICE_OF_STEP = 2.5, 6.0
"""What a bin, or a step that may be put anywhere, must gain beyond a trend."""
_MOST_FACTORS = 6
_POWERS = (1.0, 0.75, 0.5, 0.25, 0.0)
_WEIGHT_KNOTS = 33


@dataclass(frozen=True)
class Suspect:
    """Something that the noise may follow, with its value in each row of a sample."""

    followed: Followed
    values: Floats

    @cached_property
    def order(self) -> Indices:
        return np.argsort(self.values)

    def bins(self, count: int, smallest: int) -> Indices:
        """Each row's, among about `count`. The finest are finer still at both ends."""
        shares = np.append(np.arange(1, count) / count, _END_BINS if count >= _TREND_BINS else [])
        runs = bins_of(self.values[self.order], shares, smallest)
        bins = np.empty(len(self.values), dtype=np.intp)
        bins[self.order] = np.arange(len(runs)).repeat([run.stop - run.start for run in runs])
        return bins

    @cached_property
    def binnings(self) -> list[Indices]:
        counts = [count for count in (4, 8, 16, 32) if count * _SMALLEST_BIN <= len(self.values)]
        return [self.bins(count, _SMALLEST_BIN) for count in counts]

    @cached_property
    def trend_bins(self) -> Indices:
        return self.bins(_TREND_BINS, _SMALLEST_LEVEL)


@dataclass(frozen=True)
class _Measured:
    factor: SpreadFactor
    gain: float
    """Twice the log of its likelihood ratio."""
    parameters: float


def bins_of(ordered: Floats, shares: Floats, smallest: int) -> list[slice]:
    """Runs of sorted values that end at these `shares` of them. Equal values stay together."""
    cuts, edges = [0, len(ordered)], ordered[(shares * len(ordered)).astype(np.intp)]
    befores, afters = ordered.searchsorted(edges, "left"), ordered.searchsorted(edges, "right")
    for before, after in zip(befores.tolist(), afters.tolist(), strict=True):
        for cut in (before, after) if after - before > smallest else (before,):
            if min(abs(cut - other) for other in cuts) >= smallest:
                cuts.append(cut)
    return [slice(*ends) for ends in pairwise(sorted(cuts))]


def power_of_weights(errors: Floats, weights: Floats, repeats: float) -> float:
    """1, as weights are precisions, unless the errors surely say otherwise, as a survey's do."""
    roots, logs = _roots(errors), np.log(weights) - np.log(weights).mean()
    means = np.array([np.mean(roots * np.exp(logs * power / 4)) for power in _POWERS])
    gain = 2 * len(errors) * np.log(means[0] / means.min()) / _LEAST_ROUGHNESS / repeats
    return _POWERS[int(means.argmin())] if gain > _SURE else 1.0


def weight_as_factor(suspects: Sequence[Suspect], sizes: Floats) -> SpreadFactor | None:
    """The `sizes` that the weights give the rows, as a function of one input, if they are one."""
    for suspect in suspects:
        values, own = suspect.values[suspect.order], sizes[suspect.order]
        steps, rounding = np.diff(own), 1e-6 * own[1:]
        steady = (steps > -rounding).all() or (steps < rounding).all()
        knots, first = np.unique(values, return_index=True)
        if (np.abs(steps) < rounding)[np.diff(values) == 0].all():
            if suspect.followed.by_level:
                return SpreadFactor(suspect.followed, knots, own[first])
            if steady:
                some = np.unique(np.linspace(0, len(knots) - 1, _WEIGHT_KNOTS).astype(np.intp))
                return SpreadFactor(suspect.followed, knots[some], own[first[some]])
    return None


def factors_of(
    errors: Floats, suspects: Sequence[Suspect], repeats: float
) -> tuple[tuple[SpreadFactor, ...], float]:
    """The factors, and how many parameters they amount to. `repeats` errors are worth one.

    The surest is added in turn, and each time the earlier ones are measured again.
    """
    roots, wanted = _roots(errors), _SURE + 2 * np.log(len(suspects) or 1)
    chosen: dict[int, _Measured] = {}

    def size(k: int) -> Floats:
        return np.sqrt(chosen[k].factor.at(suspects[k].values))

    while len(chosen) < _MOST_FACTORS and len(roots) >= 2 * _SMALLEST_BIN * repeats:
        others = {k: suspect for k, suspect in enumerate(suspects) if k not in chosen}
        tried = {k: _measured(others[k], roots, repeats) for k in _promising(others, roots)}
        best = max(tried, key=lambda k: round(tried[k].gain, 6), default=None)
        if best is None or tried[best].gain < wanted:
            break
        chosen[best] = tried[best]
        roots = roots / size(best)
        for k in 2 * list(chosen) if len(chosen) > 1 else ():
            roots = roots * size(k)
            chosen[k] = _measured(suspects[k], roots, repeats)
            roots = roots / size(k)
    found = chosen.values()
    return tuple(each.factor for each in found), sum(each.parameters for each in found)


def _roots(errors: Floats) -> Floats:
    roots = np.sqrt(np.abs(errors))
    return roots / (roots.mean() or 1.0) + 1e-3


def _promising(suspects: dict[int, Suspect], roots: Floats) -> list[int]:
    """The categories, and the three numbers at some value of which the errors change most."""
    numeric = [k for k, suspect in suspects.items() if not suspect.followed.by_level]
    best = set()
    if numeric:
        change = _changes(roots[np.array([suspects[k].order for k in numeric])]).max(axis=1)
        best = {numeric[j] for j in np.argsort(-change)[:3] if change[j] > _WORTH_A_LOOK}
    return [k for k, suspect in suspects.items() if k in best or suspect.followed.by_level]


def _changes(roots: Floats) -> Floats:
    """After each value along the last axis, how many standard errors the two sides differ by."""
    count = roots.shape[-1]
    below, centred = np.arange(1, count), roots - roots.mean()
    noise = np.sqrt(below * (1 - below / count)) * (centred.std() or 1.0)
    noise[: _SMALLEST_BIN - 1] = noise[count - _SMALLEST_BIN :] = np.inf
    return np.abs(np.cumsum(centred, axis=-1)[..., :-1]) / noise


def _measured(suspect: Suspect, roots: Floats, repeats: float) -> _Measured:
    if suspect.followed.by_level:
        levels = _Bins.of(suspect.values.astype(np.intp), suspect, roots, repeats)
        # A level that the sample lacks has the usual size.
        return levels.shrunk(np.arange(len(levels.counts) + 1.0))
    return max(_shapes(suspect, roots, repeats), key=lambda shape: shape.gain)


def _shapes(suspect: Suspect, roots: Floats, repeats: float) -> Iterator[_Measured]:
    yield _Bins.of(suspect.trend_bins, suspect, roots, repeats).trend()
    for numbers in suspect.binnings:
        bins = _Bins.of(numbers, suspect, roots, repeats)
        yield bins.shrunk(bins.middles)
    ordered = suspect.values[suspect.order]
    changes = _changes(roots[suspect.order]) * (ordered[1:] > ordered[:-1])
    if changes.any():
        below, above = ordered[changes.argmax() :][:2]
        sides = _Bins.of((suspect.values > below).astype(np.intp), suspect, roots, repeats)
        yield sides.step(np.array([ordered[0], below, above, ordered[-1]]))


@dataclass(frozen=True)
class _Bins:
    """The errors' sizes in some bins of one suspect."""

    followed: Followed
    counts: Indices
    middles: Floats
    means: Floats
    """Of the roots."""
    noise: float
    """The variance of one root over its bin's mean, were the errors normal and independent."""

    @classmethod
    def of(cls, bins: Indices, suspect: Suspect, roots: Floats, repeats: float) -> _Bins:
        counts = np.bincount(bins)
        middles, means = (
            np.bincount(bins, values) / np.maximum(counts, 1) for values in (suspect.values, roots)
        )
        within = roots / means[bins] - 1
        variance = float(within @ within) / max(len(roots) - int(np.count_nonzero(counts)), 1)
        return cls(
            suspect.followed, counts, middles, means, repeats * max(variance, _LEAST_ROUGHNESS)
        )

    def _gain(self, logs: Floats) -> float:
        """Of taking the roots' sizes to be exp(logs), and not alike, by the gamma likelihood."""
        total = self.counts.sum()
        alike, own = self.counts @ self.means, self.counts @ (self.means * np.exp(-logs))
        return float(2 * (total * np.log(alike / own) - self.counts @ logs) / self.noise)

    def _factor(self, knots: Floats, logs: Floats) -> SpreadFactor:
        return SpreadFactor(self.followed, knots, np.exp(2 * logs).round(6))

    def trend(self) -> _Measured:
        """Straight in the log of the errors' size, against the logit of a bin's rank."""
        ranks = (np.cumsum(self.counts) - self.counts / 2) / self.counts.sum()
        scores = np.log(ranks / (1 - ranks))
        scores -= np.average(scores, weights=self.counts)
        weighted = self.counts * scores
        slope = float(weighted @ np.log(self.means)) / (float(weighted @ scores) or 1.0)
        logs = slope * scores
        return _Measured(self._factor(self.middles, logs), self._gain(logs), 1)

    def step(self, knots: Floats) -> _Measured:
        """Two bins, with a knot at each end of each."""
        logs = np.log(self.means) - np.average(np.log(self.means), weights=self.counts)
        return _Measured(self._factor(knots, logs.repeat(2)), self._gain(logs) - _PRICE_OF_STEP, 3)

    def shrunk(self, knots: Floats) -> _Measured:
        """A size for each bin, shrunk towards the others' by as much as chance could explain."""
        full, logs = np.flatnonzero(self.counts >= _SMALLEST_LEVEL), np.zeros(len(knots))
        if len(full) < 2:
            return _Measured(self._factor(knots, logs), 0.0, 0)
        noise, departures = self.noise / self.counts[full], np.log(self.means[full])
        departures -= np.average(departures, weights=self.counts[full])
        # The true departures are taken to be normal, with the likeliest of these variances.
        variances = np.append(0, np.geomspace(1e-4, 10, 16))[:, None] + noise
        deviances = (departures**2 / variances + np.log(variances)).sum(axis=1)
        kept = 1 - noise / variances[deviances.argmin()]
        logs[full] = departures * kept
        gain = self._gain(logs[: len(self.counts)]) - _PRICE_OF_BIN * max(kept.sum() - 1, 0)
        return _Measured(self._factor(knots, logs), gain, kept.sum())
