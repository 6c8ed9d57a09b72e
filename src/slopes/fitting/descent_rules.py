"""From a method's name to its rule, with every constant that was not given chosen.

A chosen number is rounded, and no other choice depends on whether it was given. So a run that is
asked for again with the numbers that it printed is the same run.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from math import floor, log10

import numpy as np

from slopes.compute.arrays import Floats
from slopes.descent.loop import Rule
from slopes.descent.quadratic import extremes, principal_axes
from slopes.descent.rules import (
    Adam,
    GradientDescent,
    Momentum,
    NonlinearConjugateGradient,
    OwnRule,
    Stochastic,
)
from slopes.descent.schedule import ExponentialDecay, InverseDecay, Schedule
from slopes.fitting.descent_setup import curvature_near
from slopes.objectives.textbook import batches, sampled_batches
from slopes.results.descent import DescentSetup
from slopes.results.descent_settings import MOMENTUM, DescentSettings
from slopes.solvers.textbook import conjugate_gradient, safe_batch_rate

_USUAL_LADDER = range(-6, 2)
"""Places in the series … 0.1, 0.3, 1, 3 …, where 1 has place 0. These are 0.001 to 3."""


@dataclass(frozen=True)
class ChosenRule:
    rule: Rule
    constants: dict[str, float]
    stable_rate: float | None = None


def choose_rule(setup: DescentSetup, settings: DescentSettings, start: Floats) -> ChosenRule:
    if callable(settings.method):
        return ChosenRule(OwnRule(settings.method), {})
    if settings.method == "cg":
        if setup.quadratic:
            return ChosenRule(conjugate_gradient(len(start)), {})
        return ChosenRule(NonlinearConjugateGradient(setup.cost.gradient), {})

    rate = float(settings.rate or rounded(_good_rate(setup, settings, start)))
    schedule, half_life = _schedule(setup, settings, rate)
    constants = {"rate": rate} | half_life
    limit = rate_limit(setup, settings) if setup.quadratic and schedule is None else None
    match settings.method:
        case "gd":
            return ChosenRule(GradientDescent(rate, schedule), constants, limit)
        case "momentum":
            rule = Momentum(rate, _momentum(settings), schedule)
            return ChosenRule(rule, constants | {"momentum": rule.momentum}, limit)
        case "adam":
            adam = Adam(rate, schedule)
            own = {"beta1": adam.beta1, "beta2": adam.beta2, "epsilon": adam.epsilon}
            return ChosenRule(adam, constants | own)
    assert setup.rows is not None
    size, seed = int(settings.batch_size), int(settings.seed)
    deal = partial(batches, setup.cost) if len(setup.rows) == setup.count else sampled_batches
    stochastic = Stochastic(rate, partial(deal, setup.rows, size, seed), schedule)
    return ChosenRule(stochastic, constants | {"batch_size": size, "seed": seed})


def rate_limit(setup: DescentSetup, settings: DescentSettings) -> float:
    """About where the rate becomes too large. It is exact for gd and momentum on a quadratic.

    Past it, each step overshoots in the steepest direction by more than it gains.
    """
    if settings.method == "adam":  # A step is then twice as long as the parameters.
        return 40 * setup.book.adams_rate()
    limit = 2 / float(setup.spectrum.curvatures[-1])
    return limit * (1 + _momentum(settings)) if settings.method == "momentum" else limit


def rungs(setup: DescentSetup, settings: DescentSettings) -> tuple[float, ...]:
    """The ladder's rates. If the usual ones are not either side of the limit, they are moved."""
    if not isinstance(settings.ladder, tuple) and settings.ladder:
        limit = rate_limit(setup, settings) * (1 + 1e-9)
        decade = floor(log10(limit))
        past = 2 * decade + (1 if limit < 3 * 10.0**decade else 2)
        shift = 0 if past in _USUAL_LADDER[-3:] else past - _USUAL_LADDER[-1]
        places = (divmod(place + shift, 2) for place in _USUAL_LADDER)
        return tuple(float(f"{3 if odd else 1}e{power}") for power, odd in places)
    return settings.ladder or ()


def rounded(value: float, digits: int = 3) -> float:
    return float(f"{value:.{digits}g}")


def _momentum(settings: DescentSettings) -> float:
    return MOMENTUM if settings.momentum is None else float(settings.momentum)


def _good_rate(setup: DescentSetup, settings: DescentSettings, start: Floats) -> float:
    if callable(settings.schedule):
        return 1.0  # So that the schedule gives the rate itself.
    if settings.method == "adam":
        return setup.book.adams_rate()
    flattest, steepest = extremes(setup.spectrum.curvatures)
    rows, curvature = setup.rows, 1.0
    if rows is not None and not setup.options.loss.quadratic:
        # The curvature changes along the way, so allow for twice the most at either end.
        most = np.maximum(
            *(curvature_near(rows, w, setup.options.loss) for w in (start, setup.best))
        )
        steepest += principal_axes(rows.hessian(most))[0].max(initial=0)
        curvature = float(most.mean())
    rate = 1 / steepest  # The largest that overshoots in no direction.
    if rows is not None and settings.method == "sgd":
        rate = safe_batch_rate(rows, int(settings.batch_size), steepest, curvature)
    if settings.schedule != "constant" or not (settings.method == "sgd" or setup.taught.cornered):
        return rate
    # It ends up jittering in proportion to its rate, so take the least that gets there in time.
    pull = float(np.linalg.norm(setup.cost.gradient(start)))
    travel = float(np.linalg.norm(setup.best - start)) / pull if pull else 0.0
    return min(rate, (12 / flattest + 3 * travel) / max(settings.most_steps(setup.count), 1))


def _schedule(
    setup: DescentSetup, settings: DescentSettings, rate: float
) -> tuple[Schedule | None, dict[str, float]]:
    """The schedule, and its constants."""
    if callable(settings.schedule):
        return settings.schedule, {}
    if settings.schedule == "constant":
        return None, {}
    flattest = extremes(setup.spectrum.curvatures)[0]
    time_constant = 1 / (rate * flattest)
    if settings.schedule == "inverse":
        half_life = float(settings.half_life or rounded(2 * time_constant))
        return InverseDecay(half_life), {"half_life": half_life}
    # Its rates have a finite sum, which must be enough to get there.
    half_life = float(settings.half_life or rounded(max(8 * time_constant, 100)))
    return ExponentialDecay(half_life), {"half_life": half_life}
