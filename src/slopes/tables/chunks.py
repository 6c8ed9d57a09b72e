"""A text file as chunks of UTF-8 lines, whatever its encoding or compression."""

from __future__ import annotations

import codecs
import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from slopes.errors import InputError
from slopes.tables.storage import File

HEAD_BYTES = 1 << 19
CHUNK_BYTES = 1 << 23
_LONGEST_LINE = 1 << 25
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "mac-roman", "gb18030", "cp932", "cp949", "big5hkscs"),
)


@dataclass(frozen=True)
class Chunk:
    """Whole lines, and the fraction of the file read so far, which is 1 only at the end."""

    data: bytes
    progress: float

    @property
    def text(self) -> str:
        """The lines. A stray byte spoils only its own cell."""
        return self.data.decode(errors="replace")

    def count(self, character: str) -> int:
        """How often an ASCII character occurs. NumPy is quicker at this than `bytes.count`."""
        view, step = np.frombuffer(self.data, np.uint8), 1 << 18
        pieces = (view[start : start + step] for start in range(0, len(view), step))
        return sum(int(np.count_nonzero(piece == ord(character))) for piece in pieces)

    def lines(self, first: int) -> range:
        """The numbers of the lines, given that of the first."""
        return range(first, first + self.count("\n") + (self.data[-1:] != b"\n"))


def chunks(file: File, *, quotes: bool) -> Generator[Chunk]:
    """A small first chunk, then large ones. With `quotes`, none ends inside a quoted cell."""
    rest = b""
    for data, progress in _utf8(file):
        data = rest + data
        cut = len(data)
        if progress < 1:
            cut = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
            if quotes and b'"' in data and Chunk(data[:cut], progress).count('"') % 2:
                cut = _start_of_open_record(data, cut)
        rest = data[cut:]
        if len(rest) > _LONGEST_LINE:
            raise InputError(f"{file.name} has a line of over 32 MB, so it is not a table.")
        if cut or progress == 1:
            yield Chunk(data[:cut], progress)


def _start_of_open_record(data: bytes, end: int) -> int:
    """The last line start outside quotes. If none is near, the quote was a stray inch mark."""
    start, inside = end, True
    while inside and start > max(0, end - HEAD_BYTES):
        start, stop = data.rfind(b"\n", 0, start - 1) + 1, start
        inside ^= data.count(b'"', start, stop) % 2 == 1
    return end if inside else start


def _utf8(file: File) -> Iterator[tuple[bytes, float]]:
    with file.open() as raw:
        stream: Any = raw
        if stream.peek(2)[:2] == b"\x1f\x8b":
            import gzip

            stream = gzip.open(raw)  # noqa: SIM115
        encoding, size, total = "ascii", HEAD_BYTES, file.size + 1
        while size:
            data = stream.read(_to_line_end(stream, size) if stream is raw else size)
            size = CHUNK_BYTES if stream.peek(1) else 0
            # ASCII reads the same in all but the wide encodings, so it settles nothing.
            if encoding == "ascii" and (not data.isascii() or b"\0" in data[:100]):
                encoding = _encoding(data, file)
                decoder = codecs.getincrementaldecoder(encoding)("replace")
                data = data.removeprefix(codecs.BOM_UTF8)
            if encoding not in ("ascii", "utf-8"):
                data = decoder.decode(data, not size).encode()
            yield data, raw.tell() / total if size else 1.0


def _to_line_end(stream: IO[bytes], size: int) -> int:
    """A size that ends with a line. That saves copying a chunk to move its last few bytes."""
    start = stream.tell()
    stream.seek(start + size)
    size += len(stream.readline(HEAD_BYTES))
    stream.seek(start)
    return size


def _encoding(data: bytes, file: File) -> str:
    import chardet

    if b"\0" not in data[:100]:  # Lines of plain figures would only dilute the evidence.
        data = b"".join(re.findall(rb"(?m)^[\x00-\t\x0b-\x7f]*+[\x80-\xff].*\n?", data))
    guesses = chardet.detect_all(
        data, ignore_threshold=True, include_encodings=_ENCODINGS, compat_names=False
    )
    # Tables have little prose to go by, and in a near tie "£" is likelier than "Ł".
    best = max(guesses, key=lambda g: g["confidence"] + (g["encoding"] == "cp1252") / 100)
    if best["encoding"] is None:
        raise InputError(f"{file.name} is not CSV, Excel, JSON Lines or Parquet.")
    return best["encoding"].removesuffix("-sig")
