"""A fit on one screen, and as plain data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from slopes.errors import counted, listed
from slopes.formula.arithmetic import own_quantity
from slopes.formula.baselines import tied_to_baselines
from slopes.formula.design import Design
from slopes.formula.expression import Name, label, tree, written
from slopes.report.text import equation, number, probability, rows_line, shortened, table, wrapped
from slopes.results.fit import FitResult

MAX_TERMS = 12
MAX_WARNINGS = 3

_ERRORS = {"robust": "robust (HC3)", "hc1": "robust (HC1)", "classical": "classical"}


def summarise(model: FitResult) -> str:
    lines = [
        *wrapped(rows_line(model.rows_used, model.dropped, model.skipped)),
        "",
        *wrapped(equation(model.design.target, model.coef)),
        "",
        *_coefficients(model),
        "",
        *(line for fact in facts(model) for line in wrapped(fact)),
    ]
    if model.warnings:
        lines += ["", *(line for w in model.warnings[:MAX_WARNINGS] for line in wrapped(f"! {w}"))]
    return "\n".join(lines)


def _coefficients(model: FitResult) -> list[str]:
    coef = model.coef
    shown = list(coef)
    if len(coef) > MAX_TERMS:  # Numeric terms come first, then categories, and zeros last.
        dense = {"Intercept", *(model.design.names[j] for j in model.design.dense)}
        ranked = sorted(coef, key=lambda name: (not coef[name], name not in dense))
        shown = list(filter(set(ranked[: MAX_TERMS - 1]).__contains__, coef))
    lines = table([[shortened(name, 32), *rest] for name, *rest in coefficient_cells(model, shown)])
    if len(shown) < len(coef):
        lines.append(f"… and {len(coef) - len(shown):,} more: see --json, or model.coef")
    return lines


def coefficient_cells(model: FitResult, names: Sequence[str]) -> list[list[str]]:
    """A heading, and a row for each of these terms."""
    coef, stderr, t, p = model.coef, model.stderr, model.tvalue, model.pvalue
    rows, bounds = [["term", "coefficient", "std error", "t", "p", "95% interval"]], model.confint()
    for name in names:
        rest = [""] * 4
        if name in stderr:
            interval = " to ".join(number(end, 4) for end in bounds[name])
            rest = [number(stderr[name], 4), number(t[name], 3), probability(p[name]), interval]
        rows.append([name, number(coef[name]) or "not identified", *rest])
    return rows if stderr else [row[:2] for row in rows]


def facts(model: FitResult) -> list[str]:
    """A paragraph on how good the fit is, one on how it was made, and the notes on reading."""
    method = [*_method(model), *_reading(model)]
    return [" ".join(_quality(model)), " ".join(method), *model.notes]


def _quality(model: FitResult) -> Iterator[str]:
    centred = model.design.intercept or model.quality.implied_constant
    about = "" if centred else " (about zero: no intercept)"
    adjusted = "" if model.adjusted_r2 is None else f", adjusted {model.adjusted_r2:.4f}"
    yield f"R² {model.r2:.4f}{about}{adjusted}."
    heldout = "" if model.heldout_rmse is None else f", held out {number(model.heldout_rmse, 4)}"
    yield f"RMSE {number(model.rmse, 4)}{heldout}."
    if test := model.overall_test:
        yield f"All slopes zero? F {number(test[0], 4)}, p {probability(test[1])}."


def _method(model: FitResult) -> Iterator[str]:
    options, sure, steps = model.options, model.uncertainty, counted(model.outcome.steps, "step")
    yield f"Converged in {steps}." if model.converged else "NOT converged."
    if loss := options.loss.description(number(model.scale, 4)):
        yield loss
    if options.penalty:
        chosen = " by cross-validation" if options.strength is None else ""
        yield f"{options.penalty.capitalize()} of strength {number(model.strength, 4)}{chosen}."
    if sure:
        clustered = f"clustered by {options.cluster} ({sure.freedom + 1:,.0f} clusters)"
        yield f"Standard errors are {_ERRORS.get(sure.kind, clustered)}."
    elif options.penalty:
        yield "A penalty biases the coefficients, so they have no p-values."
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


def as_record(model: FitResult) -> dict[str, Any]:
    """What `slopes fit --json` prints."""
    test = model.overall_test
    return {
        "target": model.design.target,
        "coef": model.coef,
        "stderr": model.stderr,
        "tvalue": model.tvalue,
        "pvalue": model.pvalue,
        "confint": model.confint(),
        "errors": model.uncertainty and model.uncertainty.kind,
        **vars(model.quality),
        "overall_test": test and {"f": test[0], "pvalue": test[1]},
        "rows_used": model.rows_used,
        "dropped": model.dropped,
        "skipped": model.skipped,
        "notes": model.notes,
        "converged": model.converged,
        "status": model.outcome.status,
        "steps": model.outcome.steps,
        "optimality": model.outcome.optimality,
        "strength": model.strength,
        "scale": model.scale,
        "warnings": model.warnings,
    }
