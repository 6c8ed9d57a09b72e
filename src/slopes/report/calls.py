"""The Python call that gives a result, for a page that no shell command made."""

from __future__ import annotations

from typing import Any

from slopes.formula.design import Design
from slopes.options import Options
from slopes.report.digest import Result, formula_of
from slopes.results.comparison import ComparisonResult
from slopes.results.descent import DescentResult
from slopes.results.fit import FitResult
from slopes.results.groups import GroupResults


def python_call(result: Result) -> str:
    if isinstance(result, DescentResult):
        return _call("descend", [repr(result.setup.design.formula.text), "data"], _settings(result))
    if isinstance(result, ComparisonResult):
        options = {"folds": result.folds} | _chosen(result.chosen.model)
        options.pop("errors", None)  # A comparison sets this itself.
        return _call("compare", [repr([c.formula for c in result]), "data"], options)
    if isinstance(result, GroupResults):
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


def _chosen(model: FitResult) -> dict[str, Any]:
    """The options that are not at their defaults."""
    defaults = vars(Options(conventions=model.options.conventions))
    chosen = {name: value for name, value in vars(model.options).items() if value != defaults[name]}
    chosen.pop("loss", None)
    return chosen | model.options.loss.arguments


def _settings(descent: DescentResult) -> dict[str, Any]:
    setup, methods = descent.setup, [run.method for run in descent.race]
    automatic = setup.book.rule(descent.method, None, setup.batch_size)
    options = {
        "rate": descent.rate != getattr(automatic, "rate", None) and descent.rate,
        "start": setup.start,
        "raw": setup.raw,
        "cost": setup.book.gain != 1 and "mse",
        "stop_below": setup.stop_below,
        "method": methods or descent.method,
        "ladder": bool(descent.ladder),
    }
    if "sgd" in (descent.method, *methods):
        options |= {"batch_size": setup.batch_size, "seed": setup.seed}
    return {"steps": setup.steps} | {name: value for name, value in options.items() if value}
