"""One run of a textbook rule, from its start to its verdict."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from math import inf

import numpy as np
from numpy.typing import NDArray

from slopes.compute.arrays import Floats
from slopes.descent.loop import Rule, Status
from slopes.descent.point import Point
from slopes.descent.quadratic import RidgeObjective
from slopes.descent.recording import History, Plan, Recording, record
from slopes.descent.verdict import Judgement, Verdict, judge
from slopes.errors import InputError
from slopes.fitting.descent_rules import choose_rule
from slopes.fitting.descent_setup import in_original_units
from slopes.moments.scaling import Scaling
from slopes.objectives.textbook import StoppingAtZero
from slopes.results.descent import DescentResult, DescentSetup
from slopes.results.descent_settings import DescentSettings

_AT_REST = 1e-12
"""A gradient under this share of the one at zero is rounding."""
_BLOW_UP, _NEAR_OVERFLOW = 1e12, 1e200
"""A run stops once its cost has grown by the first or, if `steps` is given, is the second."""
_GETTING_THERE = Verdict.CONVERGED, Verdict.TOO_SLOW
"""Where rows are separated there is nowhere to get to, however little the cost has left to fall."""
_SHORTEST_STAY, _LONGEST_STAY = 200, 2000
"""A run must stay at the minimum for as many steps as it took to get there, within these limits."""


def run_descent(setup: DescentSetup, settings: DescentSettings) -> DescentResult:
    """By the first of the settings' methods."""
    with np.errstate(all="ignore"):  # To diverge is a result.
        start = _start(setup, settings)
        chosen = choose_rule(setup, settings, start.w)
        rate, limit = chosen.constants.get("rate", 0), chosen.stable_rate
        points, plan = _points(setup, settings, chosen.rule, start), _plan(setup, settings, start)
        run = record(points, setup.cost.values, plan)
        if run.status in (Status.OUT_OF_STEPS, Status.STALLED):
            end = run.history[-2:] if plan.coasts else run.history[-1:]
            run = replace(run, status=Status.CONVERGED) if _at_rest(setup, end).all() else run

        plain = settings.method == "gd" and limit is not None
        ahead = np.empty(0)
        if run.status is Status.OUT_OF_STEPS and not (plain or settings.has_own_steps):
            ahead = _costs_ahead(setup, run, points)
        unstable = limit is not None and rate > limit * (1 + 1e-9)
        judgement = judge(run, setup.spectrum, ahead, rate if plain else None, unstable)
        if (
            setup.separated
            and run.status is not Status.LOW_ENOUGH
            and judgement.verdict in _GETTING_THERE
        ):
            judgement = Judgement(Verdict.TOO_SLOW)
        original = in_original_units(setup.design, setup.book, run.history.parameters[-1])
    dies_away = settings.schedule == "exponential"  # So its pace says nothing of the steps to come.
    return DescentResult(
        setup=setup,
        settings=settings,
        constants=chosen.constants | setup.taught.constants,
        verdict=judgement.verdict,
        status=run.status,
        converged_at=judgement.converged_at,
        more_steps=None if dies_away and judgement.more_steps else judgement.more_steps,
        stable_rate=limit,
        trace=run.history,
        original=original,
    )


def run_beside(descent: DescentResult, **changes: object) -> DescentResult:
    """The run that the same call would give alone, with these changes."""
    alone = {"methods": (descent.settings.method,), "ladder": False}
    settings = replace(descent.settings, **alone | changes)  # type: ignore[arg-type]
    if settings.method != "momentum":
        settings = replace(settings, momentum=None)
    if callable(settings.method):
        settings = replace(settings, rate=None)
    if callable(settings.method) or settings.method == "cg":
        settings = replace(settings, schedule="constant", half_life=None)
    if changes:
        return run_descent(descent.setup, settings)
    return replace(descent, settings=settings, ladder=(), race=())


def _start(setup: DescentSetup, settings: DescentSettings) -> Point:
    if isinstance(settings.start, tuple):
        w = setup.parameters_of(list(settings.start), "start, unless it is one number,")
    else:
        w = np.full(len(setup.best), float(settings.start))
    start = replace(setup.cost.at(w), cost=float(setup.cost.values(w[None])[0]))
    if not np.isfinite([start.cost, *start.gradient]).all():
        raise InputError(
            "The cost overflows, or has no value, at the start. Start nearer the data."
        )
    return start


def _costs_ahead(setup: DescentSetup, run: Recording, points: Iterator[Point]) -> Floats:
    """A run that has only just reached the minimum is followed further, to see whether it stays."""
    arrival = setup.spectrum.arrival(run.costs)
    stay = 0 if arrival is None else arrival + min(max(arrival, _SHORTEST_STAY), _LONGEST_STAY)
    further = [point.w for point in islice(points, max(stay - len(run.costs), 0))]
    return setup.cost.values(np.reshape(further, (-1, len(setup.best))))


def _plan(setup: DescentSetup, settings: DescentSettings, start: Point) -> Plan:
    blown_up = _BLOW_UP * max(abs(start.cost), abs(setup.spectrum.minimum), setup.book.form.height)
    return Plan(
        steps=settings.most_steps(setup.count),
        below=-inf if settings.stop_below is None else settings.stop_below,
        above=max(blown_up, _NEAR_OVERFLOW) if settings.exact else blown_up or inf,
        at_rest=None if settings.exact else partial(_at_rest, setup),
        coasts=settings.method not in ("gd", "cg"),
        singly=settings.has_own_steps,
        every=int(settings.every),
    )


def _at_rest(setup: DescentSetup, steps: History) -> NDArray[np.bool_]:
    metric, spectrum = Scaling.of(setup.hessian.diagonal()), setup.spectrum
    at_zero = setup.best @ setup.hessian @ setup.best + 2 * abs(spectrum.minimum)
    level = steps.gradient**2 @ metric.inverse_squares <= _AT_REST**2 * (at_zero or 1)
    return level & (steps.cost - spectrum.minimum <= spectrum.margin)


def _points(
    setup: DescentSetup, settings: DescentSettings, rule: Rule, start: Point
) -> Iterator[Point]:
    """The start, and all that follow."""
    cost = setup.cost
    by_batch = settings.method == "sgd"
    objective = cost if cost.penalty.smooth else StoppingAtZero(cost, start, by_batch)
    if settings.method != "cg":
        return chain([start], rule.steps(objective, start))
    if not setup.quadratic:
        return _to_an_end(start, rule.steps(objective, start), settings.exact)
    parabola = RidgeObjective(
        setup.book.form, Scaling.of(setup.hessian.diagonal()), cost.penalty.l2
    )
    first = parabola.at(start.w)
    return _to_an_end(first, rule.steps(parabola, first), settings.exact)


def _to_an_end(point: Point, later: Iterator[Point], stays: bool) -> Iterator[Point]:
    """Conjugate gradient ends, as it must not divide rounding by rounding. Then it may stay put."""
    yield point
    while not point.optimality <= _AT_REST / 10 and (following := next(later, None)):
        yield (point := following)
    while stays:
        yield point
