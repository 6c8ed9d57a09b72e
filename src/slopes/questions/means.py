"""Intervals for the fitted mean, in place of those for a new row."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from math import isnan
from typing import Literal, TypeAlias, get_args

import numpy as np

from slopes.checks import check_choice
from slopes.compute.arrays import Floats, on_host
from slopes.data.matrices import AnyDesign
from slopes.errors import InputError, listed
from slopes.inference.uncertainty import Uncertainty
from slopes.questions.contrasts import ABSORBED, Estimates, covariance_of, has_whole_covariance
from slopes.results.fit import FitResult
from slopes.results.forecast import Forecast
from slopes.results.groups import GroupResults
from slopes.results.notes import warn
from slopes.results.predictor import Predictor
from slopes.rows.matrix import Matrix
from slopes.rows.source import grain_for

IntervalKind: TypeAlias = Literal["new", "mean"]


def with_intervals(result: FitResult | GroupResults, kind: str) -> FitResult | GroupResults:
    """The same result, whose forecasts have this kind of bounds."""
    check_choice("kind", kind, get_args(IntervalKind))
    if kind == "new":
        return result
    if isinstance(result, FitResult):
        _check(result)
        return for_means(result)
    lacking = [name for name, model in result.items() if not has_whole_covariance(model)]
    if len(lacking) == len(result):
        _check(result.first)
    if lacking:
        warn(f"No bounds for the mean in {listed(lacking)}, whose fits have no standard errors.")
    return replace(result, _make=lambda name: for_means(result[name]), _made={})


def _check(model: FitResult) -> None:
    covariance_of(model)
    if not has_whole_covariance(model):
        raise InputError(f"There is no interval for the mean: {ABSORBED}.")
    stderr = model.stderr
    if unsure := [term for term, b in model.coef.items() if not (term in stderr or isnan(b))]:
        warn(
            f"A mean has no bounds if it depends on {listed(unsure)}, for which there is no "
            "standard error. The fit's warnings say why."
        )


def for_means(model: FitResult) -> FitResult:
    sure = model.uncertainty if has_whole_covariance(model) else None
    return replace(model, predictor=_MeanPredictor(**vars(model.predictor), uncertainty=sure))


@dataclass(frozen=True)
class _MeanPredictor(Predictor):
    """Its bounds are the fit ± t standard errors, undone as a prediction is."""

    uncertainty: Uncertainty | None = field(default=None, kw_only=True)

    def why_no_bounds(self) -> str:
        return ""

    def forecast(
        self,
        design: AnyDesign,
        X: Matrix,
        level: float | None = None,
        weights: Floats | None = None,
    ) -> Forecast:
        prediction = super().forecast(design, X).prediction
        if level is None or self.uncertainty is None:
            return Forecast(prediction)
        with np.errstate(all="ignore"):
            fitted = self._estimates(design, X, self.uncertainty)
            ends = [self.own_units(design, end) for end in fitted.bounds(level)]
        return self.bounded(prediction, X, *np.where(np.isnan(on_host(prediction)), np.nan, ends))

    def _estimates(self, design: AnyDesign, X: Matrix, sure: Uncertainty) -> Estimates:
        assert sure.covariance is not None
        root, (count, width) = sure.covariance.root, X.shape
        fitted, freedoms = on_host(self.line.predict(X)), sure.freedoms(design, self.line.anchor)
        stderr, freedom = np.empty((2, count))
        for start in range(0, count, step := grain_for(width + len(sure.rebased_freedom))):
            rows = slice(start, min(start + step, count))
            directions = on_host(X[rows].times(root[1:], self.line.anchor)) + root[0]
            own = Estimates.along(directions, fitted[rows], sure.covariance, freedoms)
            stderr[rows], freedom[rows] = own.stderr, own.freedom
        return Estimates(fitted, np.hypot(stderr, self.smear_error), freedom)
