"""A text file as chunks of UTF-8 lines, whatever its encoding or compression."""

from __future__ import annotations

import codecs
import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slopes.errors import InputError
from slopes.tables.storage import File

HEAD_BYTES = 1 << 19
CHUNK_BYTES = 1 << 23
_LONGEST_ROW = 1 << 25
_PIECE_BYTES = 1 << 18
"""Searches go through a chunk in pieces that stay in the cache."""
_HEAD_LINES = 12
"""However wide a table is, its first chunk has this many lines to tell the header from."""
_ENDING_LINES = 24
"""And its last has about this many, in which to look for totals."""
_SAMPLE_BYTES, _SAMPLE_ACCENTS = 1 << 14, 64
"""The detector is shown this much, or up to so many bytes that are not ASCII. It is slow, and
takes a long column of £ signs for Japanese."""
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

    @cached_property
    def has_quotes(self) -> bool:
        return b'"' in self.data

    def count(self, character: str) -> int:
        """How often an ASCII character occurs. NumPy is quicker at this than `bytes.count`."""
        return sum(int(np.count_nonzero(piece == ord(character))) for piece in self._pieces())

    def holds(self, pattern: str) -> bool:
        """Whether some ASCII text occurs, in which ? is any byte. This too beats `bytes`."""
        fixed = [(offset, ord(each)) for offset, each in enumerate(pattern) if each != "?"]
        if any(byte not in self.data for _, byte in fixed):
            return False
        for piece in self._pieces(overlap=len(pattern) - 1):
            starts = max(len(piece) - len(pattern) + 1, 0)
            matches = (piece[offset : offset + starts] == byte for offset, byte in fixed)
            if reduce(np.logical_and, matches).any():
                return True
        return False

    def has_on_each_line(self, count: int, character: str) -> bool:
        """Whether each line that ends holds an ASCII character exactly so many times."""
        ends, marks = self._bits("\n"), self._bits(character)
        surplus = np.bitwise_count(marks) - np.bitwise_count(ends) * np.int32(count)
        ahead = surplus.cumsum(dtype=np.int32) - surplus
        # Each round takes the first line end that is left in each word, where none may be ahead.
        while len(ends):
            ahead -= count
            upto = ends ^ (ends - 1)
            if ((ahead + np.bitwise_count(marks & upto) != 0) & (ends != 0)).any():
                return False
            ends &= ~upto
            more = np.flatnonzero(ends != 0)
            ends, marks, ahead = ends[more], marks[more], ahead[more]
        return True

    def _bits(self, character: str) -> NDArray[np.uint64]:
        """A bit for each byte, which is set where the character is. Words hold 64, lowest first."""
        bits = [np.packbits(piece == ord(character), bitorder="little") for piece in self._pieces()]
        return np.concatenate([*bits, np.zeros(-len(bits[-1]) % 8, np.uint8)]).view("<u8")

    def _pieces(self, overlap: int = 0) -> Iterator[NDArray[np.uint8]]:
        view = np.frombuffer(self.data, np.uint8)
        starts = range(0, len(view), _PIECE_BYTES)
        return (view[start : start + _PIECE_BYTES + overlap] for start in starts)

    def lines(self, first: int) -> range:
        """The numbers of the lines, given that of the first."""
        return range(first, first + self.count("\n") + (self.data[-1:] not in b"\n"))


def chunks(file: File, encoding: str | None, *, quotes: bool) -> Generator[Chunk]:
    """A small chunk, large ones, and a small one. With `quotes`, none ends in a quoted cell."""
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
    if b'"' not in data or (Chunk(data, 0).count('"') - data.count(b'"', end)) % 2 == 0:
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
    for number, (data, progress) in enumerate(_unzipped(file)):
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

    is_accent = np.frombuffer(data, np.uint8) > 127
    start = int(is_accent.argmax())
    surplus = np.flatnonzero(is_accent[start : start + _SAMPLE_BYTES])[_SAMPLE_ACCENTS:]
    end = start + int(surplus.min(initial=_SAMPLE_BYTES))
    detector = EncodingDetector()
    detector.feed(data[:end], last=last and end >= len(data))
    name = detector.guess(tld=b"uk", allow_utf8=True)
    return _PYTHON_NAMES.get(name, name)


def _unzipped(file: File) -> Iterator[tuple[bytes, float]]:
    """The bytes in pieces. The last is short, but has lines enough to show how the table ends."""
    with file.open() as raw:
        stream: Any = raw
        if stream.peek(2)[:2] == b"\x1f\x8b":
            import gzip

            stream = gzip.open(raw)  # noqa: SIM115
        data, total = _head(stream), file.size + 1
        size = max(HEAD_BYTES // 8, _ENDING_LINES * len(data) // (_count_lines(data) + 1))
        ending = stream.read(size)
        if len(ending) < size:
            yield data + ending, 1.0
            return
        yield data, min(len(data), raw.tell()) / total
        if stream is raw:
            start = len(data)
            while (left := total - size - start) > 1:
                data = _whole_lines(stream, start, min(left, CHUNK_BYTES))
                start += len(data)
                yield data, start / total
            stream.seek(start)
            ending = stream.read()
        while more := stream.read(CHUNK_BYTES):
            data = ending + more
            ending = data[-size:]
            yield data[:-size], raw.tell() / total
        yield ending, 1.0


def _head(stream: Any) -> bytes:
    data = stream.read(HEAD_BYTES)
    while (
        _count_lines(data.lstrip()) < _HEAD_LINES and len(data) <= _LONGEST_ROW and stream.peek(1)
    ):
        data += stream.read(len(data))
    return data + stream.readline(HEAD_BYTES)


def _count_lines(data: bytes) -> int:
    return max(Chunk(data, 0).count(line_end) for line_end in "\n\r")


def _whole_lines(stream: Any, start: int, size: int) -> bytes:
    """Bytes that end with a line. That saves copying a chunk to move its last few."""
    stream.seek(start + size)
    size += len(stream.readline(HEAD_BYTES))
    stream.seek(start)
    return stream.read(size)
