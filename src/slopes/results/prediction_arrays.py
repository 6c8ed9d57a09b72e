"""Predicting from arrays."""

from __future__ import annotations

import warnings
from functools import partial
from typing import Any

import numpy as np

from slopes.columns import Place
from slopes.compute.arrays import Floats, beside, is_foreign, library, namespace, on_host
from slopes.data.matrices import ArrayDesign, as_matrix
from slopes.errors import InputError, SlopesWarning
from slopes.results.prediction import UNIDENTIFIED, Notes
from slopes.results.predictor import Columns, Predictor, in_slices
from slopes.rows.matrix import Dense, Matrix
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
        _explain(predictor, matrix, on_host(finite) == 0)
    return (
        {name: beside(values, data) for name, values in columns.items()}
        if is_foreign(data)
        else columns
    )


def _explain(predictor: Predictor, X: Matrix, blank: Any) -> None:
    """Refuse the rows that have no prediction if X is at fault, and otherwise warn of them."""
    rows = np.flatnonzero(blank)
    with np.errstate(all="ignore"):
        faulty = rows[~np.isfinite(on_host(predictor.line.predict(X[rows])))]
    if len(faulty):
        raise InputError(f"X contains NaN or infinity, first at row {faulty[0]}.")
    notes = Notes()
    notes.add(UNIDENTIFIED, blank, Place(range(len(blank))))
    warnings.warn(notes.messages()[0], SlopesWarning, stacklevel=5)
