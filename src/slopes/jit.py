"""Compiling with Numba. Only the kernels import this, and only large jobs import them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numba


def compiled(*fastmath: str) -> Callable[[Callable[..., Any]], Any]:
    """Compile a function that runs without the interpreter's lock.

    `fastmath` names LLVM's permissions to rearrange arithmetic. None that we grant hides a NaN.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        options = {"nogil": True, "error_model": "numpy", "fastmath": set(fastmath)}
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # Neither the install folder nor the user's cache can be written.
            return numba.njit(**options)(function)

    return decorate
