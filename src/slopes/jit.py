"""Compiling with Numba. Only the kernels import this, and only large jobs import them."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba


def compiled(*fastmath: str) -> Callable[[Callable[..., Any]], Any]:
    """Compile a function that runs without the interpreter's lock.

    `fastmath` names LLVM's permissions to rearrange arithmetic. None that we grant hides a NaN.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        options = {"nogil": True, "error_model": "numpy", "fastmath": set(fastmath)}
        # Numba's cache notices a change only in the function's own file, not in those it calls on.
        function.__qualname__ += f"_{_fingerprint(Path(function.__code__.co_filename).parent):x}"
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # Neither the install folder nor the user's cache can be written.
            return numba.njit(**options)(function)

    return decorate


@cache
def _fingerprint(folder: Path) -> int:
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py"))))
