"""A fit as plain text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from math import isnan
from typing import Literal

import numpy as np

from slopes.checks import check_choice
from slopes.errors import counted, listed
from slopes.formula.arithmetic import own_quantity
from slopes.formula.baselines import tied_to_baselines
from slopes.formula.design import Design
from slopes.formula.expression import Name, label, tree, written
from slopes.formula.tokens import MAX_LENGTH
from slopes.report.aim import (
    aimed_at,
    fitted_name,
    percentile,
    predicted,
    ratio_of,
    ratio_text,
    share_words,
)
from slopes.report.folding import Category, large_categories
from slopes.report.table import ReportTable
from slopes.report.text import (
    WIDTH,
    bounds,
    equation,
    joined,
    number,
    probability,
    rows_line,
    screen,
    wrapped,
)
from slopes.report.uncertainty import heldout_way, heldout_words, on_errors
from slopes.results.fit import FitResult

MAX_SCREEN_TERMS = 60
_LEAST_NAME_WIDTH = 32


def summarise(model: FitResult, terms: Literal["all"] | None = None) -> str:
    check_choice("terms", terms, ("all", None))
    shown, folded = (list(model.coef), []) if terms else _most_telling(model)
    table = coefficient_table(model, shown)
    room = MAX_LENGTH if terms else WIDTH - len(table.without("term").lines()[0]) - 2
    return screen(
        wrapped(rows_line(model.rows_used, model.dropped, model.skipped)),
        wrapped(fitted_equation(model)),
        table.narrowed(max(room, _LEAST_NAME_WIDTH), columns=[0]).lines(),
        wrapped(*_left_out(model, shown, folded)),
        wrapped(*facts(model)),
        wrapped(*(f"! {warning}" for warning in model.warnings)),
    )


def fitted_equation(model: FitResult) -> str:
    text, design = equation(fitted_name(model.design, model.options), model.coef), model.design
    offset = design.formula.offset if isinstance(design, Design) else None
    text += "" if offset is None else f" + offset({label(offset)})"
    return (
        f"{text} + fixed effects".replace("= 0 + ", "= ", not model.coef)
        if design.effects
        else text
    )


def _most_telling(model: FitResult) -> tuple[list[str], list[Category]]:
    """The terms that there is room for, and the categories that were folded to make it.

    Zeros go first, then the largest categories, and only then the last terms.
    """
    shown, folded = model.coef, []
    if len(shown) > MAX_SCREEN_TERMS:
        shown = {name: value for name, value in shown.items() if value}
    for category in sorted(large_categories(model), key=lambda each: -len(each.terms)):
        if len(shown) > MAX_SCREEN_TERMS:
            folded.append(category)
            for name in category.terms:
                shown.pop(name, None)
    return list(shown)[:MAX_SCREEN_TERMS], folded


def _left_out(model: FitResult, shown: list[str], folded: list[Category]) -> Iterator[str]:
    coef = model.coef
    for category in folded[:MAX_SCREEN_TERMS]:
        yield f"{category.name}: {span_of([coef[name] for name in category.terms], 'coefficient')}."
    if hidden := len(coef) - len(shown):
        zeros = sum(value == 0 for value in coef.values())
        which = ", all zero" if zeros == hidden else f", {zeros:,} of them zero" if zeros else ""
        yield (
            f"Not shown: {counted(hidden, 'term')}{which}. "
            'See them with summary(terms="all"), --json or slopes show.'
        )


def span_of(values: Sequence[float], noun: str) -> str:
    """Such as "27 coefficients, from -3 to 4"."""
    known = [value for value in values if not isnan(value)]
    if not known:
        return f"{counted(len(values), noun)}, not identified"
    return f"{counted(len(values), noun)}, from {number(min(known), 4)} to {number(max(known), 4)}"


def coefficient_table(model: FitResult, names: Sequence[str]) -> ReportTable:
    """A row for each of these terms. Under a link, the interval is that of the ratio."""
    coef, stderr, family = model.coef, model.stderr, model.options.loss.family
    lack = "no estimate" if model.separated else "not identified"
    columns = {"term": list(names), "coefficient": [number(coef[name]) or lack for name in names]}

    def add(head: str, cell: Callable[[str], str]) -> None:
        columns[head] = [cell(name) if name in stderr else "" for name in names]

    t, p, ends = model.tvalue, model.pvalue, model.confint()
    if stderr:
        add("std error", lambda name: number(stderr[name], 4))
        add("t", lambda name: number(t[name], 3))
        add("p", lambda name: probability(p[name]))
    if family:
        columns[f"{family.wording.multiplied} ratio"] = [
            "" if name == "Intercept" else ratio_text(coef[name]) for name in names
        ]
    if stderr and family:
        add("its 95% interval", lambda name: "" if name == "Intercept" else _ratios(*ends[name]))
    elif stderr:
        add("95% interval", lambda name: bounds(*ends[name]))
    return ReportTable(list(columns), list(map(list, zip(*columns.values(), strict=True))))


def _ratios(lower: float, upper: float) -> str:
    low, high = ratio_of(lower), ratio_of(upper)
    return "" if isnan(low + high) else bounds(low, high)


def facts(model: FitResult) -> list[str]:
    """A paragraph on how good the fit is, one on how it was made, and the notes on reading."""
    steps = counted(model.outcome.steps, "step")
    method = joined(
        f"Converged in {steps}." if model.converged else "NOT converged.",
        model.options.loss.description(number(model.scale, 4)),
        *_on_penalty(model),
        *on_errors(model),
        *on_reading(model),
    )
    return [*filter(None, [joined(*_quality(model)), method]), *model.notes]


def _quality(model: FitResult) -> Iterator[str]:
    """R² and the RMSE judge a fit to the middle of the target, so a percentile has neither."""
    yield from on_aim(model)
    if model.quality.deviance:
        yield from _on_deviance(model)
    elif model.options.loss.share_below is None:
        centred = model.design.intercept or model.quality.implied_constant
        about = "" if centred else " (about zero: no intercept)"
        adjusted = "" if model.adjusted_r2 is None else f", adjusted {model.adjusted_r2:z.4f}"
        within = "" if model.within_r2 is None else f", within {model.within_r2:z.4f}"
        yield f"R² {model.r2:z.4f}{about}{adjusted}{within}."
        yield f"RMSE {number(model.rmse, 4)}{heldout_words(model)}."
    if test := model.overall_test:
        yield f"All slopes zero? F {number(test[0], 4)}, p {probability(test[1])}."


def _on_deviance(model: FitResult) -> Iterator[str]:
    deviance, family = model.quality.deviance, model.options.loss.family
    assert deviance is not None and family is not None
    yield (
        f"Deviance {number(round(deviance.total, 9))}, of {number(deviance.null)} with no inputs: "
        f"{model.r2:z.1%} explained."
    )
    if deviance.heldout is not None:
        each = "for each unit of weight" if model.options.weights else "a row"
        yield f"Held out{heldout_way(model)}, it is {number(deviance.heldout, 4)} {each}."
    if deviance.dispersion is not None and family.variance_power is not None:
        yield f"Dispersion {number(deviance.dispersion, 3)}."


def on_aim(model: FitResult) -> Iterator[str]:
    if model.quality.deviance and model.quality.deviance.of_shares:
        yield "The target is a share: predictions are its mean."
    elif (event := model.event) is not None:
        what = predicted(model.design, model.options)
        what = what if event != 1 or re.search("[=<>]| in ", what) else f"{what} == 1"
        yield f"The event is {what}: predictions are its probability."
    if (share := model.options.loss.share_below) is not None:
        yield (
            f"The fit is of the {aimed_at(model.options, model.design.target)}: about "
            f"{share_words(share)} of rows should lie below it."
        )


def _on_penalty(model: FitResult) -> Iterator[str]:
    if penalty := model.options.penalty:
        chosen = " by cross-validation" if model.options.strength is None else ""
        yield f"{penalty.capitalize()} of strength {number(model.strength, 4)}{chosen}."


def on_reading(model: FitResult, baselines: dict[str, str] | None = None) -> Iterator[str]:
    """What must be known to read the coefficients. Groups have `baselines` in common."""
    design = model.design
    if model.options.weights:
        yield f"Weighted by {model.options.weights}."
    if not isinstance(design, Design):
        return
    if not isinstance(target := tree(design.formula.target), Name) and not model.predictor.family:
        article = "the " if percentile(model.options) else ""
        own = aimed_at(model.options, written(own_quantity(target), str))
        yield f"Predictions are of {article}{own}."
    if design.effects:
        counts = design.effects.counts
        each = (f"{name} ({counted(n, 'level')})" for name, n in counts.items())
        yield f"Fixed effects: {', '.join(each if baselines is None else counts)}."
    in_days = {design.target, *(field.name for field in design.smooth_inputs)}
    if dates := [f.name for f in design.formula.numbers if f.kind == "date" and f.name in in_days]:
        yield f"{listed(dates)}: time in days since 1970-01-01."
    levels = baselines_of(model) if baselines is None else baselines
    if names := [f"{label(source)}[{level}]" for source, level in levels.items()]:
        yield f"Baseline: {listed(names, len(names))}."


def baselines_of(model: FitResult) -> dict[str, str]:
    """The level of each category that some estimate is measured from."""
    design = model.design
    if not isinstance(design, Design):
        return {}
    kept = (pair for span in design.with_baselines.spans for pair in span.levels.items())
    reduced = list(dict.fromkeys(source for source, own in kept if own != design.levels[source]))
    if np.isnan(model.estimates).any():
        tied = {source: tied_to_baselines(design, [source]) for source in reduced}
        reduced = [s for s in reduced if not np.isnan(model.estimates[tied[s]]).all()]
    return {source: design.levels[source][0] for source in reduced}
