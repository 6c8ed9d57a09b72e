"""Predicting from arrays."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from slopes.arrays import Floats, beside, is_foreign, library, namespace, on_host
from slopes.errors import InputError
from slopes.intake.matrices import ArrayDesign, as_matrix
from slopes.model.predictor import Columns, Predictor, in_slices
from slopes.rows.matrix import Dense
from slopes.rows.source import grain_for


def forecast_arrays(
    design: ArrayDesign, predictor: Predictor, level: float | None, data: Any
) -> Columns:
    """The results are of the caller's kind of array, on the caller's device."""
    X = design.aligned(data)
    if library(X) == "dask":

        def column(name: str, rows: Floats) -> Floats:
            return forecast_arrays(design, predictor, level, rows)[name]

        names = ["prediction"] if level is None else ["prediction", "lower", "upper"]
        whole = X.rechunk({1: -1})
        return {
            n: whole.map_blocks(partial(column, n), drop_axis=1, meta=np.empty(0)) for n in names
        }

    matrix = as_matrix(X, design.origins)
    if isinstance(matrix, Dense) and is_foreign(matrix.values):
        step = 64 * grain_for(design.width)
        starts = range(0, max(X.shape[0], 1), step)
        parts = [predictor.columns(matrix[i : min(i + step, X.shape[0])], level) for i in starts]
        columns = {name: namespace(X).concat([part[name] for part in parts]) for name in parts[0]}
    else:
        columns = in_slices(lambda rows: predictor.columns(matrix[rows], level), *matrix.shape)
    xp = namespace(columns["prediction"])
    if not xp.all(finite := xp.isfinite(columns["prediction"])):
        raise InputError(f"X contains NaN or infinity, first at row {on_host(finite).argmin()}.")
    return (
        {name: beside(values, data) for name, values in columns.items()}
        if is_foreign(data)
        else columns
    )
