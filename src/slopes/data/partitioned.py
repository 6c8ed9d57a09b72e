"""Rows that Dask holds: the same function is mapped over its partitions, and merged in a tree."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any, TypeVar

from slopes.compute.policy import Reuse, worth_compiling
from slopes.data.row_spec import ColumnStats, RowSpec
from slopes.data.stream import prepared
from slopes.errors import InputError, import_extra, quoted
from slopes.options import Options
from slopes.rows.source import Held, merge_all, renumbered, thin
from slopes.tables import Findings, UnsettledError

R = TypeVar("R")

FAN_IN = 8


@dataclass(frozen=True)
class Partitioned:
    """A store whose partitions are Dask's delayed values. Each opener makes parts of its own."""

    partitions: Sequence[Any]
    openers: Sequence[Callable[[Any], Sequence[Any]]]
    count: int
    client: Any = None
    fraction: float = 1.0

    def reduce(self, function: Callable[[Any], R], grain: int, threaded: bool) -> R:
        from dask import delayed

        results = [
            delayed(partial(_reduce, opener, self.fraction, function, grain))(partition)
            for opener, partition in zip(self.openers, self.partitions, strict=True)
        ]
        while len(results) > 1:
            results = [
                delayed(merge_all)(results[i : i + FAN_IN]) for i in range(0, len(results), FAN_IN)
            ]
        return results[0].compute(scheduler=self.client)

    def sample(self, size: int) -> Partitioned:
        return replace(self, fraction=size / self.count)


def _reduce(
    opener: Callable[[Any], Sequence[Any]],
    fraction: float,
    function: Callable[[Any], R],
    grain: int,
    partition: Any,
) -> R:
    parts = [thin(part, fraction) for part in opener(partition)]
    return Held(parts).reduce(function, grain, threaded=False)  # Dask has the threads.


def current_client() -> Any:
    """The caller's own client of a cluster, if there is one."""
    import dask.base

    return getattr(dask.base.get_scheduler(), "__self__", None)


def connect(address: str | None, resources: ExitStack) -> Any:
    """A client of the scheduler at `address` or, with none, the current one."""
    if address is None:
        return current_client()
    distributed = import_extra("distributed", "dask")
    try:
        return resources.enter_context(
            distributed.Client(address, set_as_default=False, timeout=10)
        )
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {quoted(address)}.") from error


def spread(
    tables: Sequence[Any],
    opening: Callable[..., Any],
    options: Options,
    row_spec: RowSpec,
    client: Any,
) -> tuple[Partitioned, ColumnStats, Findings]:
    """Prepare each table, a file's path or a delayed frame, where it is.

    A table that leaves a doubt open is read once more, by what the others settle.
    """
    from dask import compute, delayed

    def read(some: Sequence[Any], options: Options, final: bool) -> list[tuple[Any, _Seen]]:
        reading = delayed(partial(_prepare, partial(opening, options=options), row_spec, final))
        partitions = [reading(table) for table in some]
        if hasattr(client, "persist"):  # Workers keep what they parsed, and spill it at need.
            partitions = client.persist(partitions)
        seen = compute(*(partition[1] for partition in partitions), scheduler=client)
        return list(zip(partitions, seen, strict=True))

    results = read(tables, options, final=False)
    if open_ones := [number for number, (_, seen) in enumerate(results) if seen.in_doubt]:
        found = sum((seen.findings for _, seen in results), Findings())
        settled = replace(options, conventions=found.settling(options.conventions))
        again = read([tables[number] for number in open_ones], settled, final=True)
        for number, result in zip(open_ones, again, strict=True):
            results[number] = result
    own_stats = [seen.stats for _, seen in results]
    stats = sum(own_stats, ColumnStats())
    firsts = [0, *accumulate(part.used for part in own_stats[:-1])]
    compiled = worth_compiling(stats.used * len(row_spec.fields), Reuse.FILE)
    openers = [partial(_placed, first, compiled) for first in firsts]
    store = Partitioned([partition for partition, _ in results], openers, stats.used, client)
    return store, stats, sum((seen.findings for _, seen in results), Findings())


@dataclass(frozen=True)
class _Seen:
    stats: ColumnStats
    findings: Findings
    in_doubt: bool


def _prepare(
    opening: Callable[[Any], Any], row_spec: RowSpec, final: bool, data: Any
) -> tuple[list[Any], _Seen]:
    parts, stats = [], ColumnStats()
    file = data if isinstance(data, str) else ""
    try:
        with opening(data) as table:
            for part, stats in prepared(table, row_spec, Reuse.FILE):  # noqa: B007
                parts.append(replace(part, place=replace(part.place, file=file)))
    except InputError as error:
        if isinstance(error, UnsettledError) and not final:
            return [], _Seen(ColumnStats(), Findings(), in_doubt=True)
        raise InputError(f"In {quoted(file, 200) if file else 'a partition'}: {error}") from None
    assumed = any(notation.assumed_decimal for notation in table.findings.notations.values())
    return parts, _Seen(stats, table.findings, assumed)


def _placed(first: int, compiled: bool, partition: tuple[list[Any], _Seen]) -> list[Any]:
    """A partition's parts, numbered after the `first` rows of the earlier ones."""
    return [replace(part, compiled=compiled) for part in renumbered(partition[0], first)]
