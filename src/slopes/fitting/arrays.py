"""One fit, of arrays."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from slopes.checks import check_flag
from slopes.compute.arrays import on_host
from slopes.data.array_keys import given_keys
from slopes.data.array_targets import read_target, with_events
from slopes.data.devices import on_device
from slopes.data.matrices import (
    ArrayDesign,
    as_array,
    as_inputs,
    check_paired,
    column_names,
    origins_of,
    rows_from,
)
from slopes.data.provenance import Provenance
from slopes.errors import InputError, counted
from slopes.fitting.pipeline import fit_problem
from slopes.fitting.problem import pose, with_times
from slopes.fitting.staged import fit_in_stages, own_copy
from slopes.inference.standard_errors import check_clusters
from slopes.options import Options, cluster_of
from slopes.results.fit import FitResult
from slopes.rows.block import Rows
from slopes.rows.keys import Keys


@dataclass(frozen=True)
class GivenArrays:
    """The caller's arrays, checked and made into rows."""

    rows: Rows
    design: ArrayDesign
    keys: Keys
    provenance: Provenance

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        weights: Any,
        intercept: bool,
        options: Options,
        cluster: Any = None,
        time: Any = None,
        shifts: bool = True,
    ) -> GivenArrays:
        """`shifts` lets a column of huge integers count from its first, given an intercept."""
        check_flag("intercept", intercept)
        check_paired(X, y, weights, cluster, time)
        columns = column_names(X)
        X, weights = as_inputs(X), None if weights is None else as_array(weights, "weights")
        if not X.shape[1] and not intercept:
            raise InputError("X has no columns and there is no intercept: there is nothing to fit.")
        origins = origins_of(X) if intercept and shifts else {}
        keys, values = given_keys(cluster, time, weights, X.shape[0])
        y, texts = read_target(y, options.loss.family)
        rows, numbers = with_events(rows_from(X, y, weights, origins, values), options.loss.family)
        design = ArrayDesign(X.shape[1], bool(intercept), columns, origins, labels=texts or numbers)
        weightless = 0 if weights is None else int((on_host(weights) == 0).sum())
        if (usable := X.shape[0] - weightless) < 2:
            raise InputError(f"X has {counted(usable, 'usable row')}; a fit needs 2.")
        provenance = Provenance({"had a weight of zero": weightless} if weightless else {})
        return cls(on_device(rows, options.device), design, keys, provenance)


def fit_matrix(given: GivenArrays, options: Options) -> FitResult:
    check_clusters(given.keys)
    if names := [way.name for way in given.keys.clusters]:
        options = replace(options, cluster=cluster_of(names))
    own = own_copy(given.rows, options)
    problem = pose(own or given.rows, given.design, options, given.provenance, keys=given.keys)
    return fit_in_stages(problem) if own else fit_problem(with_times(problem)).result
