"""Checking an estimator's inputs as scikit-learn does, without its passes over the data."""

from __future__ import annotations

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from slopes.checks import check_flag
from slopes.compute.arrays import Array, is_dask, is_foreign, library, on_host
from slopes.compute.forks import check_not_stranded
from slopes.data.matrices import Origins, as_array, as_inputs, column_names, origins_of, rows_from
from slopes.errors import InputError
from slopes.hessians.data import Data
from slopes.rows.block import Rows

_FLAGS = "fit_intercept", "positive", "copy_X", "warm_start", "store_cv_results", "alpha_per_target"


@dataclass(frozen=True)
class Inputs:
    X: Any
    y: Array
    weights: Array | None
    origins: Origins

    @classmethod
    def of(cls, estimator: Any, X: Any, y: Any, weights: Any, reset: bool = True) -> Inputs:
        check_not_stranded(X)
        for name in _FLAGS:
            if type(value := getattr(estimator, name, True)) is not bool:
                check_flag(name, value)
        if (_is_plain(X, 2) and _is_plain(y, 1)) or is_dask(X):
            check_features(estimator, X, reset)
            X, y = as_inputs(X), as_array(y, "y")
        else:
            several = estimator.__sklearn_tags__().target_tags.multi_output
            checks = {"accept_sparse": "csr", "ensure_all_finite": False, "y_numeric": True}
            X, y = validate_data(estimator, X, y, reset=reset, multi_output=several, **checks)
            X, y = as_inputs(X), as_array(y, "y")
        if weights is not None:
            weights = np.full(X.shape[0], weights) if isinstance(weights, Real) else weights
            weights = as_array(weights, "sample_weight")
            if not on_host(weights).any():
                raise InputError("Every sample weight is zero.")
        return cls(X, y, weights, origins_of(X) if estimator.fit_intercept else {})

    def rows(self, part: slice | None = None) -> Rows:
        if part is None:
            return rows_from(self.X, self.y, self.weights, self.origins)
        weights = None if self.weights is None else self.weights[part]
        X = self.X.iloc[part] if library(self.X) == "pandas" else self.X[part, :]
        return rows_from(X, self.y[part], weights, self.origins)

    def targets(self, kind: type[Data]) -> list[Data]:
        """The data of each target."""
        rows = self.rows()
        return [kind.read(rows)] if self.y.ndim == 1 else kind.read_each(rows, self.y.shape[1])

    def each_target(self) -> list[Inputs]:
        return (
            [self]
            if self.y.ndim == 1
            else [replace(self, y=self.y[:, k]) for k in range(self.y.shape[1])]
        )


def _is_plain(values: Any, axes: int) -> bool:
    """Whether this is real numbers of the right shape, which need no converting."""
    if type(values) is np.ndarray:
        return values.ndim == axes and values.size > 0 and values.dtype.kind in "fiu"
    if library(values) == "pandas" and getattr(values, "ndim", 0) == axes and values.size:
        kinds = values.dtypes.to_numpy() if axes == 2 else [values.dtype]
        return all(isinstance(kind, np.dtype) and kind.kind in "fiu" for kind in kinds)
    return (is_foreign(values) or is_dask(values)) and values.ndim in (axes, 2)


def check_features(estimator: Any, X: Any, reset: bool) -> None:
    """Record the number and names of the columns or, unless `reset`, compare them."""
    if is_dask(X):  # scikit-learn would compute it to learn its length.
        X = X.head(0) if column_names(X) else np.empty((0, X.shape[-1]))
    if type(X) is np.ndarray and not hasattr(estimator, "feature_names_in_"):
        if reset:
            estimator.n_features_in_ = X.shape[1]
        if estimator.n_features_in_ == X.shape[1]:
            return
    validate_data(estimator, X, reset=reset, skip_check_array=True)


def checked_for_prediction(estimator: Any, X: Any) -> Any:
    check_not_stranded(X)
    if not _is_plain(X, 2):
        return validate_data(
            estimator, X, reset=False, accept_sparse="csr", ensure_all_finite=False
        )
    check_features(estimator, X, reset=False)
    return X
