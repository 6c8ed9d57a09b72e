"""The Python call that gives a result, for a page that no shell command made."""

from __future__ import annotations

from typing import Any

from slopes.formula.design import Design
from slopes.intake.options import Options
from slopes.model.comparison import Comparison
from slopes.model.groups import Groups
from slopes.model.lesson import Descent
from slopes.model.model import Model
from slopes.report.digest import Result, formula_of


def python_call(result: Result) -> str:
    if isinstance(result, Descent):
        return _call("descend", [repr(result.lesson.design.formula.text), "data"], _course(result))
    if isinstance(result, Comparison):
        options = {"folds": result.folds} | _chosen(result.chosen.model)
        options.pop("errors", None)  # A comparison sets this itself.
        return _call("compare", [repr([c.formula for c in result]), "data"], options)
    if isinstance(result, Groups):
        model = result[result.names[0]]
        options = {"by": result.by} | _chosen(model)
        return _call("fit_groups", [repr(formula_of(model)), "data"], options)
    if isinstance(result.design, Design):
        return _call("fit", [repr(formula_of(result)), "data"], _chosen(result))
    through_zero = {} if result.design.intercept else {"intercept": False}
    return _call("fit_arrays", ["X", "y"], through_zero | _chosen(result))


def _call(function: str, arguments: list[str], options: dict[str, Any]) -> str:
    named = (f"{name}={value!r}" for name, value in options.items())
    return f"slopes.{function}({', '.join([*arguments, *named])})"


def _chosen(model: Model) -> dict[str, Any]:
    """The options that are not at their defaults."""
    defaults = vars(Options(conventions=model.options.conventions))
    return {name: value for name, value in vars(model.options).items() if value != defaults[name]}


def _course(descent: Descent) -> dict[str, Any]:
    lesson, methods = descent.lesson, [run.method for run in descent.race]
    automatic = lesson.book.rule(descent.method, None, lesson.batch_size)
    options = {
        "rate": descent.rate != getattr(automatic, "rate", None) and descent.rate,
        "start": lesson.start,
        "raw": lesson.raw,
        "cost": lesson.book.gain != 1 and "mse",
        "stop_below": lesson.stop_below,
        "method": methods or descent.method,
        "ladder": bool(descent.ladder),
    }
    if "sgd" in (descent.method, *methods):
        options |= {"batch_size": lesson.batch_size, "seed": lesson.seed}
    return {"steps": lesson.steps} | {name: value for name, value in options.items() if value}
