"""Gradient descent exactly as it is taught, on a table or on arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

from slopes.data.dataset import Dataset, open_dataset, refuse_effects
from slopes.data.plot_sample import plot_sample_of
from slopes.errors import InputError, listed
from slopes.fitting.arrays import GivenArrays
from slopes.fitting.descent_rules import rungs
from slopes.fitting.descent_run import run_beside, run_descent
from slopes.fitting.descent_setup import set_up
from slopes.hessians.kinds import read
from slopes.options import Options
from slopes.results.descent import ArraySample, DescentResult, DescentSetup, DescentsResult
from slopes.results.descent_settings import DescentSettings
from slopes.results.predictor import predicted_name
from slopes.rows.block import collect
from slopes.solvers.textbook import for_textbook

P = ParamSpec("P")
R = TypeVar("R")

_PLOT_ROWS = 2000


def _with_errors_unchanged(function: Callable[P, R]) -> Callable[P, R]:
    """A student's code runs inside generators, which would turn its StopIteration into another."""

    @wraps(function)
    def unchanged(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return function(*args, **kwargs)
        except RuntimeError as error:
            if str(error) == "generator raised StopIteration" and error.__cause__:
                raise error.__cause__ from None
            raise

    return unchanged


@_with_errors_unchanged
def descend_table(
    formulas: str | Sequence[str], data: object, settings: DescentSettings, options: Options
) -> DescentResult | DescentsResult:
    """Several formulas get the rows that all of them can use."""
    texts: list[Any] = list(formulas) if isinstance(formulas, list | tuple) else [formulas]
    if not texts or not all(isinstance(text, str) for text in texts):
        raise InputError("Give a formula, or a list of them. For arrays, use descend_arrays.")
    settings = _suited(settings, options)
    with open_dataset(texts, data, options, for_pictures=True) as dataset:
        refuse_effects(dataset, "descend")
        setups = _set_up_each(dataset, settings)
    descents = [_with_contests(setups[0], settings)]
    if len(setups) > 1:
        for run in descents[0].race or descents:
            _check_no_state(run)
        descents += [_with_contests(setup, settings) for setup in setups[1:]]
    return descents[0] if isinstance(formulas, str) else DescentsResult(tuple(descents))


@_with_errors_unchanged
def descend_matrix(
    X: Any, y: Any, weights: Any, intercept: bool, settings: DescentSettings, options: Options
) -> DescentResult:
    settings = _suited(settings, options)
    given = GivenArrays.of(X, y, weights, intercept, options, shifts=not settings.raw)
    data, block = for_textbook(read(given.rows)), collect(given.rows.sample(_PLOT_ROWS))
    sample = ArraySample(np.array(block.X.minus()), np.array(block.y, dtype=np.float64))
    setup = set_up(data, given.design, settings, options, given.provenance, sample)
    return _with_contests(setup, settings)


def _suited(settings: DescentSettings, options: Options) -> DescentSettings:
    """A loss with a link needs the target as it is."""
    scales_target = options.loss.family and not settings.raw
    return replace(settings, scale="inputs") if scales_target else settings


def _check_no_state(run: DescentResult) -> None:
    """A rule with a memory would carry it from one formula to the next. Its first step shows it."""
    rule, trace = run.settings.method, run.trace
    if callable(rule) and len(trace.step) > 1:
        again = np.ravel(rule(trace.parameters[0].copy(), trace.gradient[0].copy()))
        moved = trace.parameters[1] != 0  # A lasso may have stopped the others.
        if not np.array_equal(again[moved], trace.parameters[1][moved]):
            raise InputError(
                "Your rule keeps state, which it would carry from one formula to the next. "
                "Descend each formula in a call of its own, with a fresh rule."
            )


def _set_up_each(dataset: Dataset, settings: DescentSettings) -> list[DescentSetup]:
    formulas = dataset.row_spec.formulas
    targets = list(dict.fromkeys(predicted_name(f, dataset.options.loss) for f in formulas))
    if len(targets) > 1:
        raise InputError(f"The formulas predict {listed(targets)}. Choose one.")
    sample, setups = plot_sample_of(dataset, _PLOT_ROWS), []
    for number in range(len(formulas)):
        design = dataset.design(number, raw_powers=True)
        data = for_textbook(read(dataset.rows(design), dataset.gathered(design)))
        setups.append(set_up(data, design, settings, dataset.options, dataset.provenance, sample))
    return setups


def _with_contests(setup: DescentSetup, settings: DescentSettings) -> DescentResult:
    """The run that the settings ask for, with the ladder and the race if they ask for those."""
    descent = run_descent(setup, settings)
    ladder = [run_beside(descent, rate=rate) for rate in rungs(setup, settings)]
    rivals = [run_beside(descent, methods=(method,)) for method in settings.methods[1:]]
    race = (run_beside(descent), *rivals) if rivals else ()
    return replace(descent, ladder=tuple(ladder), race=race)
