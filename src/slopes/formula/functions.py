"""The functions that a formula or a filter may call."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from math import log
from typing import Any, Literal, TypeAlias

import numpy as np

from slopes.compute.arrays import Floats
from slopes.errors import InputError, quoted
from slopes.formula.date_parts import DATE_PARTS

Growth: TypeAlias = Literal["straight", "power", "exponential", "other"]


@dataclass(frozen=True)
class Function:
    call: Callable[..., Any]
    inverse: Callable[[Floats], Floats] | None
    """It undoes a transformed target. With none, such a target is predicted as written."""
    growth: Growth
    """That of the inverse. Under a power or an exponential, a mean is undone with smearing."""
    log_of_base: float = 0.0
    """Of a logarithm: a rise of 1 in it multiplies what is under it by e to this power."""


FUNCTIONS = {
    "log": Function(np.log, np.exp, "exponential", 1.0),
    "log10": Function(np.log10, lambda values: 10.0**values, "exponential", log(10)),
    "log2": Function(np.log2, np.exp2, "exponential", log(2)),
    "log1p": Function(np.log1p, np.expm1, "exponential", 1.0),
    "sqrt": Function(np.sqrt, lambda values: np.maximum(values, 0) ** 2, "power"),
    "exp": Function(np.exp, np.log, "other"),
    "abs": Function(np.abs, None, "other"),
    "sin": Function(np.sin, None, "other"),
    "cos": Function(np.cos, None, "other"),
    "I": Function(np.asarray, np.asarray, "straight"),
    **{name: Function(part, None, "other") for name, part in DATE_PARTS.items()},
}
TERM_FUNCTIONS = ("poly", "spline", "C", "factor", "offset")
"""These make terms, not numbers, so `parser.py` reads them."""

_CATEGORY = "For a category, write C(g), or C(g, ref='level') to choose its baseline."
_OTHER_SPELLINGS = {
    "ln": "The natural logarithm is log.",
    "ns": "A natural spline is spline(x, 4).",
    "power": "A power is x^2.",
    "square": "A square is x^2.",
    **dict.fromkeys(("i", "c", "relevel", "treatment", "categorical"), _CATEGORY),
}


def no_such_function(name: str) -> InputError:
    """Only a spelling that means the same is suggested: log is near lag, but is no lag."""
    if name in TERM_FUNCTIONS:
        return InputError(
            f"{name}(…) makes terms, so it cannot be a target, or go inside a function or filter."
        )
    known, lower = [*FUNCTIONS, *TERM_FUNCTIONS], name.lower()
    hint = _OTHER_SPELLINGS.get(lower, f"Write it as {lower}." if lower in known else "")
    hint = hint or f"There are {', '.join(known)}. A name with brackets in it goes in backticks."
    return InputError(f"There is no function {quoted(name)}. {hint}")
