"""How a long pass over a file tells whoever is watching how far it has got."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar

watcher: ContextVar[Callable[[str, float], None] | None] = ContextVar("watcher", default=None)


def report(task: str, fraction: float) -> None:
    if watch := watcher.get():
        watch(task, fraction)
