"""One fit, of arrays."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from slopes.checks import check_flag
from slopes.compute.arrays import on_host
from slopes.data.array_keys import given_keys, with_possible_times
from slopes.data.devices import on_device
from slopes.data.matrices import (
    ArrayDesign,
    as_array,
    as_inputs,
    as_target,
    check_paired,
    column_names,
    origins_of,
    rows_from,
)
from slopes.data.provenance import Provenance
from slopes.errors import InputError, counted
from slopes.fitting.pipeline import fit_problem
from slopes.fitting.problem import Problem, pose
from slopes.inference.standard_errors import check_clusters
from slopes.options import Options, cluster_of
from slopes.results.fit import FitResult
from slopes.rows.keys import NO_KEYS


def fit_matrix(
    X: Any, y: Any, weights: Any, cluster: Any, time: Any, intercept: bool, options: Options
) -> FitResult:
    check_flag("intercept", intercept)
    check_paired(X, y, weights, cluster, time)
    columns = column_names(X)
    X, weights = as_inputs(X), None if weights is None else as_array(weights, "weights")
    if not X.shape[1] and not intercept:
        raise InputError("X has no columns and there is no intercept, so there is nothing to fit.")
    design = ArrayDesign(X.shape[1], bool(intercept), columns, origins_of(X) if intercept else {})
    keys, values = given_keys(cluster, time, weights, X.shape[0])
    options = replace(options, cluster=cluster_of([each.name for each in keys.clusters]))
    rows = on_device(rows_from(X, as_target(y), weights, design.origins, values), options.device)
    weightless = 0 if weights is None else int((on_host(weights) == 0).sum())
    if X.shape[0] - weightless < 2:
        raise InputError(f"X has {counted(X.shape[0] - weightless, 'usable row')}; a fit needs 2.")
    provenance = Provenance({"had a weight of zero": weightless} if weightless else {})
    check_clusters(keys, design.width)
    return fit_problem(with_times(pose(rows, design, options, provenance, keys=keys))).result


def with_times(problem: Problem) -> Problem:
    """The same problem, knowing which columns of X may be time, where that is to be found out."""
    if problem.options.errors != "robust" or problem.keys != NO_KEYS:
        return problem
    data, keys = with_possible_times(problem.data, problem.design)
    return replace(problem, data=data, keys=keys) if keys.times else problem
