"""`fit` and `fit_arrays`: two doors onto one route."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from slopes.arrays import is_foreign, on_host
from slopes.errors import InputError, counted
from slopes.inference.sandwich import Errors
from slopes.intake.dataset import Dataset, open_dataset
from slopes.intake.devices import on_device
from slopes.intake.matrices import (
    ArrayDesign,
    as_array,
    as_inputs,
    check_paired,
    column_names,
    origins_of,
    rows_from,
)
from slopes.intake.options import Options, check_flag
from slopes.model.evidence import AnyDesign
from slopes.model.model import Model
from slopes.model.penalties import cross_validate, goal_for
from slopes.model.route import fit_data
from slopes.rows.block import Rows
from slopes.solvers.problem import Data

_FOR_ARRAYS = ("loss", "quantile", "penalty", "strength", "l1_ratio", "errors", "method", "device")


def fit(
    formula: str,
    data: Any,
    where: str | None = None,
    weights: str | None = None,
    missing: Sequence[str | float] = (),
    loss: str = "squared",
    penalty: str | None = None,
    errors: str = "robust",
    method: str = "auto",
    device: str | None = None,
    **more: Any,
) -> Model:
    """Fit a formula, such as "price ~ area + district", to a table.

    Args:
        data: A path or glob; a pandas, Polars, Arrow or Dask frame; or a dict of arrays.
        where: A filter, such as "area > 500 and district != 'North'".
        weights: The column that says how precise each row is. Only their ratios matter.
        missing: Further cells to take as missing, such as -200 or "unknown".
        loss: "squared", "huber", or "quantile" with `quantile=` (0.5 if not given).
        penalty: "ridge", "lasso" or "elasticnet" (with `l1_ratio=`), on z-scored columns. Without
            `strength=`, ten-fold cross-validation chooses the strength.
        errors: "robust" (HC3), "hc1" or "classical". `cluster="column"` gives clustered ones.
        method: "auto", or a textbook rule: "gd", "momentum", "cg", "adam" or "sgd".
        device: "cuda" runs the passes over the rows on a GPU.
        **more: Those named above; `sheet`, `decimal`, `dates` and `encoding`, which say how to
            read a file; and `scheduler`, the address of a Dask scheduler whose workers read them.

    Raises:
        InputError: The data, formula or an option cannot be used. The message says what to change.
    """
    named = {"where": where, "weights": weights, "missing": missing, "loss": loss}
    named |= {"penalty": penalty, "errors": errors, "method": method, "device": device}
    options = Options.parse(named | more)
    cross_validated = options.penalty and options.strength is None
    one_pass = options.loss == "squared" and not cross_validated
    one_pass &= options.errors == "classical" or options.penalty is not None
    with open_dataset([formula], data, options, one_pass=one_pass) as dataset:
        return fit_dataset(dataset).after(dataset.account)


def fit_dataset(dataset: Dataset) -> Model:
    options = dataset.options
    design = dataset.design(raw_powers=options.penalty is not None)  # The penalty is on raw powers.
    rows = dataset.rows(design, grouping=-1 if options.cluster else None)
    clusters = len(dataset.groups(-1)) if options.cluster else None
    return fit_rows(
        rows, design, options, dataset.census.dropped, clusters, lambda: dataset.data(design, rows)
    )


def fit_arrays(
    X: Any,
    y: Any,
    weights: Any = None,
    *,
    intercept: bool = True,
    cluster: Any = None,
    **options: Any,
) -> Model:
    """Fit `y` to the columns of `X`, which are called x1, x2, … unless X is a frame.

    X is a NumPy, SciPy sparse, Dask, CuPy or PyTorch array, and is fitted where it is. `weights`
    and `cluster` hold a value for each row. The other options are those of `fit` that do not speak
    of a table. A NaN is refused, with its place.
    """
    parsed = Options.parse(options, _FOR_ARRAYS)
    check_flag("intercept", intercept)
    check_paired(X, y, weights, cluster)
    columns = column_names(X)
    X, weights = as_inputs(X), None if weights is None else as_array(weights, "weights")
    if not X.shape[1] and not intercept:
        raise InputError("X has no columns and there is no intercept, so there is nothing to fit.")
    design = ArrayDesign(X.shape[1], bool(intercept), columns, origins_of(X) if intercept else {})
    codes = clusters = None
    if cluster is not None:
        parsed = replace(parsed, cluster="cluster")
        codes, clusters = _numbered(cluster, weights)
    rows = on_device(rows_from(X, as_target(y), weights, design.origins, codes), parsed.device)
    weightless = 0 if weights is None else int((on_host(weights) == 0).sum())
    if X.shape[0] - weightless < 2:
        raise InputError(f"X has {counted(X.shape[0] - weightless, 'usable row')}; a fit needs 2.")
    dropped = {"had a weight of zero": weightless} if weightless else {}
    return fit_rows(rows, design, parsed, dropped, clusters, lambda: Data.read(rows))


def as_target(y: Any) -> Any:
    y = as_array(y, "y")
    if y.ndim != 1 and y.shape[1:] != (1,):
        raise InputError(f"y must hold one value for each row, but its shape is {tuple(y.shape)}.")
    return y if y.ndim == 1 else y[:, 0]


def _numbered(cluster: Any, weights: Any) -> tuple[Any, int]:
    """Each row's cluster as a number, and how many clusters have a row that counts."""
    labels = on_host(cluster) if is_foreign(cluster) else np.asarray(cluster)
    if labels.ndim != 1 or any(label is None or label != label for label in set(labels.tolist())):
        raise InputError("cluster must hold a label for each row, with none missing.")
    counts = np.ones(len(labels), dtype=np.bool_)
    if weights is not None and weights.shape == labels.shape:
        counts = on_host(weights) != 0
    labels = labels.astype(str) if labels.dtype == object else labels
    names = np.unique(labels[counts])
    return np.searchsorted(names, labels), len(names)


def fit_rows(
    rows: Rows,
    design: AnyDesign,
    options: Options,
    dropped: Mapping[str, int],
    clusters: int | None,
    read: Callable[[], Data],
) -> Model:
    """Gather the moments, choose the strength if need be, and fit."""
    errors = Errors(options.errors) if clusters is None else Errors.clustered(clusters, rows.width)
    strength = options.strength
    if options.penalty and options.strength is None:
        data, strength = cross_validate(rows, options, design)
    else:
        data = read()
    goal = goal_for(data, options, design, strength)
    return fit_data(data, goal, design, options, errors, dropped, strength).model
