"""Paths as users give them, and the files that they name."""

from __future__ import annotations

import os
import stat
from pathlib import Path

from slopes.errors import InputError, near_match, quoted

_MOST_LINKS = 40
"""Linux follows no more."""


def expanded(path: str | os.PathLike[str]) -> Path:
    """The path with its `~` expanded. As in a shell, that of an unknown user stays as it is."""
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise InputError(f"{quoted(path, 200)} is not a path.")
    return Path(os.path.expanduser(path))


def near_file(path: Path, suffix: str = "") -> str:
    """As `near_match`, among the files beside a path that names none."""
    try:
        neighbours = os.listdir(path.parent)
    except OSError:
        return ""
    return near_match(path.name, (name for name in neighbours if name.endswith(suffix)))


def regular_file(place: Path | int) -> os.stat_result | None:
    """The status of the file at a path or a descriptor; None for a pipe, a device or nothing."""
    try:
        status = os.stat(place)
    except OSError:
        return None
    return status if stat.S_ISREG(status.st_mode) else None


def descriptor_at(path: Path) -> int | None:
    """The open descriptor that a path such as /dev/stdout or /dev/fd/3 stands for."""
    folders = {os.path.realpath(name) for name in ("/dev/fd", "/proc/thread-self/fd")}
    for _ in range(_MOST_LINKS):
        if path.name.isdecimal() and os.path.realpath(path.parent) in folders:
            return int(path.name) if os.path.lexists(path) else None
        if not os.path.islink(path):
            break
        path = path.parent / path.readlink()
    return None
