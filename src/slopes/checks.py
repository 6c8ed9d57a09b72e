"""Refusing an option's value, in words that say what would do."""

from __future__ import annotations

from collections.abc import Collection
from math import inf, isfinite
from numbers import Integral, Real
from typing import Any

import numpy as np

from slopes.errors import InputError, misspelling, quoted

_OPTIONS_ELSEWHERE = {
    "rate": ("the learning rate", {"alpha", "learning_rate", "lr", "eta", "eta0", "step_size"}),
    "strength": ("a penalty's weight", {"alpha", "lambda", "lambda_", "lam"}),
    "steps": ("the number of steps", {"max_iter", "maxiter", "n_iter", "iterations", "num_iters"}),
    "loss": ("what is minimised", {"family", "objective", "link"}),
    "quantile": ("the quantile to fit", {"q", "tau"}),
    "power": ("Tweedie's power", {"var_power", "variance_power"}),
    "errors": ("the kind of standard errors", {"cov_type", "vcov", "se_type", "robust"}),
    "weights": ("the rows' weights", {"sample_weight", "weight"}),
    "interval": ("bounds at some level", {"level"}),
    "where": ("a filter on the rows", {"subset", "filter", "query"}),
}
"""What each of our options is for, and what other libraries call it."""
_ON_OFFSETS = (
    " An offset is a term of a formula, as in y ~ x + offset(log(years)). For arrays, fit the "
    "rate y / years, with the years as weights."
)


def check_choice(name: str, value: object, choices: Collection[str | None]) -> None:
    if not isinstance(value, str | None) and str(value) in choices:
        raise InputError(f"{name} must be text: pass {quoted(value)}.")
    if not isinstance(value, str | None) or value not in choices:
        words = [choice for choice in choices if choice]
        shown = (word if word[0].isalnum() else quoted(word) for word in words)
        raise InputError(
            f"{name} cannot be {quoted(value)}.{misspelling(str(value), words)} "
            f"The choices are {', '.join(shown)}."
        )


def our_name_for(name: str, options: Collection[str], prefix: str = "") -> str:
    """Sentences, each with a space before it, that point from another library's name to ours."""
    if name in ("offset", "exposure"):
        return _ON_OFFSETS
    meant = [own for own, (_, others) in _OPTIONS_ELSEWHERE.items() if name in others]
    if meant in (["rate"], ["steps"]) and meant[0] not in options:
        return f" A fit finds its own way down. To choose the {meant[0]}, use descend."
    return "".join(
        f" For {_OPTIONS_ELSEWHERE[own][0]}, use {quoted(prefix + own)}."
        for own in meant
        if own in options
    )


def check_flag(name: str, value: object) -> None:
    """Refuse what is not true or false. The text "False", for one, would count as true."""
    if not (isinstance(value, Integral | np.bool_) and value in (0, 1)):
        raise InputError(f"{name} must be True or False, not {value!r}.")


def check_range(name: str, value: Any, low: float, high: float = inf, closed: bool = False) -> None:
    """Refuse what is not a number between `low` and `high`, which count only if `closed`."""
    number = isinstance(value, Real) and isfinite(value)
    if not (number and (low <= value <= high if closed else low < value < high)):
        limits = f"from {low:,} to {high:,}" if closed else f"between {low:,} and {high:,}"
        if high == inf:
            limits = "" if low == -inf else f"of at least {low:,}" if closed else f"above {low:,}"
        raise InputError(f"{name} must be a number {limits}".rstrip() + f", not {value!r}.")
