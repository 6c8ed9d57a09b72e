"""What the public functions do alike with their keywords."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from inspect import signature
from typing import ParamSpec, TypeVar

from slopes.checks import our_name_for
from slopes.errors import InputError, misspelling, quoted
from slopes.options import DateOrder, DecimalMark, Markers, Options

P = ParamSpec("P")
R = TypeVar("R")


def refusing_unknown_options(function: Callable[P, R]) -> Callable[P, R]:
    """Make an unknown keyword an `InputError` that suggests the nearest option."""
    parameters = signature(function).parameters
    options = [name for name, each in parameters.items() if each.default is not each.empty]

    @wraps(function)
    def checked(*args: P.args, **kwargs: P.kwargs) -> R:
        for name in kwargs:
            if name not in parameters:
                hint = our_name_for(name, options) or misspelling(name, options)
                raise InputError(f"There is no option {quoted(name)} here.{hint}")
        return function(*args, **kwargs)

    return checked


def for_new_rows(
    options: Options,
    missing: Markers,
    sheet: str | int | None,
    decimal: DecimalMark | None,
    dates: DateOrder | None,
    encoding: str | None,
) -> Options:
    """A model's options, for reading the table to predict."""
    if missing is None and sheet is None and decimal is None and dates is None and encoding is None:
        return options  # Copying and checking them would slow the prediction of a few rows.
    return options.reading(missing, sheet, decimal, dates, encoding)
