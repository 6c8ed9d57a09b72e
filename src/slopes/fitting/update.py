"""Adding rows to a fitted model, by merging their moments with those that it kept."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from math import isfinite
from typing import Any

from slopes.data.dataset import open_dataset
from slopes.data.matrices import AnyDesign, as_target, check_paired, rows_from
from slopes.data.recoding import recoded
from slopes.data.row_spec import ColumnStats
from slopes.errors import InputError
from slopes.fitting.penalties import specification_for
from slopes.fitting.pipeline import fit_data
from slopes.formula.design import Design
from slopes.inference.sandwich import Errors
from slopes.moments.gather import MAX_WIDTH
from slopes.moments.moments import Moments
from slopes.options import Options
from slopes.results.fit import FitResult
from slopes.rows.block import Rows
from slopes.solvers.problem import Data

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
        return _refit(model, design, old, rows, {})
    if y is not None or weights is not None:
        raise InputError("This model was fitted to a table. Call update(data).")

    options = replace(options, cluster=None)
    formula = replace(design.formula, swept=())
    with open_dataset([formula], data, options, one_pass=True, least=1) as dataset:
        seen = ColumnStats(ranges=design.ranges) + dataset.stats
        levels = design.levels_with(seen.levels)
        wider = replace(design, levels=levels, ranges=seen.ranges)
        if wider.width > MAX_WIDTH:
            raise InputError(
                f"New categories take the model past {MAX_WIDTH:,} columns. Fit afresh."
            )
        early = dataset.head_start
        same = early.design and (early.design.levels, early.design.centres) == (
            levels,
            wider.centres,
        )
        old = old if levels == design.levels else recoded(old, design, wider)
        new = early.moments if same else None
        model = replace(
            model, options=replace(model.options, conventions=dataset.options.conventions)
        )
        updated = _refit(model, wider, old, dataset.rows(wider), seen.dropped, new)
        return updated.after(dataset.account)


def _refit(
    model: FitResult,
    design: AnyDesign,
    old: Moments,
    rows: Rows,
    dropped: Mapping[str, int],
    new: Moments | None = None,
) -> FitResult:
    added = (Data(rows, new).checked() if new else Data.read(rows)).moments
    assert isinstance(added, Moments)
    data = Data(rows, old + added, whole=False)
    options = replace(model.options, errors="classical", cluster=None, method="auto")
    spec = specification_for(data, options, design, model.strength)
    dropped = Counter(model.dropped) + Counter(dropped)
    fitted = fit_data(data, spec, design, options, Errors("classical"), dropped, model.strength)
    solution, updated = fitted.solution, fitted.model
    redundant = solution.whitening.redundant if solution.whitening else {}
    known = {name for name, value in model.coef.items() if isfinite(value)}
    lost = {design.names[j] for j in redundant}
    if solution.rounding > 1e-7 or lost & known:
        raise InputError(
            "The terms are so alike that an update would lose digits without the earlier rows. "
            "Fit all the rows afresh, or subtract a round number from any column far from zero."
        )
    warnings = _UPDATED_PENALTY if options.penalty else _UPDATED, *updated.warnings
    return replace(updated, warnings=warnings, skipped=model.skipped, notes=model.notes)
