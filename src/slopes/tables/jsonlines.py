"""JSON Lines: one object to a line."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from slopes.columns import Place
from slopes.errors import InputError
from slopes.tables.chunks import Chunk, chunks
from slopes.tables.numerals import mark_of_text
from slopes.tables.source import Block, Rules, Source, loosely
from slopes.tables.storage import File

_decode = json.JSONDecoder(strict=False).decode


class JsonLines(Source):
    """The columns are the keys of the first objects, and any expected key that comes later."""

    def __init__(self, file: File, first: Chunk, rules: Rules) -> None:
        self._file = file
        objects = self._objects(first, 1)
        keys = list({key: None for each in objects.values() for key in each})
        known = set(map(loosely, keys))
        late = [name for name in rules.expect if loosely(name) not in known and self._has(name)]
        self.names = (*keys, *dict.fromkeys(late))
        cells = (cell for each in islice(objects.values(), 200) for cell in each.values())
        self.decimal = rules.decimal or mark_of_text(c for c in cells if isinstance(c, str))
        self.head = self._block(objects, range(len(self.names)), first.progress)

    def _has(self, key: str) -> bool:
        spellings = [json.dumps(key, ensure_ascii=only).encode() for only in (True, False)]
        pieces = chunks(self._file, quotes=False)
        return any(spelling + b":" in piece.data for piece in pieces for spelling in spellings)

    def blocks(self, wanted: Mapping[int, str | None]) -> Iterator[Block]:
        if self.head.progress == 1:
            yield self.head
            return
        line = 1
        with self._file.reading():
            for chunk in chunks(self._file, quotes=False):
                lines = chunk.lines(line)
                line = lines.stop
                yield self._with_polars(chunk, lines, wanted) or self._block(
                    self._objects(chunk, lines.start), wanted, chunk.progress
                )

    def _with_polars(self, chunk: Chunk, lines: range, wanted: Mapping[int, Any]) -> Block | None:
        """The quick route, for a chunk with an object on every line and one type to a column."""
        if self.decimal != ".":  # Polars would spell 1.234 and "1.234" alike.
            return None
        schema = {self.names[i]: pl.Float64 if mark else pl.String for i, mark in wanted.items()}
        with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException):
            frame = pl.read_ndjson(chunk.data, schema=schema)
            if frame.height == len(lines):
                columns = dict(zip(wanted, frame.get_columns(), strict=True))
                return Block(columns, Place(lines, "line"), chunk.progress)
        return None

    def _objects(self, chunk: Chunk, first: int) -> dict[int, dict[str, Any]]:
        objects = {}
        for number, line in enumerate(chunk.data.splitlines(), first):
            if text := line.decode(errors="replace").strip().removeprefix("\ufeff"):
                with suppress(ValueError, RecursionError):
                    objects[number] = _decode(text)
                if not isinstance(objects.get(number), dict):
                    raise InputError(
                        f"The text on line {number} of {self._file.name} is not a whole JSON "
                        'object. JSON Lines has one on each line, such as {"x": 1, "y": 2}.'
                    )
        return objects

    def _block(
        self, objects: dict[int, dict[str, Any]], wanted: Iterable[int], progress: float
    ) -> Block:
        columns = {i: [each.get(self.names[i]) for each in objects.values()] for i in wanted}
        return Block(columns, Place(np.array(list(objects), np.int64), "line"), progress)
