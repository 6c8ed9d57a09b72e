"""Parquet files."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import polars as pl

from slopes.columns import Place
from slopes.tables.source import Block, Source
from slopes.tables.storage import File

_HEAD_ROWS = 1000
_BLOCK_CELLS = 1 << 22


class Parquet(Source):
    """Read a slice at a time: Polars maps the file, and lets go of the pages when a query ends."""

    parses_text = False

    def __init__(self, file: File) -> None:
        self._file = file
        source = file.spool or file.path.absolute()
        self._scan = pl.scan_parquet(source, glob=False, hive_partitioning=False)
        self._rows = self._scan.select(pl.len()).collect().item()
        self.names = tuple(self._scan.collect_schema())
        self.head = self._slice(list(range(len(self.names))), 0, _HEAD_ROWS)

    def blocks(self, wanted: Mapping[int, str | None]) -> Iterator[Block]:
        length = max(_HEAD_ROWS, min(_BLOCK_CELLS // len(wanted), 1 << 20))
        with self._file.reading():
            for start in range(0, self._rows, length):
                yield self._slice(list(wanted), start, length)

    def _slice(self, wanted: list[int], start: int, length: int) -> Block:
        frame = self._scan.select(pl.nth(wanted)).slice(start, length).collect()
        end = start + frame.height
        columns = dict(zip(wanted, frame.get_columns(), strict=True))
        return Block(columns, Place(range(start + 1, end + 1)), end / self._rows if end else 1)
