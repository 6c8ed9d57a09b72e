"""Adding rows to a fitted model, by merging their moments with those that it kept."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from math import isfinite, log
from typing import Any

from slopes.columns import Account
from slopes.compute.deferred import Deferred
from slopes.data.dataset import open_dataset
from slopes.data.matrices import AnyDesign, as_target, check_paired, rows_from
from slopes.data.provenance import Provenance
from slopes.data.recoding import recoded
from slopes.data.row_spec import ColumnStats
from slopes.errors import InputError
from slopes.fitting.pipeline import fit_problem
from slopes.fitting.problem import Problem
from slopes.fitting.updated_intervals import updated_calibration
from slopes.formula.design import Design
from slopes.hessians.data import Data
from slopes.hessians.kinds import as_dense, read, require_dense
from slopes.inference.calibrate import Trials
from slopes.inference.independent import Classical
from slopes.inference.residual_pass import ResidualPass
from slopes.inference.residuals import rows_with_inputs
from slopes.inference.whitened import SingleFit
from slopes.moments.gather import MAX_WIDTH
from slopes.moments.moments import Moments
from slopes.options import Options
from slopes.results.fit import FitResult

_UPDATED = (
    "After an update the standard errors are classical: they take the noise to be alike in every "
    "row of the same weight. For robust ones, fit all the rows afresh."
)
_UPDATED_DEPENDENT = (
    "After an update there are no standard errors: these rows share their noise, by cluster or in "
    "time, and allowing for that needs them all. Fit all the rows afresh."
)
_UPDATED_PENALTY = (
    "After an update the strength is the earlier one. To choose it again, fit all the rows afresh."
)


def update_fit(model: FitResult, data: Any, y: Any, weights: Any, options: Options) -> FitResult:
    """`options` are the model's own, with the way to read the new table."""
    old, design = model.moments, model.design
    if old is None:
        raise InputError(
            f"Only a squared-loss fit of up to {MAX_WIDTH:,} columns, with no fixed effects, can "
            "be updated exactly. "
            "Fit all the rows afresh; a glob such as 'sales-*.csv' reads several files as one."
        )
    if not isinstance(design, Design):
        if y is None:
            raise InputError("This model was fitted to arrays. Call update(X, y).")
        check_paired(data, y, weights)
        rows = rows_from(design.aligned(data), as_target(y), weights, design.origins)
        return _refit(model, design, old, read(rows), Provenance())
    if y is not None or weights is not None:
        raise InputError("This model was fitted to a table. Call update(data).")

    options = options.for_independent_rows
    formula = replace(design.formula, swept=())
    with open_dataset([formula], data, options, one_pass=True, least=1) as dataset:
        seen = ColumnStats(ranges=design.ranges) + dataset.stats
        levels = design.levels_with(seen.levels)
        wider = replace(design, levels=levels, ranges=seen.ranges)
        too_wide = f"New categories take the model past {MAX_WIDTH:,} columns. Fit afresh."
        require_dense(wider.width, too_wide)
        old = old if levels == design.levels else recoded(old, design, wider)
        kept = replace(model.options, conventions=dataset.options.conventions)
        added = read(dataset.rows(wider), dataset.gathered(wider))
        return _refit(replace(model, options=kept), wider, old, added, dataset.provenance)


def _refit(
    model: FitResult, design: AnyDesign, old: Moments, added: Data, provenance: Provenance
) -> FitResult:
    data = as_dense(added, "An update takes").after(old)
    options = replace(model.options.for_independent_rows, errors="classical", method="auto")
    problem = Problem.of(data, design, options, model.strength, _in_all(model, provenance))
    fitted = fit_problem(problem)
    solution = fitted.solution
    redundant = solution.whitening.redundant if solution.whitening else {}
    known = {name for name, value in model.coef.items() if isfinite(value)}
    lost = {design.names[j] for j in redundant}
    if solution.rounding > 1e-7 or lost & known:
        raise InputError(
            "The terms are so alike that an update would lose digits without the earlier rows. "
            "Fit all the rows afresh, or subtract a round number from any column far from zero."
        )
    result = fitted.result
    if model.dependent:
        # It keeps the options and findings that say so, for the next update.
        result = replace(
            result,
            options=model.options,
            uncertainty=None,
            clusters=model.clusters,
            serial=model.serial,
        )
    if fitted.inference.basis is None:
        return result
    fit = SingleFit(solution.line, fitted.inference.basis)
    return _with_residuals(model, result, added, fit)


def _with_residuals(
    earlier: FitResult, result: FitResult, added: Data, fit: SingleFit
) -> FitResult:
    """The result, with what a sample of the added rows shows beside the earlier model."""
    assert earlier.moments is not None and result.moments is not None
    old, new = earlier.moments, added.moments
    weighted = old.weight != old.count or new.weight != new.count or bool(earlier.options.weights)
    trials, quality = Trials([]), result.quality
    if weighted or new.count > old.count or not earlier.rmse:
        sample = added.rows.sample(rows_with_inputs(len(result.design.dense)))
        sums = sample.reduce(ResidualPass(fit, Classical()))
        trials, sampled = Trials(sums.with_inputs), sum(map(len, sums.sample))
        log_weights = (sums.log_weights or 0.0) * new.count / sampled
        log_weights += old.count * (earlier.quality.mean_log_weight + log(old.weight / old.count))
        mean = log_weights / result.rows_used - log(result.moments.weight / result.rows_used)
        quality = replace(quality, mean_log_weight=float(mean))
    calibration = updated_calibration(earlier, result, trials, weighted)
    calibrating = None if calibration is None else Deferred.of(calibration)
    return replace(
        result, quality=quality, predictor=replace(result.predictor, calibrating=calibrating)
    )


def _after_update(model: FitResult) -> str:
    if model.options.penalty:
        return _UPDATED_PENALTY
    return _UPDATED_DEPENDENT if model.dependent else _UPDATED


def _in_all(model: FitResult, added: Provenance) -> Provenance:
    """What became of the model's own rows and the added ones together."""
    account = Account(
        dict(Counter(model.skipped) + Counter(added.account.skipped)),
        tuple(dict.fromkeys(model.notes + added.account.notes)),
        (*added.account.warnings, _after_update(model)),
    )
    return Provenance(Counter(model.dropped) + Counter(added.dropped), account, added.has_codes)
