"""Checking an estimator's inputs as scikit-learn does, without its passes over the data."""

from __future__ import annotations

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.utils.validation import validate_data

from slopes.checks import check_flag, check_range
from slopes.compute.arrays import (
    Array,
    fetched_whole,
    handed_back,
    is_dask,
    is_foreign,
    is_sparse,
    library,
    on_host,
)
from slopes.compute.forks import check_not_stranded
from slopes.data.matrices import (
    Origins,
    as_array,
    as_inputs,
    as_target,
    column_names,
    origins_of,
    rows_from,
)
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
    is_float32: bool
    like: Array | None
    """The caller's X, if it was another library's array."""
    in_parts: bool = False
    """Whether they were given to `partial_fit`."""

    @classmethod
    def of(cls, estimator: Any, X: Any, y: Any, weights: Any, reset: bool = True) -> Inputs:
        check_not_stranded(X)
        for name in _FLAGS:
            if type(value := getattr(estimator, name, True)) is not bool:
                check_flag(name, value)
        like, several = X if is_foreign(X) else None, estimator._several_targets
        elsewhere = y is not None and (is_dask(X) or like is not None)
        if (_is_plain(X, 2) and _is_plain(y, 1)) or elsewhere:
            check_features(estimator, X, reset)
        else:
            checks = {"accept_sparse": "csr", "ensure_all_finite": False, "y_numeric": True}
            y = fetched(y)
            X, y = validate_data(estimator, X, y, reset=reset, multi_output=several, **checks)
        is_float32 = holds_float32(X)
        X, y = as_inputs(X), as_array(y, "y") if several else as_target(y)
        if weights is not None:
            weights = weights if getattr(weights, "ndim", 1) else number(weights)
            weights = np.full(X.shape[0], weights) if isinstance(weights, Real) else weights
            weights = as_array(weights, "sample_weight")
            if not on_host(weights).any():
                raise InputError("Every sample weight is zero.")
        origins = origins_of(X) if estimator.fit_intercept else {}
        return cls(X, y, weights, origins, is_float32, like)

    def dispatched(self, values: Any) -> Any:
        """A fitted attribute beside X, if scikit-learn is set to dispatch on the array API."""
        if self.like is None or not get_config()["array_api_dispatch"]:
            return values
        return handed_back(np.asarray(values), self.like)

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


def holds_float32(X: Any) -> bool:
    """Whether every column does, in whatever library."""
    if type(X) is np.ndarray:
        return X.dtype.char == "f"
    kinds = getattr(X, "dtypes", []) if column_names(X) else [getattr(X, "dtype", None)]
    return {str(kind).lower().rpartition(".")[2] for kind in set(kinds)} == {"float32"}


def fetched(values: Any) -> Any:
    """An array from a device or a cluster as NumPy's. Anything else as it is."""
    if is_foreign(values):
        return fetched_whole(values)
    return values.compute() if is_dask(values) else values


def number(parameter: Any) -> Any:
    """A parameter that is an array of one number, such as a tensor, as that number."""
    if is_foreign(parameter) or isinstance(parameter, np.ndarray):
        values = on_host(parameter)
        return values.item() if values.size == 1 else values
    return parameter


def strength(alpha: Any) -> float:
    """A penalty's, checked."""
    check_range("alpha", alpha := number(alpha), 0, closed=True)
    return float(alpha)


def is_fine(tol: Any) -> bool:
    """Whether a `tol` asks for more digits than the eight or so that a fit under a link has."""
    return bool(isinstance(tol, Real) and tol < 1e-8)


def _is_plain(values: Any, axes: int) -> bool:
    """Whether this is real numbers of the right shape, which need no converting."""
    if type(values) is np.ndarray:
        return values.ndim == axes and values.size > 0 and values.dtype.kind in "fiu"
    if is_sparse(values):
        return axes == values.ndim == 2 and 0 not in values.shape and values.dtype.kind in "fiu"
    if library(values) == "pandas" and getattr(values, "ndim", 0) == axes and values.size:
        kinds = values.dtypes.to_numpy() if axes == 2 else [values.dtype]
        return all(isinstance(kind, np.dtype) and kind.kind in "fiu" for kind in kinds)
    return (is_foreign(values) or is_dask(values)) and values.ndim in (axes, 2)


def check_features(estimator: Any, X: Any, reset: bool) -> None:
    """Record the number and names of the columns or, unless `reset`, compare them."""
    if is_dask(X):  # scikit-learn would compute it to learn its length.
        X = X.head(0) if column_names(X) else np.empty((0, X.shape[-1]))
    if (type(X) is np.ndarray or is_sparse(X)) and not hasattr(estimator, "feature_names_in_"):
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
