"""JSON Lines, with one object to a line; and the same objects in one JSON array."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from slopes.columns import Place
from slopes.errors import InputError
from slopes.tables.chunks import Chunk, chunks
from slopes.tables.frames import LazyColumns
from slopes.tables.names import loosely
from slopes.tables.numerals import mark_of_text
from slopes.tables.options import ReadOptions
from slopes.tables.raw import COMMENTS, EMPTY, RawBatch, RawTable
from slopes.tables.storage import File

_DECODER = json.JSONDecoder(strict=False)
_COMMENT = ("//", "#", "```")
_PREAMBLE = rb"\s*+(?:[#/`].*+\s++)*+"
_BETWEEN_ITEMS = re.compile(r"(?:[\s,]++|(?://|#|```).*+)*+")


def is_json(data: bytes) -> bool:
    return re.match(_PREAMBLE + rb'(?:\{\s*["}]|\[\s*[{\[])', data) is not None


@dataclass(frozen=True)
class _Objects:
    items: list[dict[str, Any]]
    lines: list[int]
    skipped: Counter[str]


class JsonLines(RawTable):
    """The columns are the keys of the first objects, and any expected key that comes later."""

    def __init__(self, file: File, first: Chunk, options: ReadOptions) -> None:
        self._file, self._encoding = file, options.encoding
        if re.match(_PREAMBLE + rb"\[", first.data):
            first = Chunk(b"".join(piece.data for piece in self._chunks()), 1.0, first.notes)
            objects = self._array(first.text)
        else:
            objects = self._objects(first, 1)
        keys = list({key: None for each in objects.items for key in each})
        known = set(map(loosely, keys))
        late = [name for name in options.expect if loosely(name) not in known and self._has(name)]
        self.names = (*keys, *dict.fromkeys(late))
        cells = (cell for each in islice(objects.items, 200) for cell in each.values())
        self.decimal, self.shows_decimal = mark_of_text(c for c in cells if isinstance(c, str))
        marks = {
            options.decimal or self.decimal,
            *(c.decimal for c in options.conventions.values()),
        }
        self._suits_polars = self.decimal is not None and "," not in marks
        """Polars spells 1.234 and "1.234" alike, which under a decimal comma they are not."""
        self.head = self._raw_batch(objects, first)

    def _chunks(self) -> Iterator[Chunk]:
        return chunks(self._file, self._encoding, quotes=False)

    def _has(self, key: str) -> bool:
        spelt = [
            json.dumps(key, ensure_ascii=only).encode(errors="replace") for only in (True, False)
        ]
        return any(name + b":" in piece.data for piece in self._chunks() for name in spelt)

    def raw_batches(self, wanted: Mapping[int, str | None]) -> Iterator[RawBatch]:
        if self.head.progress == 1:
            yield self.head
            return
        line = 1
        with self._file.reading():
            for chunk in self._chunks():
                lines = chunk.lines(line)
                line = lines.stop
                yield self._with_polars(chunk, lines, wanted) or self._raw_batch(
                    self._objects(chunk, lines.start), chunk
                )

    def _with_polars(
        self, chunk: Chunk, lines: range, wanted: Mapping[int, Any]
    ) -> RawBatch | None:
        """The quick route, for a chunk with an object on every line and one type to a column."""
        if not self._suits_polars:
            return None
        schema = {self.names[i]: pl.Float64 if mark else pl.String for i, mark in wanted.items()}
        with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
            frame = pl.read_ndjson(chunk.data, schema=schema)
            if frame.height == len(lines):
                columns = dict(zip(wanted, frame.get_columns(), strict=True))
                return RawBatch(columns, Place(lines, "line"), chunk.progress, notes=chunk.notes)
        return None

    def _objects(self, chunk: Chunk, first: int) -> _Objects:
        found, lines = _Objects([], [], Counter()), chunk.data.splitlines()
        for number, line in enumerate(lines, first):
            text = line and line.decode(errors="replace").strip().removeprefix("\ufeff")
            if text and text.startswith(_COMMENT):
                found.skipped[COMMENTS] += 1
            elif text:
                found.items.append(self._object(text, number))
                found.lines.append(number)
        found.skipped.update(
            +Counter({EMPTY: len(lines) - len(found.lines) - found.skipped.total()})
        )
        return found

    def _object(self, text: str, line: int) -> dict[str, Any]:
        """The object on a line, where a comma may follow it or its last value."""
        text = text.removesuffix(",")
        if text.endswith("}") and text[:-1].rstrip().endswith(","):
            text = text[:-1].rstrip()[:-1] + "}"
        with suppress(ValueError, RecursionError):
            if isinstance(item := _DECODER.decode(text), dict):
                return item
        raise self._not_an_object(line)

    def _array(self, text: str) -> _Objects:
        found, line, counted = _Objects([], [], Counter()), 1, 0
        start = _after_gap(text, 0) + 1
        while True:
            start = _after_gap(text, start)
            line, counted = line + text.count("\n", counted, start), start
            if text.startswith("]", start) and _after_gap(text, start + 1) == len(text):
                return found
            item = None
            with suppress(ValueError, RecursionError):
                item, start = _DECODER.raw_decode(text, start)
            if not isinstance(item, dict):
                raise self._not_an_object(line)
            found.items.append(item)
            found.lines.append(line)

    def _not_an_object(self, line: int) -> InputError:
        return InputError(
            f"The text on line {line} of {self._file.name} is not a whole JSON object. "
            'Write one on each line, such as {"x": 1, "y": 2}, or list them in one array.'
        )

    def _raw_batch(self, objects: _Objects, chunk: Chunk) -> RawBatch:
        place, items = Place(np.array(objects.lines, np.int64), "line"), objects.items
        columns = LazyColumns(
            lambda i: [each.get(self.names[i]) for each in items], len(self.names)
        )
        return RawBatch(columns, place, chunk.progress, objects.skipped, chunk.notes)


def _after_gap(text: str, start: int) -> int:
    gap = _BETWEEN_ITEMS.match(text, start)
    return gap.end() if gap else start
