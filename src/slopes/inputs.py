"""The files that this process has taken as input, so that no output replaces one.

A result cannot carry this itself: it is saved, loaded and updated, and any result may be written
over the data of another.
"""

from __future__ import annotations

import os
import zlib
from pathlib import Path
from typing import IO, Literal, TypeAlias

from slopes.paths import regular_file

Role: TypeAlias = Literal["input", "model"]

_by_path: dict[str, Role] = {}
"""Finds a file that has been edited since."""
_by_identity: dict[tuple[int, ...], Role] = {}
"""Finds a file by any name, such as a hard link, or a new name."""
_piped: set[tuple[int, int]] = set()
"""Finds a file by its content, for a pipe does not say what it came from."""


def note_input(place: Path | int, role: Role = "input") -> None:
    """Record the file at a path or a descriptor."""
    if status := regular_file(place):
        _by_identity[_identity(status)] = role
        if isinstance(place, Path):
            _by_path[os.path.realpath(place)] = role


def note_piped(copy: IO[bytes]) -> None:
    """Record what came through a pipe."""
    _piped.add(_fingerprint(copy))


def role_of(place: Path | int) -> Role | None:
    """What the file at a path or a descriptor was read as, if it was."""
    status = regular_file(place)
    if status is None or status.st_size == 0:  # There is nothing to lose.
        return None
    role = _by_identity.get(_identity(status))
    if role is not None or isinstance(place, int):
        return role
    if _piped and os.access(place, os.R_OK):
        with place.open("rb") as file:
            if _fingerprint(file) in _piped:
                return "input"
    return _by_path.get(os.path.realpath(place))


def forget_path(path: Path) -> None:
    """Record that whatever was read at this path is there no longer."""
    _by_path.pop(os.path.realpath(path), None)


def forget_inputs() -> None:
    for record in _by_path, _by_identity, _piped:
        record.clear()


def _identity(status: os.stat_result) -> tuple[int, ...]:
    """A deleted file's number is soon given to another, which its size and time tell apart."""
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def _fingerprint(file: IO[bytes]) -> tuple[int, int]:
    """The length, and a checksum of the start. Summing it all would slow a long pipe."""
    length = file.seek(0, os.SEEK_END)
    file.seek(0)
    return length, zlib.crc32(file.read(2**20))
