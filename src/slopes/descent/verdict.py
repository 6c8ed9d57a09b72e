"""What became of a textbook run. Every table, sentence and picture takes it from here."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from slopes.compute.arrays import Floats
from slopes.descent.loop import Status
from slopes.descent.recording import Recording

CLOSE = 1e-4
"""A cost within this share of the minimum counts as there."""
_RUNAWAY = 100
"""A cost above its start that grew so many times in the later half of a run has diverged."""
_STILL = 1e-12
"""A cost that moves by no more than this share has come to rest, wherever that is."""


class Verdict(StrEnum):
    CONVERGED = "converged"
    TOO_SLOW = "too slow"
    OSCILLATING = "oscillating"
    DIVERGED = "diverged"


@dataclass(frozen=True)
class Spectrum:
    """The curvatures of a cost about its minimum, and its level there."""

    curvatures: Floats
    """From the flattest direction's to the steepest's."""
    directions: Floats
    minimum: float
    margin: float
    """How far above the minimum a cost may be and still count as there."""

    def arrival(self, costs: Floats) -> int | None:
        """The step from which the cost stays within the margin. None if it ends outside."""
        outside = np.flatnonzero(~(costs - self.minimum <= self.margin))
        first = int(outside[-1]) + 1 if len(outside) else 0
        return first if first < len(costs) else None


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    converged_at: int | None = None
    more_steps: int | None = None
    """About how many more steps would reach the minimum, if that can be told."""


def judge(
    run: Recording, spectrum: Spectrum, ahead: Floats, plain_rate: float | None, unstable: bool
) -> Judgement:
    """`ahead` holds the costs of some further steps, which show up a passing dip.

    `plain_rate` is that of plain descent on a quadratic cost, whose future has a formula. A rule is
    `unstable` if its rate is known to be past the largest stable one.
    """
    steps, arrival = len(run.costs) - 1, spectrum.arrival(run.costs)
    if run.status is Status.LOW_ENOUGH:
        return Judgement(Verdict.CONVERGED, steps if arrival is None else arrival, 0)
    if run.status is Status.DIVERGED or (unstable and run.status is not Status.CONVERGED):
        return Judgement(Verdict.DIVERGED)
    if arrival is not None:
        later = spectrum.arrival(np.append(run.costs, ahead))
        if later == arrival:
            return Judgement(Verdict.CONVERGED, arrival, 0)
        return Judgement(Verdict.OSCILLATING, None, None if later is None else later - steps)
    if plain_rate is not None:
        return _by_direction(run, plain_rate, spectrum)
    return _by_trend(run, spectrum)


def _by_direction(run: Recording, rate: float, spectrum: Spectrum) -> Judgement:
    """Each step multiplies the distance along a direction by 1 − rate × its curvature."""
    excess, gradient = run.costs[-1] - spectrum.minimum, run.history.gradient[-1]
    shares = (gradient @ spectrum.directions) ** 2 / (2 * spectrum.curvatures)
    change = rate * spectrum.curvatures
    overshoots = shares[change > 1].sum() > excess / 2
    verdict = Verdict.OSCILLATING if overshoots else Verdict.TOO_SLOW
    beyond_reach = max(excess - shares.sum(), 0)
    decay = np.log1p(np.maximum(-change * (2 - change), -1 + 1e-16)).clip(max=0)
    low, high = 0.0, 1e15
    for _ in range(3):  # Each round narrows the range to one of its 63 parts.
        steps = np.ceil(np.geomspace(low + 1, high, 64))
        enough = np.exp(np.outer(steps, decay)) @ shares + beyond_reach <= spectrum.margin
        if not enough.any():
            return Judgement(verdict)
        low, high = steps[~enough].max(initial=low), steps[enough].min()
    return Judgement(verdict, None, int(high))


def _by_trend(run: Recording, spectrum: Spectrum) -> Judgement:
    """Other rules have no such formula, so the later half of the run is carried forward."""
    excess = np.maximum(run.costs[(len(run.costs) - 1) // 2 :] - spectrum.minimum, 1e-300)
    if np.ptp(excess) <= _STILL * excess[-1]:
        return Judgement(Verdict.TOO_SLOW)
    early, late = (part.mean() for part in np.array_split(excess, 2))
    rises, higher = np.diff(excess) > 0, run.costs[-1] > run.costs[0]
    if higher and len(rises) > 1 and (rises.all() or late > _RUNAWAY * early):
        return Judgement(Verdict.DIVERGED)
    fall = 2 * np.log(early / late) / len(excess)
    more = int(np.log(excess[-1] / spectrum.margin) / fall) + 1 if fall > 1e-15 else None
    if rises.mean() > 1 / 4 and early - late < np.std(excess):
        return Judgement(Verdict.OSCILLATING)
    before, after = run.history.gradient[-2:]
    swings = before @ after < 0 or rises.mean() > 2 / 5
    return Judgement(Verdict.OSCILLATING if swings else Verdict.TOO_SLOW, None, more)
