"""The public functions."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from slopes.fitting.compare import compare_formulas
from slopes.fitting.fit import fit_matrix, fit_table
from slopes.fitting.groups import fit_by_group
from slopes.losses.names import loss_named
from slopes.options import Options, markers_of
from slopes.results.comparison import ComparisonResult
from slopes.results.fit import FitResult
from slopes.results.groups import GroupResults


def _options(**given: Any) -> Options:
    loss = loss_named(given.pop("loss", "squared"), given.pop("quantile", None))
    return Options(loss=loss, missing=markers_of(given.pop("missing", ())), **given)


def fit(formula: str, data: Any, **options: Any) -> FitResult:
    return fit_table(formula, data, _options(**options))


def fit_arrays(
    X: Any,
    y: Any,
    weights: Any = None,
    *,
    intercept: bool = True,
    cluster: Any = None,
    **options: Any,
) -> FitResult:
    return fit_matrix(X, y, weights, cluster, intercept, _options(**options))


def fit_groups(formula: str, data: Any, by: str, **options: Any) -> GroupResults:
    return fit_by_group(formula, data, by, _options(**options))


def compare(
    formulas: Sequence[str], data: Any, folds: Any = 10, **options: Any
) -> ComparisonResult:
    return compare_formulas(formulas, data, folds, _options(**options))
