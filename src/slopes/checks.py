"""Refusing an option's value, in words that say what would do."""

from __future__ import annotations

from collections.abc import Collection
from math import inf, isfinite
from numbers import Integral, Real
from typing import Any

import numpy as np

from slopes.errors import InputError, near_match, quoted


def check_choice(name: str, value: object, choices: Collection[str | None]) -> None:
    if not isinstance(value, str | None) or value not in choices:
        words = [choice for choice in choices if choice]
        shown = (word if word[0].isalnum() else quoted(word) for word in words)
        raise InputError(
            f"{name} cannot be {quoted(value)}.{near_match(str(value), words)} "
            f"The choices are {', '.join(shown)}."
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
