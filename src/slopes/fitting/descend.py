"""Gradient descent exactly as it is taught, on a table or on arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np

from slopes.checks import check_flag
from slopes.data.dataset import Dataset, open_dataset
from slopes.data.devices import on_device
from slopes.data.matrices import (
    ArrayDesign,
    as_inputs,
    as_target,
    check_paired,
    column_names,
    origins_of,
    rows_from,
)
from slopes.data.plot_sample import plot_sample_of
from slopes.data.provenance import Provenance
from slopes.errors import InputError, counted, listed
from slopes.fitting.descent_rules import rungs
from slopes.fitting.descent_run import run_beside, run_descent
from slopes.fitting.descent_setup import set_up
from slopes.formula.arithmetic import own_quantity
from slopes.formula.expression import tree, written
from slopes.hessians.kinds import read
from slopes.options import Options
from slopes.results.descent import ArraySample, DescentResult, DescentSetup, DescentsResult
from slopes.results.descent_settings import DescentSettings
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
    with open_dataset(texts, data, options, for_pictures=True) as dataset:
        setups = _set_up_each(dataset, settings)
    descents = [_with_contests(setup, settings) for setup in setups]
    return descents[0] if isinstance(formulas, str) else DescentsResult(tuple(descents))


@_with_errors_unchanged
def descend_matrix(
    X: Any, y: Any, weights: Any, intercept: bool, settings: DescentSettings, options: Options
) -> DescentResult:
    check_flag("intercept", intercept)
    check_paired(X, y, weights)
    columns, X = column_names(X), as_inputs(X)
    origins = origins_of(X) if intercept and not settings.raw else {}
    design = ArrayDesign(X.shape[1], bool(intercept), columns, origins)
    if X.shape[0] < 2 or not (design.width or intercept):
        size = f"{counted(X.shape[0], 'row')} and {counted(design.width, 'column')}"
        raise InputError(f"X has {size}; a descent needs 2 rows, and a column or an intercept.")
    rows = on_device(rows_from(X, as_target(y), weights, design.origins), options.device)
    data = for_textbook(read(rows))
    weightless = X.shape[0] - int(data.moments.count)
    if data.moments.count < 2:
        raise InputError("Only 1 row has a weight above zero; a descent needs 2.")
    provenance = Provenance({"had a weight of zero": weightless} if weightless else {})
    block = collect(rows.sample(_PLOT_ROWS))
    sample = ArraySample(np.array(block.X.minus()), np.array(block.y, dtype=np.float64))
    return _with_contests(set_up(data, design, settings, options, provenance, sample), settings)


def _set_up_each(dataset: Dataset, settings: DescentSettings) -> list[DescentSetup]:
    formulas = dataset.row_spec.formulas
    targets = list(dict.fromkeys(written(own_quantity(tree(f.target)), str) for f in formulas))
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
