"""A text file as chunks of UTF-8 lines, whatever its encoding or compression."""

from __future__ import annotations

import codecs
import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from math import nextafter
from typing import Any

import numpy as np

from slopes.errors import InputError
from slopes.tables.storage import File

HEAD_BYTES = 1 << 19
CHUNK_BYTES = 1 << 23
_LONGEST_ROW = 1 << 25
_HEAD_LINES = 12
"""However wide a table is, its first chunk has this many lines to tell the header from."""
_SAMPLE_BYTES = 1 << 14
"""What the detector sees of a file. It reads only a few megabytes in a second."""
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_PYTHON_NAMES = {"Shift_JIS": "cp932", "EUC-KR": "cp949", "GBK": "gb18030", "Big5": "big5hkscs"}
"""The detector uses the web's names, and Python means narrower encodings by these."""


@dataclass(frozen=True)
class Chunk:
    """Whole lines, and the fraction of the file read so far, which is 1 only at the end."""

    data: bytes
    progress: float
    notes: tuple[str, ...] = ()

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
        return range(first, first + self.count("\n") + (self.data[-1:] not in b"\n"))

    def with_ending_apart(self, lines: int, padding: bytes) -> list[Chunk]:
        """One or two chunks, of which the last starts this many lines before the final padding."""
        cut = len(self.data.rstrip(padding))
        for _ in range(lines):
            cut = max(self.data.rfind(b"\n", 0, cut), 0)
        cut = cut and _outside_quotes(self.data, cut + 1)
        if not cut:
            return [self]
        earlier = replace(self, data=self.data[:cut], progress=nextafter(self.progress, 0))
        return [earlier, replace(self, data=self.data[cut:])]


def chunks(file: File, encoding: str | None, *, quotes: bool) -> Generator[Chunk]:
    """A small first chunk, then large ones. With `quotes`, none ends inside a quoted cell."""
    rest = b""
    for piece in _as_utf8(file, encoding):
        data = rest + piece.data
        cut = len(data)
        if piece.progress < 1:
            cut = data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1
            cut = _outside_quotes(data, cut) if quotes else cut
        rest = data[cut:]
        if len(rest) > _LONGEST_ROW:
            raise InputError(
                f"{file.name} has a row of over {_LONGEST_ROW >> 20} MB, which is the limit. "
                "Look for a quote that is never closed."
            )
        if cut or piece.progress == 1:
            yield replace(piece, data=data[:cut])


def _outside_quotes(data: bytes, end: int) -> int:
    """`end`, which starts a line; or if a quoted cell is open there, the start of its row."""
    if b'"' not in data or Chunk(data[:end], 0).count('"') % 2 == 0:
        return end
    start, inside = end, True
    while inside:
        stop = data.rfind(b'"', 0, start) + 1
        start = data.rfind(b"\n", 0, stop) + 1
        inside = data.count(b'"', start, stop) % 2 == 0
    # A quote in the middle of a cell is an inch mark, and opens nothing.
    return start if re.search(rb'(?:^|[,;|\t]) *"', data[start:stop]) else end


def _as_utf8(file: File, encoding: str | None) -> Iterator[Chunk]:
    decoder: codecs.IncrementalDecoder | None = None
    notes: tuple[str, ...] = ()
    for number, (data, progress) in enumerate(_pieces(file)):
        if number == 0 and encoding is None:
            marked = (name for mark, name in _BYTE_ORDER_MARKS.items() if data.startswith(mark))
            encoding = next(marked, None)
        if encoding is None and not data.isascii():
            encoding = _detected(data, progress == 1)
            if encoding != "UTF-8":
                notes = (
                    f"The text was read as {encoding}. If its letters look wrong, "
                    "name its encoding with --encoding.",
                )
        if encoding and codecs.lookup(encoding).name != "utf-8":
            decoder = decoder or codecs.getincrementaldecoder(encoding)("replace")
            data = decoder.decode(data, progress == 1).encode(errors="replace")
        yield Chunk(data if number else data.removeprefix(codecs.BOM_UTF8), progress, notes)


def _detected(data: bytes, last: bool) -> str:
    """The encoding of the text from where it stops being ASCII. Western ones win a near tie."""
    from chardetng_py.detector import EncodingDetector

    end = int((np.frombuffer(data, np.uint8) > 127).argmax()) + _SAMPLE_BYTES
    detector = EncodingDetector()
    detector.feed(data[:end], last=last and end >= len(data))
    name = detector.guess(tld=b"uk", allow_utf8=True)
    return _PYTHON_NAMES.get(name, name)


def _pieces(file: File) -> Iterator[tuple[bytes, float]]:
    """The bytes, unzipped. The last piece is never a scrap, so it shows how the table ends."""
    with file.open() as raw:
        stream: Any = raw
        if stream.peek(2)[:2] == b"\x1f\x8b":
            import gzip

            stream = gzip.open(raw)  # noqa: SIM115
        data, scrap, total = _head(stream), HEAD_BYTES // 4, file.size + 1
        while len(ahead := stream.read(scrap)) == scrap:
            yield data, raw.tell() / total
            if stream is raw:
                data = _whole_lines(stream, stream.tell() - scrap, CHUNK_BYTES)
            else:
                data = ahead + stream.read(CHUNK_BYTES)
        yield data + ahead, 1.0


def _head(stream: Any) -> bytes:
    data = stream.read(HEAD_BYTES)
    while _has_few_lines(data) and len(data) <= _LONGEST_ROW and stream.peek(1):
        data += stream.read(len(data))
    return data + stream.readline(HEAD_BYTES)


def _has_few_lines(data: bytes) -> bool:
    return data.count(b"\n") < _HEAD_LINES and data.count(b"\r") < _HEAD_LINES


def _whole_lines(stream: Any, start: int, size: int) -> bytes:
    """Bytes that end with a line. That saves copying a chunk to move its last few."""
    stream.seek(start + size)
    size += len(stream.readline(HEAD_BYTES))
    stream.seek(start)
    return stream.read(size)
