"""The rows of a local table as a store: in memory while they fit, else read again in batches."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from slopes.columns import Labels
from slopes.compute.policy import Reuse, worth_compiling
from slopes.data import progress
from slopes.data.row_spec import ColumnStats, Prepared, RowSpec
from slopes.data.spool import Spool
from slopes.rows.source import SAMPLE_ROWS, Held, Store, merge_all, thin
from slopes.tables import Table

R = TypeVar("R")

HELD_CELLS = 2**22
"""A file with no more numbers in use than this is kept in memory."""


def prepared(
    table: Table, row_spec: RowSpec, reuse: Reuse
) -> Iterator[tuple[Prepared, ColumnStats]]:
    """Each batch's usable rows, with the statistics so far."""
    stats = ColumnStats()
    # A command waits on parsing text. Beside that, only passes by group take any time.
    hidden = reuse is Reuse.COMMAND and table.parses_text and not row_spec.groupings
    for batch in table.batches(row_spec.fields):
        part, seen = row_spec.prepare(batch, stats.used)
        stats += seen
        row_spec.check(stats, final=False)
        cells = stats.used * len(row_spec.fields) / max(table.fraction_read, 1e-6)
        part = replace(part, compiled=not hidden and worth_compiling(cells, reuse))
        if not table.in_memory:  # Let the batches share one copy of each label.
            labels = {
                s: Labels(c.codes, tuple(map(sys.intern, c.levels))) for s, c in part.labels.items()
            }
            part = replace(part, labels=labels)
        yield part, stats


def first_pass(
    table: Table,
    row_spec: RowSpec,
    reuse: Reuse,
    resources: ExitStack,
    again: bool,
    watch: Callable[[Prepared, ColumnStats], None],
) -> tuple[Store, ColumnStats]:
    """Read the table, showing `watch` each batch. `again` says that more passes will follow."""
    held: list[Prepared] = []
    sample: list[Prepared] = []
    spool = resources.enter_context(closing(Spool())) if again and table.parses_text else None
    stats, fits = ColumnStats(), True
    for part, stats in prepared(table, row_spec, reuse):
        watch(part, stats)
        held.append(part)
        fits = table.in_memory or stats.used * len(row_spec.fields) <= HELD_CELLS
        while held and not fits:
            oldest = held.pop(0)
            sample.append(thin(oldest, SAMPLE_ROWS / stats.used))
            if spool is not None:
                spool.add(oldest)
        progress.report("Reading", table.fraction_read)
    if fits:
        return Held(held), stats
    return _Streamed(table, row_spec, reuse, resources, stats.used, sample, spool), stats


@dataclass
class _Streamed:
    table: Table
    row_spec: RowSpec
    reuse: Reuse
    resources: ExitStack
    count: int
    kept: list[Prepared]
    """A superset of the sample."""
    spool: Spool | None
    passes: int = 1

    def reduce(self, function: Callable[[Any], R], grain: int, threaded: bool) -> R:
        return merge_all(Held([part]).reduce(function, grain, threaded) for part in self._parts())

    def sample(self, size: int) -> Held:
        return Held([thin(part, size / self.count) for part in self.kept])

    def _parts(self) -> Iterator[Prepared]:
        self.passes += 1
        done = 0
        for part in self.spool or self._read_again():
            yield part
            done += len(part)
            progress.report(f"Pass {self.passes}", done / self.count)

    def _read_again(self) -> Iterator[Prepared]:
        spool = self.resources.enter_context(closing(Spool())) if self.table.parses_text else None
        for part, _ in prepared(self.table, self.row_spec, self.reuse):
            if spool is not None:
                spool.add(part)
            yield part
        self.spool = spool
