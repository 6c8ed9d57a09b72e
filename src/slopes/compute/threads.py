"""Running the shares of a pass side by side."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import ThreadPoolExecutor

T = TypeVar("T")

_NAME = "slopes"
_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")


class _Crew:
    """The process's worker threads, and its hold on the BLAS library's own."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holding = False
        self.blas_threads: list[int] = []
        """The caller's settings, from before the hold."""

    @cached_property
    def pool(self) -> ThreadPoolExecutor:
        from concurrent.futures import ThreadPoolExecutor

        return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix=_NAME)

    @cached_property
    def controller(self) -> Any:
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController()

    @cached_property
    def blas(self) -> list[Any]:
        return self.controller.select(user_api="blas").lib_controllers

    @cached_property
    def no_library(self) -> Any:
        return self.controller.select(user_api=[])

    def hold_blas(self, hold: ExitStack) -> None:
        """Hold BLAS to one thread until `hold` is closed, which this same thread must do.

        threadpoolctl heeds only the first thread to set a limit, until that leaves a `limit`
        block. The block here covers no library, so that it restores nothing that we did not set.
        """
        self.blas_threads = [library.get_num_threads() for library in self.blas]
        hold.enter_context(self.no_library.limit())
        for library in self.blas:
            library.set_num_threads(1)
        if [library.get_num_threads() for library in self.blas] != self.blas_threads:
            hold.callback(self.restore_blas)
            self.holding = True

    def restore_blas(self) -> None:
        for library, threads in zip(self.blas, self.blas_threads, strict=True):
            library.set_num_threads(threads)
        self.holding = False


_crew = _Crew()


def _start_afresh() -> None:
    """A forked child has none of its parent's threads, and may have inherited a held lock."""
    global _crew
    if _crew.holding:
        _crew.restore_blas()
    _crew = _Crew()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)


@contextmanager
def own_threads() -> Iterator[int]:
    """Hold BLAS to one thread, so that it does not fight ours, and give the number we may use.

    That number obeys CPU affinity, the usual environment variables and `threadpoolctl`. Of fits
    that overlap, the first has the hold, and ends it without waiting for the others.
    """
    crew, hold = _crew, ExitStack()
    try:
        with crew.lock:
            if not crew.holding:
                crew.hold_blas(hold)
            blas = max(crew.blas_threads, default=0)  # Some packages bring a BLAS with no threads.
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        limits = [int(text) for name in _LIMITS if (text := os.environ.get(name, "")).isdecimal()]
        yield min(limit for limit in (cores or 1, *limits, blas) if limit)
    finally:
        with crew.lock:
            hold.close()


def side_by_side(work: Callable[[Iterator[T]], Any], tasks: Sequence[T], threads: int) -> list[Any]:
    """Give each thread a consecutive run of the tasks; return what `work` made of each run."""
    abandoned = False

    def share(thread: int) -> Iterator[T]:
        for task in tasks[len(tasks) * thread // threads : len(tasks) * (thread + 1) // threads]:
            if not abandoned:
                yield task

    others = [_crew.pool.submit(work, share(thread)) for thread in range(1, threads)]
    try:
        return [work(share(0)), *(other.result() for other in others)]
    finally:
        abandoned = True


def each_side_by_side(work: Callable[[T], Any], tasks: Sequence[T], worth_it: bool) -> list[Any]:
    """What `work` makes of each task. A share of a pass has its thread already, and stays on it."""
    if not worth_it or threading.current_thread().name.startswith(_NAME):
        return list(map(work, tasks))
    with own_threads() as threads:
        runs = side_by_side(lambda run: list(map(work, run)), tasks, min(threads, len(tasks)) or 1)
    return [result for run in runs for result in run]
