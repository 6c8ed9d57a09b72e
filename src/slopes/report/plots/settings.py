"""Using Matplotlib whatever its settings, and leaving them as they were."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from slopes.compute.host import environment

_NEEDED: dict[Any, Any] = {
    "text.usetex": False,  # TeX may be absent, and would run a user's text.
    "text.parse_math": True,  # Without it, an escaped $ keeps its backslash.
    "svg.fonttype": "none",  # The reader's fonts supply what Matplotlib's lack.
    "svg.image_inline": True,
}
_lock = threading.RLock()
"""The settings are the whole process's, so threads that overlapped would restore each other's."""


def import_matplotlib() -> None:
    """Import it even if MPLBACKEND names a backend that is not installed. We draw with none."""
    with _lock:
        backend = os.environ.get("MPLBACKEND")
        if not backend or "matplotlib" in sys.modules:
            return
        with environment({"MPLBACKEND": ""}):
            import matplotlib
        with suppress(ValueError):
            matplotlib.rcParams["backend"] = backend


@contextmanager
def drawing(more: dict[Any, Any] | None = None) -> Iterator[None]:
    """The settings under which a figure is made and rendered."""
    from matplotlib import rc_context

    with _lock, rc_context(_NEEDED | (more or {})):
        yield
