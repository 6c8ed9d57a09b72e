"""The Python call that gives a result, for a page that no shell command made."""

from __future__ import annotations

import re
from collections.abc import Mapping

import numpy as np

from slopes.formula.design import Design
from slopes.options import Options
from slopes.report.descent import formula_text
from slopes.report.fit import formula_of
from slopes.results.comparison import ComparisonResult
from slopes.results.descent import DescentResult, DescentsResult
from slopes.results.descent_settings import DescentSettings
from slopes.results.fit import FitResult
from slopes.results.groups import GroupResults
from slopes.results.kinds import Result


def python_call(result: Result) -> str:
    match result:
        case FitResult(design=Design()):
            return _call(
                "fit", f"{on_one_line(formula_of(result))!r}, data", _given(result.options)
            )
        case FitResult():
            through_zero = {} if result.design.intercept else {"intercept": False}
            return _call("fit_arrays", "X, y", through_zero | _given(result.options))
        case GroupResults():
            formula = on_one_line(formula_of(result.first))
            keywords = {"by": result.by} | _given(result.options)
            return _call("fit_groups", f"{formula!r}, data", keywords)
        case ComparisonResult():
            keywords = {"folds": result.folds} | _given(result.chosen.model.options)
            keywords.pop("errors", None)  # A comparison sets this itself.
            formulas = [on_one_line(candidate.formula) for candidate in result.candidates]
            return _call("compare", f"{formulas!r}, data", keywords)
        case DescentResult():
            return _descent_call(result, formula_text(result.setup))
        case DescentsResult():
            formulas = [formula_text(descent.setup) for descent in result.descents]
            return _descent_call(result.descents[0], formulas)


def _call(function: str, arguments: str, keywords: Mapping[str, object]) -> str:
    named = (f"{name}={_as_typed(value)!r}" for name, value in keywords.items())
    return f"slopes.{function}({', '.join([arguments, *named])})"


def _given(options: Options) -> dict[str, object]:
    """The keywords that ask for these options, leaving out those at their defaults."""
    defaults = vars(Options(loss=options.loss, conventions=options.conventions))
    given = {name: value for name, value in vars(options).items() if value != defaults[name]}
    return given | options.loss.arguments


def on_one_line(text: str) -> str:
    """A formula or filter that was written over several, which means the same."""
    return re.sub(r"\s*[\n\r\t]\s*", " ", text.strip("\n\r\t"))


class _Name(str):
    """That of a caller's function, which is written without quotes."""

    def __repr__(self) -> str:
        return str(self)


def _as_typed(value: object) -> object:
    if isinstance(value, tuple | list):
        return list(map(_as_typed, value))
    if callable(value):
        name = getattr(value, "__name__", f"{type(value).__name__}(...)")
        return _Name("your_function" if name == "<lambda>" else name)
    if isinstance(value, np.generic):
        return value.item()
    return on_one_line(value) if type(value) is str else value


def _descent_call(descent: DescentResult, formulas: str | list[str]) -> str:
    setup, defaults = descent.setup, vars(DescentSettings())
    keywords = {k: v for k, v in vars(descent.settings).items() if v != defaults[k]}
    if methods := keywords.pop("methods", None):
        keywords["method"] = methods if len(methods) > 1 else methods[0]
    keywords |= _given(setup.options)
    keywords.pop("only_job", None)
    if isinstance(setup.design, Design):
        arguments, function = f"{_as_typed(formulas)!r}, data", "descend"
    else:
        arguments, function = "X, y", "descend_arrays"
        keywords |= {} if setup.design.intercept else {"intercept": False}
        weighted = setup.weight is not None or setup.dropped
        keywords |= {"weights": _Name("weights")} if weighted else {}
    return _call(function, arguments, keywords)
