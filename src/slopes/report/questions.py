"""The answers to questions, as text."""

from __future__ import annotations

from collections.abc import Sequence
from math import isnan

from slopes.errors import counted
from slopes.formula.arithmetic import own_quantity
from slopes.formula.expression import tree, written
from slopes.questions.effects import Effect
from slopes.questions.likelihood import aic_of, sigma_of
from slopes.questions.wald import TermTest, WaldTest
from slopes.report.table import ReportTable
from slopes.report.text import bounds, joined, number, probability, wrapped
from slopes.results.fit import FitResult
from slopes.results.prediction_tables import table_design

_NAME_WIDTH = 48


def noise_lines(model: FitResult) -> list[str]:
    sigma, aic = sigma_of(model), aic_of(model)
    spread = "" if sigma is None else f"Residual standard deviation {number(sigma, 4)}."
    return wrapped(joined(spread, "" if aic is None else f"AIC {aic:,.2f}."))


def wald_lines(restrictions: str, test: WaldTest, level: float) -> list[str]:
    count = counted(test.freedom, "restriction")
    lines = [
        f"Test of {restrictions}",
        f"F {number(test.f, 4)}, p {probability(test.p)} ({count}).",
    ]
    if test.interval is not None:
        lines.append(
            f"The left side less the right is {number(test.estimate)}, with std error "
            f"{number(test.stderr, 4)} and {_interval_name(level)} {_between(*test.interval)}."
        )
    return wrapped(*lines)


def anova_lines(tests: Sequence[TermTest]) -> list[str]:
    rows = [[t.term, f"{t.freedom:,}", number(t.f, 4), _probability(t.p)] for t in tests]
    table = ReportTable(["term", "freedom", "F", "p"], rows).narrowed(_NAME_WIDTH, [0])
    return ["Does each term add to those that do not contain it?", *table.lines()]


def effects_lines(
    model: FitResult, effects: Sequence[Effect], by: str | None, level: float
) -> list[str]:
    head = ["term", "change", "effect", "std error", "p", _interval_name(level)]
    rows = [
        [
            effect.term,
            _change(effect),
            number(effect.effect),
            number(effect.stderr, 4),
            _probability(effect.p),
            _between(effect.lower, effect.upper),
        ]
        for effect in effects
    ]
    if by is not None:
        head = [by, *head]
        rows = [[effect.group or "", *row] for effect, row in zip(effects, rows, strict=True)]
    words = tuple(range(len(head) - 4))
    table = ReportTable(head, rows, words).narrowed(_NAME_WIDTH, words)
    target = written(own_quantity(tree(table_design(model).formula.target)), str)
    return [*wrapped(f"Average effects on {target}"), *table.lines()]


def _change(effect: Effect) -> str:
    changes = {
        "slope": "per unit",
        "switch": "0 to 1",
        "level": f"from {effect.baseline}",
        "jump": "at the threshold" if effect.threshold else "false to true",
    }
    return changes[effect.kind]


def _probability(p: float) -> str:
    return "" if isnan(p) else probability(p)


def _interval_name(level: float) -> str:
    return f"{100 * level:g}% interval"


def _between(lower: float, upper: float) -> str:
    return "" if isnan(lower) else bounds(lower, upper)
