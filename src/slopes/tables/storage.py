"""Paths, globs and pipes as files that can be read again and again."""

from __future__ import annotations

import glob
import io
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from slopes.compute.forks import check_polars_usable
from slopes.errors import InputError, printable, quoted
from slopes.inputs import note_input, note_piped
from slopes.paths import expanded, near_file


def expand(pattern: str | os.PathLike[str]) -> list[Path]:
    """The file at a path, or else the files that match it as a glob, sorted.

    From now on, no output will replace one of them.
    """
    paths = _matching(pattern)
    for path in paths:
        note_input(0 if str(path) == "-" else path)
    return paths


def _matching(pattern: str | os.PathLike[str]) -> list[Path]:
    if "://" in str(pattern):
        raise InputError(f"{quoted(pattern, 200)} is a URL. Download the file and pass its path.")
    text = str(expanded(pattern))
    if os.path.isdir(text):
        example = quoted(os.path.join(text, "*.csv"), 200)
        raise InputError(f"{quoted(text, 200)} is a folder. Pass a file, or a glob: {example}.")
    if text == "-" or os.path.lexists(text):
        return [Path(text)]
    if found := sorted(filter(os.path.isfile, glob.glob(text, recursive=True))):
        return [Path(name) for name in found]
    raise InputError(f"There is no file {quoted(text, 200)}.{near_file(Path(text))}")


@dataclass(frozen=True)
class File:
    """Bytes that can be read many times: a file on disk, or the spooled copy of a pipe."""

    path: Path
    spool: IO[bytes] | None = None

    @property
    def name(self) -> str:
        """The file as messages call it."""
        return "standard input" if str(self.path) == "-" else quoted(self.path, 200)

    @property
    def size(self) -> int:
        """The length in bytes."""
        return os.stat(self.spool.fileno() if self.spool else self.path).st_size

    def open(self) -> IO[bytes]:
        """A stream from the start, with a position of its own."""
        return io.BufferedReader(_SpoolView(self.spool)) if self.spool else self.path.open("rb")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Report a library's failure as a fault of this file. Rust panics are no `Exception`."""
        try:
            yield
        except (InputError, MemoryError, GeneratorExit, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:
            reason = getattr(error, "strerror", None) or str(error).partition("\n")[0][:200]
            raise InputError(f"Cannot read {self.name}: {printable(reason).rstrip('.')}.") from None


class _SpoolView(io.RawIOBase):
    _lock = threading.Lock()

    def __init__(self, spool: Any) -> None:
        self._spool, self._position = spool, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (self._position if whence == os.SEEK_CUR else 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        with self._lock:
            self._spool.seek(self._position)
            count = self._spool.readinto(buffer)
        self._position += count
        return count


def rereadable(path: Path, resources: ExitStack) -> File:
    """The file at a path. A pipe is copied to a file with no name, which cannot be left behind."""
    check_polars_usable()
    if str(path) != "-" and os.path.isfile(path):
        return File(path)
    if str(path) == "-" and sys.stdin is None:
        raise InputError("Standard input is closed, so there is no table to read.")
    import shutil
    import tempfile

    with File(path).reading(), ExitStack() as stack:
        spool = resources.enter_context(tempfile.TemporaryFile())
        pipe = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
        shutil.copyfileobj(pipe, spool)
        spool.flush()
        note_piped(spool)
    return File(path, spool)
