"""Predicting from arrays, of whatever library."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slopes.columns import Place
from slopes.compute.arrays import (
    Floats,
    handed_back,
    is_dask,
    is_foreign,
    library,
    namespace,
    on_host,
)
from slopes.data.matrices import ArrayDesign, as_array, as_matrix
from slopes.data.row_spec import check_weights
from slopes.errors import InputError
from slopes.results.forecast import Forecast, in_slices
from slopes.results.notes import UNIDENTIFIED, Notes
from slopes.results.predictor import Predictor
from slopes.rows.matrix import Dense, Matrix
from slopes.rows.source import grain_for

_DEVICE_GRAINS = 64
"""A device wants few large calls, where a processor wants slices that fit in its cache."""


def forecast_matrix(
    design: ArrayDesign,
    predictor: Predictor,
    data: object,
    level: float | None = None,
    weights: object = None,
) -> Forecast:
    """The results are of the caller's kind of array, on the caller's device."""
    X = design.aligned(data)
    known = None if weights is None else _checked(weights, X.shape[0])
    if library(X) == "dask":
        return _lazily(design, predictor, X, level, known)
    matrix = as_matrix(X, design.origins)
    count, width = matrix.shape

    def work(rows: slice) -> Forecast:
        own = None if known is None else known[rows]
        return predictor.forecast(design, matrix[rows], level, own)

    if isinstance(matrix, Dense) and is_foreign(matrix.values):
        step = _DEVICE_GRAINS * grain_for(width)
        starts = range(0, max(count, 1), step)
        forecast = Forecast.joined([work(slice(i, min(i + step, count))) for i in starts])
    else:
        forecast = in_slices(work, count, width)
    xp = namespace(forecast.prediction)
    finite = xp.isfinite(forecast.prediction)
    if xp.count_nonzero(finite) < count:
        _explain(predictor, matrix, on_host(finite) == 0)
    if is_foreign(data):
        return Forecast(*(handed_back(values, data) for values in forecast.columns.values()))
    return forecast


def _checked(weights: object, count: int) -> Floats:
    values = as_array(weights, "weights")
    values = on_host(values.compute() if is_dask(values) else values)
    if values.shape != (count,):
        raise InputError(f"X has {count} rows, but weights has the shape {values.shape}.")
    check_weights(np.where(np.isnan(values), 1, values), Place(range(count)))
    return values


def _lazily(
    design: ArrayDesign, predictor: Predictor, X: Any, level: float | None, weights: Floats | None
) -> Forecast:
    """Dask arrays, each chunk of which is predicted when it is computed."""

    def column(name: str, chunk: Floats, block_info: Any = None) -> Floats:
        own = None if weights is None else weights[slice(*block_info[0]["array-location"][0])]
        return forecast_matrix(design, predictor, chunk, level, own).columns[name]

    names = Forecast.blank(0, bounded=level is not None).columns
    whole_rows = X.rechunk({1: -1})
    return Forecast(
        *(whole_rows.map_blocks(partial(column, n), drop_axis=1, meta=np.empty(0)) for n in names)
    )


def _explain(predictor: Predictor, X: Matrix, blank: NDArray[np.bool_]) -> None:
    """Refuse the rows that have no prediction if X is at fault, and otherwise warn of them."""
    rows = np.flatnonzero(blank)
    with np.errstate(all="ignore"):
        faulty = rows[~np.isfinite(on_host(predictor.line.predict(X[rows])))]
    if len(faulty):
        raise InputError(f"X contains NaN or infinity, first at row {faulty[0]}.")
    notes = Notes()
    notes.add(UNIDENTIFIED, blank, Place(range(len(blank))))
    notes.warn()
