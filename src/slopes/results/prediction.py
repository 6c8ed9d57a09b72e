"""Predicting by any result, from any kind of data."""

from __future__ import annotations

from typing import TYPE_CHECKING

from slopes.checks import check_range
from slopes.data.matrices import ArrayDesign
from slopes.errors import InputError
from slopes.options import Options
from slopes.results.fit import OneLine
from slopes.results.forecast import Forecast
from slopes.results.prediction_arrays import forecast_matrix

if TYPE_CHECKING:
    from slopes.results.groups import GroupResults


def forecast(
    result: OneLine | GroupResults,
    data: object,
    level: float | None,
    options: Options,
    weights: object = None,
) -> Forecast:
    """Each row's prediction, with bounds if there is a `level`. `options` say how to read.

    `weights` are those of the rows of an array. A table has its own.
    """
    check_level(result, level)
    if isinstance(result, OneLine) and isinstance(result.design, ArrayDesign):
        return forecast_matrix(result.design, result.predictor, data, level, weights)
    if weights is not None:
        raise InputError("This model was fitted to a table. Give the weights as its column.")
    from slopes.results.prediction_tables import forecast_table

    return forecast_table(result, data, level, options)


def check_level(result: OneLine | GroupResults, level: float | None) -> None:
    """Refuse an interval that cannot be given. One group that can give none gets NaN bounds."""
    if level is None:
        return
    check_range("The interval's level", level, 0, 1)
    first = result if isinstance(result, OneLine) else result.first
    family = first.predictor.family
    shared = first is result or (family is not None and family.variance_power is None)
    if shared and (reason := first.predictor.why_no_bounds()):
        raise InputError(reason)
