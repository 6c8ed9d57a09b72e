"""Parquet files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

import polars as pl

from slopes.columns import Place
from slopes.tables.source import Block, Source
from slopes.tables.storage import File

_HEAD_ROWS = 1000


class Parquet(Source):
    """A batch is a row group, or part of a large one."""

    parses_text = False

    def __init__(self, file: File) -> None:
        self._file = file
        source = file.spool or file.path.absolute()
        self._scan = pl.scan_parquet(source, glob=False, hive_partitioning=False)
        self._rows = self._scan.select(pl.len()).collect().item()
        self.names = tuple(self._scan.collect_schema())
        self.head = self._block(self._scan.head(_HEAD_ROWS).collect(), range(len(self.names)), 0)

    def blocks(self, wanted: Mapping[int, str | None]) -> Iterator[Block]:
        start = 0
        with self._file.reading():
            for frame in self._scan.select(pl.nth(list(wanted))).collect_batches():
                yield self._block(frame, wanted, start)
                start += frame.height

    def _block(self, frame: pl.DataFrame, wanted: Iterable[int], start: int) -> Block:
        end = start + frame.height
        columns = dict(zip(wanted, frame.get_columns(), strict=True))
        return Block(columns, Place(range(start + 1, end + 1)), end / self._rows if end else 1)
