"""Writing a file so that it is either whole or untouched, and never in place of an input."""

from __future__ import annotations

import os
import shutil
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from slopes.errors import InputError, quoted
from slopes.inputs import Role, forget_path, role_of
from slopes.paths import descriptor_at, expanded, regular_file

_TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".parquet", ".jsonl")
_DESCRIPTORS = "/proc/self/fd"


def check_output(
    path: str | os.PathLike[str],
    may_replace: Role | None = None,
    called: str | None = None,
    is_table: bool = False,
) -> Path:
    """The path, once it is known to be one that can be written without loss."""
    target = expanded(path)
    with _writing(path):
        if not _has_place(target):
            raise InputError(
                f"Cannot write {quoted(path, 200)}: there is no such folder, or it is one."
            )
        role = role_of(target)
    if role is None and not is_table and _holds_table(target):
        # Another library may have read it, and handed us the frame.
        raise InputError(
            f"{called or 'This'} would overwrite the table {quoted(path, 200)}. "
            "Give it another name."
        )
    if role is not None and role != may_replace:
        raise InputError(
            f"{called or 'This'} would overwrite the {role} {quoted(path, 200)}. "
            "Give it another name."
        )
    return target


def _holds_table(target: Path) -> bool:
    status, suffix = regular_file(target), Path(os.path.realpath(target)).suffix.lower()
    return status is not None and status.st_size > 0 and suffix in _TABLES


def _has_place(target: Path) -> bool:
    try:
        return not stat.S_ISDIR(target.stat().st_mode)
    except FileNotFoundError:
        real = Path(os.path.realpath(target))
        # "absent/../data.csv" names no file, but resolves to one.
        return real.parent.is_dir() and not real.exists()


@contextmanager
def replacing(
    path: str | os.PathLike[str], may_replace: Role | None = None, is_table: bool = False
) -> Iterator[BinaryIO]:
    """Open a draft beside `path`, which takes its place only if the block ends normally."""
    target = check_output(path, may_replace, is_table=is_table)
    with _writing(path):
        if (descriptor := descriptor_at(target)) is not None:
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            # Opening its path afresh would empty the file that a shell has opened for appending.
            with open(descriptor, "wb", closefd=False) as file:
                yield file
        elif target.exists() and not target.is_file():  # A device or pipe cannot be replaced.
            with target.open("wb") as file:
                yield file
        else:
            fresh = role_of(target) is None
            with _draft_for(Path(os.path.realpath(target))) as draft:
                yield draft
            if fresh:
                forget_path(target)


@contextmanager
def _writing(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {quoted(path, 200)}: {error.strerror or error}.") from error


@contextmanager
def _draft_for(target: Path) -> Iterator[BinaryIO]:
    """Where it can, the draft has no name until it is whole, so that no signal leaves it behind."""
    draft = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.part")
    try:
        unnamed = _unnamed_file(target.parent)
        with unnamed or draft.open("xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, f"{_DESCRIPTORS}/{file.fileno()}" if unnamed else draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if unnamed:
                # Python follows the link only if given a folder; an absolute path ignores it.
                os.link(f"{_DESCRIPTORS}/{file.fileno()}", draft, src_dir_fd=file.fileno())
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


def _unnamed_file(folder: Path) -> BinaryIO | None:
    """Most of Linux's file systems offer one."""
    if sys.platform == "linux" and os.path.isdir(_DESCRIPTORS):
        with suppress(OSError):
            return open(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb")
    return None
