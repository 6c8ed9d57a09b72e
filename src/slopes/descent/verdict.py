"""What became of a textbook run, judged from the curvature of the cost."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from slopes.compute.arrays import Floats
from slopes.descent.loop import Rule, Run, Status
from slopes.descent.rules import GradientDescent, Momentum, Stochastic


class Verdict(StrEnum):
    CONVERGED = "converged"
    TOO_SLOW = "too slow"
    OSCILLATING = "oscillating"
    DIVERGED = "diverged"


@dataclass(frozen=True)
class Spectrum:
    """The curvatures of a quadratic cost, and its levels."""

    curvatures: Floats
    """From the flattest direction's to the steepest's."""
    directions: Floats
    minimum: float
    height: float
    """The cost with every parameter at zero."""

    @property
    def margin(self) -> float:
        """How far above the minimum a cost may be and still count as there."""
        return 1e-4 * self.minimum + 1e-12 * self.height

    def stable_rate(self, rule: Rule) -> float | None:
        """Past this rate, each step overshoots in the steepest direction by more than it gains."""
        limit = 2 / float(self.curvatures[-1])
        if isinstance(rule, Momentum):
            return limit * (1 + rule.momentum)
        return limit if isinstance(rule, GradientDescent | Stochastic) else None


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    more_steps: int | None = None
    """About how many more steps would reach the minimum. None if no number of them would."""


def judge(run: Run, rule: Rule, spectrum: Spectrum) -> Judgement:
    excess, limit = run.point.cost - spectrum.minimum, spectrum.stable_rate(rule)
    if run.status is Status.CONVERGED:
        return Judgement(Verdict.CONVERGED, 0)
    if run.status is Status.DIVERGED or (limit and getattr(rule, "rate", 0) > limit * (1 + 1e-9)):
        return Judgement(Verdict.DIVERGED)
    if excess <= spectrum.margin or run.status is Status.LOW_ENOUGH:
        return Judgement(Verdict.CONVERGED, 0)
    if isinstance(rule, GradientDescent):
        return _by_direction(run.point.gradient, excess, rule.rate, spectrum)
    return _by_trend(run, spectrum)


def _by_direction(gradient: Floats, excess: float, rate: float, spectrum: Spectrum) -> Judgement:
    """Each step multiplies the distance along a direction by 1 − rate × its curvature."""
    shares = (gradient @ spectrum.directions) ** 2 / (2 * spectrum.curvatures)
    change = rate * spectrum.curvatures
    overshoots = shares[change > 1].sum() > excess / 2
    verdict = Verdict.OSCILLATING if overshoots else Verdict.TOO_SLOW
    beyond_reach = max(excess - shares.sum(), 0)
    decay = np.log1p(np.maximum(-change * (2 - change), -1 + 1e-16)).clip(max=0)
    steps = np.ceil(np.geomspace(1, 1e15, 3000))
    enough = np.exp(np.outer(steps, decay)) @ shares + beyond_reach <= spectrum.margin
    return Judgement(verdict, int(steps[enough.argmax()]) if enough.any() else None)


def _by_trend(run: Run, spectrum: Spectrum) -> Judgement:
    """Other rules have no such formula, so the later half of the run is carried forward."""
    later = {step: point.cost for step, point in run.trace.points.items() if step >= run.steps // 2}
    excess = np.maximum(np.array(list(later.values())) - spectrum.minimum, 1e-300)
    early, late = (part.mean() for part in np.array_split(np.append(excess, excess[-1]), 2))
    if (np.diff(excess) > 0).sum() > len(excess) / 4 and early - late < np.std(excess):
        return Judgement(Verdict.OSCILLATING)
    fall = 2 * np.log(early / late) / max(run.steps - min(later), 1)
    more = int(np.log(excess[-1] / spectrum.margin) / fall) + 1 if fall > 1e-15 else None
    return Judgement(Verdict.TOO_SLOW, more)
