"""A fit on one screen."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from slopes.errors import counted, listed
from slopes.formula.arithmetic import own_quantity
from slopes.formula.baselines import tied_to_baselines
from slopes.formula.design import Design
from slopes.formula.expression import Name, label, tree, written
from slopes.report.table import ReportTable
from slopes.report.text import equation, joined, number, probability, rows_line, screen, wrapped
from slopes.report.uncertainty import heldout_words, on_errors
from slopes.results.fit import FitResult

MAX_SCREEN_TERMS = 12
MAX_SCREEN_WARNINGS = 3


def summarise(model: FitResult) -> str:
    coef = model.coef
    shown = _most_telling(model)
    table = coefficient_table(model, shown).narrowed(32, columns=[0]).lines()
    if len(shown) < len(coef):
        table.append(f"… and {len(coef) - len(shown):,} more: see --json, or model.coef")
    return screen(
        wrapped(rows_line(model.rows_used, model.dropped, model.skipped)),
        wrapped(equation(model.design.target, coef)),
        table,
        wrapped(*facts(model)),
        wrapped(*(f"! {warning}" for warning in model.warnings[:MAX_SCREEN_WARNINGS])),
    )


def _most_telling(model: FitResult) -> list[str]:
    """The terms that a screen has room for. Numbers come before categories, and zeros last."""
    coef = model.coef
    if len(coef) <= MAX_SCREEN_TERMS:
        return list(coef)
    numeric = {"Intercept", *(model.design.names[j] for j in model.design.dense)}
    ranked = sorted(coef, key=lambda name: (coef[name] == 0, name not in numeric))
    kept = set(ranked[: MAX_SCREEN_TERMS - 1])
    return [name for name in coef if name in kept]


def coefficient_table(model: FitResult, names: Sequence[str]) -> ReportTable:
    """A row for each of these terms."""
    coef, stderr = model.coef, model.stderr
    rows = [[name, number(coef[name]) or "not identified"] for name in names]
    if not stderr:
        return ReportTable(["term", "coefficient"], rows)
    t, p, bounds = model.tvalue, model.pvalue, model.confint()
    for name, row in zip(names, rows, strict=True):
        if name in stderr:
            interval = " to ".join(number(end, 4) for end in bounds[name])
            row += [number(stderr[name], 4), number(t[name], 3), probability(p[name]), interval]
        else:
            row += ["", "", "", ""]
    return ReportTable(["term", "coefficient", "std error", "t", "p", "95% interval"], rows)


def facts(model: FitResult) -> list[str]:
    """A paragraph on how good the fit is, one on how it was made, and the notes on reading."""
    return [joined(*_quality(model)), joined(*_method(model), *_reading(model)), *model.notes]


def _quality(model: FitResult) -> Iterator[str]:
    centred = model.design.intercept or model.quality.implied_constant
    about = "" if centred else " (about zero: no intercept)"
    adjusted = "" if model.adjusted_r2 is None else f", adjusted {model.adjusted_r2:z.4f}"
    yield f"R² {model.r2:z.4f}{about}{adjusted}."
    yield f"RMSE {number(model.rmse, 4)}{heldout_words(model)}."
    if test := model.overall_test:
        yield f"All slopes zero? F {number(test[0], 4)}, p {probability(test[1])}."


def _method(model: FitResult) -> Iterator[str]:
    options, steps = model.options, counted(model.outcome.steps, "step")
    yield f"Converged in {steps}." if model.converged else "NOT converged."
    if loss := options.loss.description(number(model.scale, 4)):
        yield loss
    if options.penalty:
        chosen = " by cross-validation" if options.strength is None else ""
        yield f"{options.penalty.capitalize()} of strength {number(model.strength, 4)}{chosen}."
    yield from on_errors(model)
    if options.weights:
        yield f"Weighted by {options.weights}."


def _reading(model: FitResult) -> Iterator[str]:
    """What must be known to read the coefficients."""
    design = model.design
    if not isinstance(design, Design):
        return
    if not isinstance(target := tree(design.formula.target), Name):
        yield f"Predictions are of {written(own_quantity(target), str)}."
    if dates := [field.name for field in design.formula.numbers if field.kind == "date"]:
        yield f"{listed(dates)}: time in days since 1970-01-01."
    kept = (pair for span in design.with_baselines.spans for pair in span.levels.items())
    reduced = dict.fromkeys(source for source, own in kept if own != design.levels[source])
    if np.isnan(model.estimates).any():  # A baseline with nothing measured from it is not named.
        tied = {source: tied_to_baselines(design, [source]) for source in reduced}
        reduced = {s: None for s in reduced if not np.isnan(model.estimates[tied[s]]).all()}
    if baselines := [f"{label(source)}[{design.levels[source][0]}]" for source in reduced]:
        yield f"Baseline: {listed(baselines, 3)}."
