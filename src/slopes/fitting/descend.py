"""Gradient descent exactly as it is taught."""

from __future__ import annotations

from dataclasses import replace
from math import inf

import numpy as np

from slopes.compute.arrays import Floats
from slopes.data.dataset import Dataset, open_dataset
from slopes.data.plot_sample import plot_sample_of
from slopes.descent.loop import Rule, Run, Stop, minimise
from slopes.descent.quadratic import RidgeObjective
from slopes.descent.rules import Adam, GradientDescent, Momentum, Stochastic
from slopes.descent.verdict import Spectrum, judge
from slopes.errors import InputError
from slopes.fitting.build_result import coefficients
from slopes.formula.design import Design
from slopes.hessians.kinds import read
from slopes.inference.null_space import NullSpace
from slopes.losses.penalty import Penalty
from slopes.moments.scaling import Scaling
from slopes.options import Options
from slopes.results.descent import DescentResult, DescentSettings, DescentSetup, History
from slopes.solvers.choose import solve
from slopes.solvers.specification import Specification
from slopes.solvers.textbook import Method, Textbook, for_textbook

LADDER = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
_PLOT_ROWS = 2000
_TOLERANCE = 1e-12
_BLOW_UP = 1e6
"""A run is stopped as diverged once its gradient has grown by this factor."""


def descend_table(
    formula: str, data: object, settings: DescentSettings, options: Options
) -> DescentResult:
    """The run that the settings ask for, with the ladder and the race if they ask for those."""
    with open_dataset([formula], data, options, for_pictures=True) as dataset:
        setup = _set_up(dataset, settings)
        method, rate = settings.methods[0], settings.rate
        rungs = LADDER if settings.ladder else ()
        racers = settings.methods if len(settings.methods) > 1 else ()
        return replace(
            run_descent(setup, method, rate),
            ladder=tuple(run_descent(setup, method, rung, timed=True) for rung in rungs),
            race=tuple(run_descent(setup, racer, rate, timed=True) for racer in racers),
        )


def _set_up(dataset: Dataset, settings: DescentSettings) -> DescentSetup:
    """The textbook's cost on these rows, and its true minimum to judge a run by."""
    design = dataset.design(raw_powers=True)
    data = for_textbook(read(dataset.rows(design), dataset.gathered(design)))
    book = Textbook.of(data, design.intercept, settings.raw, 2 if settings.cost == "mse" else 1)
    spec = Specification(Penalty.uniform(design.width), intercept=design.intercept)
    solution = solve(data, spec)
    if solution.squares is None:
        mean_square = data.mean_squared_errors([solution.line])[0]
    else:
        mean_square = solution.squares / data.moments.weight
    minimum = float(book.gain * mean_square / (2 * book.scale[-1] ** 2))
    spectrum = Spectrum(*book.spectrum, minimum, float(book.form.height))
    if not len(spectrum.curvatures):
        raise InputError("Every term is zero in every row, so the cost has no slope to descend.")
    null = NullSpace.of(data, spec, solution)
    best = book.parameters(solution.line)
    return DescentSetup(
        settings=settings,
        book=book,
        design=design,
        spectrum=spectrum,
        best=best,
        best_original=_in_original_units(design, book, best),
        overlapping=tuple(np.flatnonzero(null.touched).tolist()) if null else (),
        plot_sample=plot_sample_of(dataset, _PLOT_ROWS),
        dropped=dict(dataset.stats.dropped),
        account=dataset.account,
    )


def run_descent(
    setup: DescentSetup, method: Method, rate: float | None, timed: bool = False
) -> DescentResult:
    """A `timed` run stops on reaching the minimum, so that its steps can be compared."""
    settings, form, spectrum = setup.settings, setup.book.form, setup.spectrum
    objective = RidgeObjective(form, Scaling.of(form.hessian.diagonal().copy()))
    rule = setup.book.rule(method, rate, int(settings.batch_size), int(settings.seed))
    low_enough = settings.stop_below or -inf
    if timed:
        low_enough = max(low_enough, spectrum.minimum + spectrum.margin)
    with np.errstate(all="ignore"):
        start = objective.at(np.full(len(setup.best), float(settings.start)))
        too_steep = _BLOW_UP * max(start.optimality, 1)
        stop = Stop(_TOLERANCE, int(settings.steps), low_enough, above=too_steep)
        run = minimise(objective, rule, start, stop, int(settings.every))
        judgement, history = judge(run, rule, spectrum), _history(run)
        original = _in_original_units(setup.design, setup.book, history.parameters[-1])
    return DescentResult(
        setup=setup,
        method=method,
        rate=rate_of(rule),
        verdict=judgement.verdict,
        status=run.status,
        more_steps=judgement.more_steps,
        stable_rate=spectrum.stable_rate(rule),
        trace=history,
        original=original,
    )


def rate_of(rule: Rule) -> float | None:
    """None for a rule that finds the length of each step."""
    return rule.rate if isinstance(rule, GradientDescent | Momentum | Adam | Stochastic) else None


def _history(run: Run) -> History:
    points = run.trace.points
    return History(
        step=np.array(list(points)),
        cost=np.maximum([point.cost for point in points.values()], 0),
        parameters=np.array([point.w for point in points.values()]),
        gradient_norm=np.linalg.norm([point.gradient for point in points.values()], axis=1),
    )


def _in_original_units(design: Design, book: Textbook, w: Floats) -> dict[str, float]:
    """The parameters of a descent as coefficients by term."""
    intercept, *slopes = coefficients(design, book.line(w)).tolist()
    coef = dict(zip(design.names, slopes, strict=True))
    return {"Intercept": intercept, **coef} if design.intercept else coef
