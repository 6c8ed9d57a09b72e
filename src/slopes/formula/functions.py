"""The functions that a formula or a filter may call."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from slopes.compute.arrays import Floats

Growth: TypeAlias = Literal["straight", "power", "exponential", "other"]


@dataclass(frozen=True)
class Function:
    call: Callable[..., Any]
    inverse: Callable[[Floats], Floats] | None
    """It undoes a transformed target. With none, such a target is predicted as written."""
    growth: Growth
    """That of the inverse. Under a power or an exponential, a mean is undone with smearing."""


FUNCTIONS = {
    "log": Function(np.log, np.exp, "exponential"),
    "sqrt": Function(np.sqrt, lambda values: np.maximum(values, 0) ** 2, "power"),
    "exp": Function(np.exp, np.log, "other"),
    "abs": Function(np.abs, None, "other"),
    "I": Function(np.asarray, np.asarray, "straight"),
}
