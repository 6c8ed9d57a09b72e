"""A bar on standard error for a job that takes long, if that is a terminal."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, Self, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

PATIENCE = 1.0
"""Seconds of work before a bar is worth its distraction."""


class _Bar:
    """One line, which appears once the job has taken long, and is gone when it ends."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._display: Any = None
        self._task, self._fraction = "", 1.0
        self.counting = False
        """Whether it counts the parts of a job, whose own passes then go unshown."""

    def __enter__(self) -> Self:
        self._token = _bar.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _bar.reset(self._token)
        if self._display is not None:
            self._display.stop()

    def show(self, task: str, fraction: float) -> None:
        """Once a task is done, and until the next, the bar only pulses."""
        self._task, self._fraction = task, fraction
        if self._display is None and time.monotonic() - self._started > PATIENCE:
            self._display = _started_display()
        if self._display is not None:
            line = self._display.tasks[0]
            line.description = task if fraction < 1 else "Fitting"
            line.total, line.completed = (1, fraction) if fraction < 1 else (None, 0)

    def refresh(self) -> None:
        self.show(self._task, self._fraction)


_bar: ContextVar[_Bar | None] = ContextVar("bar", default=None)


def _started_display() -> Any:
    from rich.console import Console
    from rich.progress import Progress

    display = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    display.add_task("Fitting", total=None)
    display.start()
    return display


def bar() -> AbstractContextManager[object]:
    """Show the progress of the work within. Workers show none, or their bars would collide."""
    if _bar.get() or not _is_terminal(sys.stderr) or os.environ.get("SLOPES_PROGRESS") == "0":
        return nullcontext()
    import multiprocessing
    import threading

    is_worker = threading.current_thread() is not threading.main_thread()
    return nullcontext() if is_worker or multiprocessing.parent_process() else _Bar()


def _is_terminal(stream: Any) -> bool:
    try:
        return bool(stream.isatty())
    except (AttributeError, ValueError):  # It may be absent, closed, or a logger's stand-in.
        return False


def with_bar(function: Callable[P, T]) -> Callable[P, T]:
    @wraps(function)
    def shown(*args: P.args, **kwargs: P.kwargs) -> T:
        with bar():
            return function(*args, **kwargs)

    return shown


def report(task: str, fraction: float) -> None:
    if (shown := _bar.get()) and not shown.counting:
        shown.show(task, fraction)


def working() -> None:
    """A sign of life from work whose length is not known."""
    if shown := _bar.get():
        shown.refresh()


def each(task: str, parts: Collection[T]) -> Iterator[T]:
    """The parts of a job, with the bar at the share of them that is done."""
    if not (shown := _bar.get()) or shown.counting:
        yield from parts
        return
    shown.counting = True
    try:
        for done, part in enumerate(parts):
            shown.show(task, done / len(parts))
            yield part
    finally:
        shown.counting = False
    shown.show(task, 1.0)
