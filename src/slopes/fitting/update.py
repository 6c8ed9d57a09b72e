"""Adding rows to a fitted model, by merging their moments with those that it kept."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from math import isfinite
from typing import Any

from slopes.columns import Account
from slopes.data.dataset import open_dataset
from slopes.data.matrices import AnyDesign, as_target, check_paired, rows_from
from slopes.data.provenance import Provenance
from slopes.data.recoding import recoded
from slopes.data.row_spec import ColumnStats
from slopes.errors import InputError
from slopes.fitting.pipeline import fit_problem
from slopes.fitting.problem import Problem
from slopes.formula.design import Design
from slopes.hessians.data import Data
from slopes.hessians.kinds import as_dense, read, require_dense
from slopes.inference.standard_errors import Classical
from slopes.moments.gather import MAX_WIDTH
from slopes.moments.moments import Moments
from slopes.options import Options
from slopes.results.fit import FitResult

_UPDATED = (
    "After an update the standard errors and intervals are classical: they take the noise to be "
    "alike in every row. For robust ones, fit all the rows afresh."
)
_UPDATED_PENALTY = (
    "After an update the strength is the earlier one, and the intervals take the noise to be alike "
    "in every row. To choose both again, fit all the rows afresh."
)


def update_fit(model: FitResult, data: Any, y: Any, weights: Any, options: Options) -> FitResult:
    """`options` are the model's own, with the way to read the new table."""
    old, design = model.moments, model.design
    if old is None:
        raise InputError(
            f"Only a squared-loss fit of up to {MAX_WIDTH:,} columns can be updated exactly. "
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
    fitted = fit_problem(problem, Classical())
    solution = fitted.solution
    redundant = solution.whitening.redundant if solution.whitening else {}
    known = {name for name, value in model.coef.items() if isfinite(value)}
    lost = {design.names[j] for j in redundant}
    if solution.rounding > 1e-7 or lost & known:
        raise InputError(
            "The terms are so alike that an update would lose digits without the earlier rows. "
            "Fit all the rows afresh, or subtract a round number from any column far from zero."
        )
    return fitted.result


def _in_all(model: FitResult, added: Provenance) -> Provenance:
    """What became of the model's own rows and the added ones together."""
    account = Account(
        dict(Counter(model.skipped) + Counter(added.account.skipped)),
        tuple(dict.fromkeys(model.notes + added.account.notes)),
        (*added.account.warnings, _UPDATED_PENALTY if model.options.penalty else _UPDATED),
    )
    return Provenance(Counter(model.dropped) + Counter(added.dropped), account, added.has_codes)
