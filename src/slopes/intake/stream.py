"""The rows of a local table as a store: in memory while they fit, else read again in batches."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from math import inf
from typing import Any, TypeVar

from slopes.columns import Labels
from slopes.effort import one_off
from slopes.intake import progress
from slopes.intake.recipe import Census, Prepared, Recipe
from slopes.intake.spool import Spool
from slopes.rows.source import SAMPLE_ROWS, Held, Store, merge_all, thin
from slopes.tables import Table

R = TypeVar("R")

HELD_CELLS = 2**22
"""A file with no more numbers in use than this is kept in memory."""


def prepared(table: Table, recipe: Recipe) -> Iterator[tuple[Prepared, Census]]:
    """Each batch's usable rows, with the census so far."""
    census = Census()
    for batch in table.batches(recipe.fields):
        part, seen = recipe.prepare(batch, census.used)
        census += seen
        recipe.check(census, final=False)
        cells = census.used * len(recipe.fields) / max(table.fraction_read, 1e-6)
        part = replace(part, compiled=cells >= _repays_compiling(table, recipe))
        if not table.in_memory:  # Let the batches share one copy of each label.
            labels = {
                s: Labels(c.codes, tuple(map(sys.intern, c.levels))) for s, c in part.labels.items()
            }
            part = replace(part, labels=labels)
        yield part, census


def _repays_compiling(table: Table, recipe: Recipe) -> float:
    """From how many numbers on the kernels are worth loading."""
    if not one_off.get():
        return 2**21 if table.in_memory else 2**23
    # Beside parsing text, NumPy's passes take little time, unless they go group by group.
    return inf if table.parses_text and not recipe.groupings else 2**24


def first_pass(
    table: Table,
    recipe: Recipe,
    resources: ExitStack,
    again: bool,
    watch: Callable[[Prepared, Census], None],
) -> tuple[Store, Census]:
    """Read the table, showing `watch` each batch. `again` says that more passes will follow."""
    held: list[Prepared] = []
    sample: list[Prepared] = []
    spool = resources.enter_context(closing(Spool())) if again and table.parses_text else None
    census, fits = Census(), True
    for part, census in prepared(table, recipe):
        watch(part, census)
        held.append(part)
        fits = table.in_memory or census.used * len(recipe.fields) <= HELD_CELLS
        while held and not fits:
            oldest = held.pop(0)
            sample.append(thin(oldest, SAMPLE_ROWS / census.used))
            if spool is not None:
                spool.add(oldest)
        progress.report("Reading", table.fraction_read)
    if fits:
        return Held(held), census
    return _Streamed(table, recipe, resources, census.used, sample, spool), census


@dataclass
class _Streamed:
    table: Table
    recipe: Recipe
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
        for part, _ in prepared(self.table, self.recipe):
            if spool is not None:
                spool.add(part)
            yield part
        self.spool = spool
