"""Polars' threads do not survive a fork, and a child that uses Polars waits on them for ever."""

from __future__ import annotations

import os
import sys

from slopes.errors import InputError


def check_polars_usable() -> None:
    """Refuse what would hang."""
    if _stranded:
        raise InputError(
            "This process was forked from one that had used Polars, which reads slopes' files and "
            "would hang here. Start workers with spawn: multiprocessing.get_context('spawn')."
        )


def check_not_stranded(data: object) -> None:
    """The same, if the data is Polars' own."""
    if _stranded and type(data).__module__.startswith("polars"):
        check_polars_usable()


def _runs_polars(process: int) -> bool:
    """Whether Polars has started its workers, which importing it does not do. Only Linux says."""
    if "polars" not in sys.modules:
        return False
    if sys.platform != "linux":
        return True
    folder = f"/proc/{process}/task"
    threads = os.listdir(folder) if os.path.isdir(folder) else []
    names = (_thread_name(f"{folder}/{thread}/comm") for thread in threads)
    return any(name.startswith((b"polars-0", b"async-executor")) for name in names)


def _thread_name(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:  # The thread has ended.
        return b""


def _forked_before_import() -> bool:
    """Whether this is a worker that was stranded before it imported slopes."""
    multiprocessing = sys.modules.get("multiprocessing")
    parent = multiprocessing.parent_process() if multiprocessing else None
    if multiprocessing is None or parent is None or sys.platform != "linux":
        return False
    forked = multiprocessing.get_start_method(allow_none=True) in (None, "fork")
    if not forked or not _runs_polars(parent.pid) or _runs_polars(os.getpid()):
        return False
    # The parent may have started Polars only after the fork. Then this starts threads here.
    before = len(os.listdir("/proc/self/task"))
    sys.modules["polars"].thread_pool_size()
    return len(os.listdir("/proc/self/task")) == before


def _before_fork() -> None:
    global _strands_child
    _strands_child = _stranded or _runs_polars(os.getpid())


def _in_child() -> None:
    global _stranded
    _stranded = _strands_child


_stranded = _strands_child = _forked_before_import()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
