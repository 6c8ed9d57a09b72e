"""Compiling with Numba. Only the kernels import this, and only large jobs import them."""

from __future__ import annotations

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.sigutils import normalize_signature


class _DispensableCache(FunctionCache):
    """Numba's cache, whose faults cost only the time to compile."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            found = super().load_overload(signature, context)
        except Exception:  # A damaged pickle can raise anything.
            with suppress(OSError):
                self.flush()  # An empty index lets the next save mend the cache.
            return None
        # A save that failed half way leaves the index pointing at the code for other types.
        wanted = tuple(normalize_signature(signature)[0])
        return found if found is not None and found.signature.args == wanted else None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):  # Saving reads the index too.
            super().save_overload(signature, result)


def compiled(*fastmath: str) -> Callable[[Callable[..., Any]], Any]:
    """Compile a function that runs without the interpreter's lock.

    `fastmath` names LLVM's permissions to rearrange arithmetic. None that we grant hides a NaN.
    """

    def decorate(function: Callable[..., Any]) -> Any:
        options = {"nogil": True, "error_model": "numpy", "fastmath": set(fastmath)}
        # Numba's cache notices a change only in the function's own file, not in those it calls on.
        function.__qualname__ += f"_{_fingerprint(Path(function.__code__.co_filename).parent):x}"
        kernel = numba.njit(**options)(function)
        with suppress(RuntimeError, OSError):  # There may be no folder that can be written.
            kernel._cache = _DispensableCache(function)  # `cache=True` sets this to Numba's own.
        return kernel

    return decorate


@cache
def _fingerprint(folder: Path) -> int:
    sources = [*folder.glob("*.py"), *folder.parent.glob("*.py")]
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(sources)))
