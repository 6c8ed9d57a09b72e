"""The Python call that gives a result, for a page that no shell command made."""

from __future__ import annotations

from collections.abc import Mapping

from slopes.fitting.descend import rate_of
from slopes.formula.design import Design
from slopes.options import Options
from slopes.report.fit import formula_of
from slopes.results.comparison import ComparisonResult
from slopes.results.descent import DescentResult
from slopes.results.fit import FitResult
from slopes.results.groups import GroupResults
from slopes.results.kinds import Result


def python_call(result: Result) -> str:
    match result:
        case FitResult(design=Design()):
            return _call("fit", f"{formula_of(result)!r}, data", _given(result.options))
        case FitResult():
            through_zero = {} if result.design.intercept else {"intercept": False}
            return _call("fit_arrays", "X, y", through_zero | _given(result.options))
        case GroupResults():
            keywords = {"by": result.by} | _given(result.options)
            return _call("fit_groups", f"{formula_of(result.first)!r}, data", keywords)
        case ComparisonResult():
            keywords = {"folds": result.folds} | _given(result.chosen.model.options)
            keywords.pop("errors", None)  # A comparison sets this itself.
            formulas = [candidate.formula for candidate in result.candidates]
            return _call("compare", f"{formulas!r}, data", keywords)
        case DescentResult():
            formula = result.setup.design.formula.text
            return _call("descend", f"{formula!r}, data", _descent_keywords(result))


def _call(function: str, arguments: str, keywords: Mapping[str, object]) -> str:
    named = (f"{name}={value!r}" for name, value in keywords.items())
    return f"slopes.{function}({', '.join([arguments, *named])})"


def _given(options: Options) -> dict[str, object]:
    """The keywords that ask for these options, leaving out those at their defaults."""
    defaults = vars(Options(loss=options.loss, conventions=options.conventions))
    given = {name: value for name, value in vars(options).items() if value != defaults[name]}
    return given | options.loss.arguments


def _descent_keywords(descent: DescentResult) -> dict[str, object]:
    settings = descent.setup.settings
    automatic = descent.setup.book.rule(descent.method, None, int(settings.batch_size))
    keywords: dict[str, object] = {
        "rate": None if descent.rate == rate_of(automatic) else descent.rate,
        "start": settings.start,
        "raw": settings.raw,
        "cost": "mse" if settings.cost == "mse" else None,
        "stop_below": settings.stop_below,
        "method": list(settings.methods) if descent.race else descent.method,
        "ladder": bool(descent.ladder),
    }
    if descent.method == "sgd" or any(run.method == "sgd" for run in descent.race):
        keywords |= {"batch_size": int(settings.batch_size), "seed": int(settings.seed)}
    given = {name: value for name, value in keywords.items() if value}
    return {"steps": int(settings.steps)} | given
