"""Paths and pipes to bytes, and bytes to chunks of UTF-8 lines."""

from __future__ import annotations

import codecs
import glob
import io
import os
import re
import sys
import threading
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np

from slopes.errors import InputError, near_match, printable, quoted

T = TypeVar("T")

HEAD_BYTES = 1 << 19
CHUNK_BYTES = 1 << 23
_LONGEST_RECORD = 1 << 25
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "mac-roman", "gb18030", "cp932", "cp949", "big5hkscs"),
)


def expand(pattern: str | os.PathLike[str]) -> list[Path]:
    """The file at a path, or else the files that match it as a glob, sorted."""
    text = os.path.expanduser(pattern)
    if "://" in text:
        raise InputError(f"{quoted(text, 200)} is a URL. Download the file and pass its path.")
    if os.path.isdir(text):
        example = quoted(os.path.join(text, "*.csv"), 200)
        raise InputError(f"{quoted(text, 200)} is a folder. Pass a file, or a glob: {example}.")
    if text == "-" or os.path.exists(text):
        return [Path(text)]
    with suppress(ValueError):  # No path holds a NUL.
        if found := sorted(filter(os.path.isfile, glob.glob(text, recursive=True))):
            return [Path(name) for name in found]
    folder, name = os.path.split(text)
    neighbours = os.listdir(folder or ".") if "\0" not in text and _listable(folder) else []
    raise InputError(f"There is no file {quoted(text, 200)}.{near_match(name, neighbours)}")


def _listable(folder: str) -> bool:
    return os.path.isdir(folder or ".") and os.access(folder or ".", os.R_OK)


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

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        with self._lock:
            self._spool.seek(self._position)
            count = self._spool.readinto(buffer)
        self._position += count
        return count


def rereadable(path: Path, resources: ExitStack) -> File:
    """The file at a path. A pipe is copied to a file with no name, which cannot be left behind."""
    if str(path) != "-" and path.is_file():
        return File(path)
    import shutil
    import tempfile

    with File(path).reading(), ExitStack() as stack:
        spool = resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        pipe = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
        shutil.copyfileobj(pipe, spool)
        spool.flush()
    return File(path, spool)


@dataclass(frozen=True)
class Chunk:
    """Whole lines of UTF-8, and the fraction of the file read so far, which is 1 only at the end."""

    data: bytes
    progress: float


def count(data: bytes, character: str) -> int:
    """How often an ASCII character occurs. NumPy is quicker at this than `bytes.count`."""
    view, step = np.frombuffer(data, np.uint8), 1 << 18
    pieces = (view[start : start + step] for start in range(0, len(view), step))
    return sum(int(np.count_nonzero(piece == ord(character))) for piece in pieces)


def chunks(file: File, size: int, *, quotes: bool) -> Generator[Chunk]:
    """The file's text in chunks of about `size` bytes. With `quotes`, none ends in a quoted cell."""
    rest = b""
    for data, progress in _utf8(file, size):
        cut = len(data) if progress == 1 else data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
        if not cut and progress < 1:
            rest += data
            if len(rest) > _LONGEST_RECORD:
                raise InputError(f"{file.name} has a line of over 32 MB, so it is not a table.")
            continue
        data, rest = b"".join((rest, memoryview(data)[:cut])), data[cut:]
        if quotes and progress < 1 and (cut := _open_record(data)):
            data, rest = data[:cut], data[cut:] + rest
        yield Chunk(data, progress)


def _open_record(data: bytes) -> int:
    """Where the last record starts, if the data ends inside its quotes; otherwise 0."""
    if b'"' not in data or count(data, '"') % 2 == 0:
        return 0
    end, inside = len(data), True
    while inside and len(data) - end < len(data) // 2:  # Further back, it was a stray inch mark.
        start = data.rfind(b"\n", 0, end - 1) + 1
        inside ^= data.count(b'"', start, end) % 2 == 1
        end = start
    return 0 if inside else end


def _utf8(file: File, size: int) -> Iterator[tuple[bytes, float]]:
    with file.open() as raw:
        stream: Any = raw
        if stream.peek(2)[:2] == b"\x1f\x8b":
            import gzip

            stream = gzip.open(raw)  # noqa: SIM115
        decoder, more, total = None, True, file.size + 1
        while more:
            data = stream.read(size)
            more = bool(stream.peek(1))
            # ASCII reads the same in all but the wide encodings, so it settles nothing.
            if decoder is None and (not data.isascii() or b"\0" in data[:100]):
                decoder = codecs.getincrementaldecoder(_encoding(data, file))()
            if decoder is not None:
                data = decoder.decode(data, not more).encode()
            yield data, min(raw.tell(), total - 1) / total if more else 1.0


def _encoding(data: bytes, file: File) -> str:
    with suppress(UnicodeDecodeError):
        if data[:100].count(0) < 4:
            codecs.utf_8_decode(data, "strict", False)
            return "utf-8-sig"
    import chardet

    if b"\0" not in data[:100]:
        data = b"".join(re.findall(rb"(?m)^[\x00-\t\x0b-\x7f]*+[\x80-\xff].*\n?", data))
    found = chardet.detect(data, include_encodings=_ENCODINGS, compat_names=False)["encoding"]
    if found is None:
        raise InputError(f"{file.name} is not CSV, Excel, JSON Lines or Parquet.")
    return found


def read_ahead(items: Generator[T]) -> Generator[T]:
    """The same items, each made in another thread while the one before it is in use."""
    from concurrent.futures import ThreadPoolExecutor

    with closing(items), ThreadPoolExecutor(1, "slopes-read") as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item
