"""The rows of a local table as a store: in memory while they fit, else read again in batches."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from slopes import progress
from slopes.columns import Labels, some_of
from slopes.compute.policy import Reuse, worth_compiling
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
    # A command waits on parsing text. Beside that, only passes by group or level take any time.
    hidden = reuse is Reuse.COMMAND and table.parses_text and not row_spec.groupings
    hidden &= not any(formula.effects for formula in row_spec.formulas)
    for batch in table.batches(row_spec.fields):
        part, seen = row_spec.prepare(batch, stats.used)
        stats = stats.then(seen)
        row_spec.check(stats, final=False)
        cells = stats.used * len(row_spec.fields) / max(table.fraction_read, 1e-6)
        part = replace(part, compiled=not hidden and worth_compiling(cells, reuse))
        yield part if table.in_memory else _interned(part), stats


def _interned(part: Prepared) -> Prepared:
    """Let the batches share one copy of each label."""
    labels = {s: Labels(c.codes, tuple(map(sys.intern, c.levels))) for s, c in part.labels.items()}
    return replace(part, labels=labels)


def _thinned(part: Prepared, fraction: float) -> Prepared:
    """Without the levels that the rows left do not have."""
    part, labels = thin(part, fraction), {}
    for source, own in part.labels.items():
        used, codes = np.unique(own.codes, return_inverse=True)
        labels[source] = Labels(codes.astype(np.int32), some_of(own.levels, used))
    return replace(part, labels=labels)


def _worth_spooling(table: Table, row_spec: RowSpec) -> bool:
    """Reading text is slow, and so is spelling out the levels of fixed effects."""
    return table.parses_text or any(formula.effects for formula in row_spec.formulas)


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
    spools = again and _worth_spooling(table, row_spec)
    spool = resources.enter_context(closing(Spool())) if spools else None
    stats, fits = ColumnStats(), True
    for part, stats in prepared(table, row_spec, reuse):
        watch(part, stats)
        held.append(part)
        fits = table.in_memory or stats.used * len(row_spec.fields) <= HELD_CELLS
        while held and not fits:
            oldest = held.pop(0)
            sample.append(_thinned(oldest, SAMPLE_ROWS / stats.used))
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
