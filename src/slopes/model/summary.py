"""A fit on one screen, and as plain data."""

from __future__ import annotations

from typing import Any

from slopes.errors import counted, listed
from slopes.formula.design import Design
from slopes.formula.expression import label
from slopes.model.model import Model
from slopes.model.text import equation, number, probability, rows_line, shortened, table, wrapped

MAX_TERMS = 12
MAX_WARNINGS = 3

_ERRORS = {"robust": "robust (HC3)", "hc1": "robust (HC1)", "classical": "classical"}


def summarise(model: Model) -> str:
    lines = [
        *wrapped(rows_line(model.rows_used, model.dropped)),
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


def _coefficients(model: Model) -> list[str]:
    coef, stderr, t, p, bounds = (
        model.coef,
        model.stderr,
        model.tvalue,
        model.pvalue,
        model.confint(),
    )
    shown = list(coef)
    if len(coef) > MAX_TERMS:  # Numeric terms come first, then categories; zeros do not count.
        dense = {"Intercept", *(model.design.names[j] for j in model.design.dense)}
        chosen = set(
            sorted(coef, key=lambda name: (not coef[name], name not in dense))[: MAX_TERMS - 1]
        )
        shown = [name for name in coef if name in chosen]
    rows = [["term", "coefficient", "std error", "t", "p", "95% interval"]]
    for name in shown:
        rest = [""] * 4
        if name in stderr:
            interval = " to ".join(number(end, 4) for end in bounds[name])
            rest = [number(stderr[name], 4), number(t[name], 3), probability(p[name]), interval]
        rows.append([shortened(name, 32), number(coef[name]), *rest])
    lines = table(rows if stderr else [row[:2] for row in rows])
    if len(shown) < len(coef):
        lines.append(f"… and {len(coef) - len(shown):,} more: see --json, or model.coef")
    return lines


def facts(model: Model) -> list[str]:
    """Sentences on how good the fit is and how it was made."""
    options, design, sure = model.options, model.design, model.uncertainty
    quality = f"R² {model.r2:.4f}" + ("" if design.intercept else " (about zero: no intercept)")
    if model.adjusted_r2 is not None:
        quality += f", adjusted {model.adjusted_r2:.4f}"
    quality += f". RMSE {number(model.rmse, 4)}"
    if model.heldout_rmse is not None:
        quality += f", held out {number(model.heldout_rmse, 4)}"
    if test := model.overall_test:
        quality += f". All slopes zero? F {number(test[0], 4)}, p {probability(test[1])}"

    made = [
        f"Converged in {counted(model.outcome.steps, 'step')}."
        if model.converged
        else "NOT converged."
    ]
    if options.loss == "huber":
        made.append(f"Huber loss, scale {number(model.scale, 4)}.")
    if options.loss == "quantile":
        made.append(f"Quantile {options.quantile or 0.5:g}.")
    if options.penalty:
        chosen = " by cross-validation" if options.strength is None else ""
        made.append(
            f"{options.penalty.capitalize()} of strength {number(model.strength, 4)}{chosen}."
        )
        made.append("A penalty biases the coefficients, so they have no p-values." * (not sure))
    if sure:
        clustered = f"clustered by {options.cluster} ({sure.freedom + 1:,.0f} clusters)"
        made.append(f"Standard errors are {_ERRORS.get(sure.kind, clustered)}.")
    if options.weights:
        made.append(f"Weighted by {options.weights}.")
    if isinstance(design, Design):
        if dates := [field.name for field in design.formula.numbers if field.kind == "date"]:
            made.append(f"{listed(dates)}: time in days since 1970-01-01.")
        reduced = {
            s
            for span in design.spans
            for s, kept in span.levels.items()
            if kept != design.levels[s]
        }
        if baselines := [
            f"{label(s)}[{levels[0]}]" for s, levels in design.levels.items() if s in reduced
        ]:
            made.append(f"Baseline: {listed(baselines, 3)}.")
    return [quality + ".", " ".join(filter(None, made))]


def as_record(model: Model) -> dict[str, Any]:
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
        "rows_dropped": model.dropped,
        "converged": model.converged,
        "status": model.outcome.status,
        "steps": model.outcome.steps,
        "optimality": model.outcome.optimality,
        "strength": model.strength,
        "scale": model.scale,
        "warnings": model.warnings,
    }
