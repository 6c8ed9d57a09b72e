"""Fitting each group of rows: all at once where that is sound, and otherwise one by one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from slopes import progress
from slopes.compute.arrays import Indices, runs_of
from slopes.data.dataset import Dataset, open_dataset
from slopes.data.early_moments import EarlyMoments
from slopes.data.provenance import Provenance
from slopes.data.row_spec import ColumnStats, Prepared, stats_of
from slopes.data.times import possible_times
from slopes.errors import InputError, counted, quoted
from slopes.fitting.batched import BatchedFit, can_batch, keeps_rows
from slopes.fitting.fit import fit_dataset
from slopes.formula.coding import Coder
from slopes.formula.design import Design
from slopes.formula.expression import label
from slopes.options import Options
from slopes.results.fit import FitResult
from slopes.results.groups import Figures, GroupResults, against_common_baselines
from slopes.rows.keys import FEWEST_TIMES, NO_KEYS, Keys, rows_to_show_spacing
from slopes.rows.source import Held, Source, renumbered

HELD_CELLS = 2**24


def fit_by_group(formula: str, data: object, by: str, options: Options) -> GroupResults:
    if not isinstance(by, str):
        raise InputError("by must be a column's name, as text.")
    with open_dataset([formula], data, options, by=by) as dataset:
        names, design = dataset.groups, dataset.design()
        batch = _batched(dataset, design, names)
        counts = batch.moments.count if batch else _counts(dataset, names)
        batched = batch.sound if batch else np.zeros(len(names), dtype=np.bool_)
        # A penalty lets any two rows be fitted. Otherwise one row must be left over to judge by.
        needed = (
            2 if dataset.options.penalty else max(len(design.dense) + int(design.intercept) + 1, 2)
        )
        reason = f"fewer than the {needed} rows needed"
        skipped = {names[k]: reason for k in np.flatnonzero(counts < needed)}
        models: dict[str, FitResult] = {}
        for name, part in _separately(dataset, names, counts, ~batched & (counts >= needed)):
            try:
                models[name] = against_common_baselines(fit_dataset(part), design.levels)
            except InputError as error:
                skipped[name] = str(error).rstrip(".")

    numbers = dict(zip(names, range(len(names)), strict=True))
    column = label(_by(dataset))
    if len(skipped) == len(names):
        raise InputError(
            f"No group of {quoted(column)} can be fitted: {next(iter(skipped.values()))}."
        )
    lost = sum(int(counts[numbers[name]]) for name in skipped)
    in_skipped = Counter({f"were in {counted(len(skipped), 'skipped group')}": lost})
    dropped = dict(dataset.stats.dropped + in_skipped)
    figures = [batch.figures(names)] if batch else []
    figures += [Figures.of(models)] if models else []
    make = partial(_result_by_name, batch.result, numbers) if batch else models.__getitem__
    fitted = tuple(name for name in names if name not in skipped)
    return GroupResults(
        column, fitted, skipped, dropped, dataset.account, tuple(figures), make, models
    )


def _batched(dataset: Dataset, design: Design, names: tuple[str, ...]) -> BatchedFit | None:
    if not can_batch(dataset, design, len(names)):
        return None
    keys = _possible_times(dataset, names)
    if keys.times and not keeps_rows(dataset, design):  # Each group's rows must be put in order.
        return None
    return BatchedFit.of(dataset, design, len(names), keys)


def _possible_times(dataset: Dataset, names: tuple[str, ...]) -> Keys:
    """The inputs that may be time within the first, the middle or the last group."""
    inputs = dataset.row_spec.inputs
    if dataset.options.errors != "robust" or not inputs:
        return NO_KEYS
    probed = tuple(dict.fromkeys([names[0], names[len(names) // 2], names[-1]]))
    rows: Source[Prepared] = Source(dataset.store, 0, 2**24)
    found = set(
        possible_times([f for f in inputs if f.kind == "date"], dataset.store, FEWEST_TIMES)
    )
    wanted = rows_to_show_spacing(dataset.stats.used)
    for head in rows.reduce(partial(_heads, _by(dataset), probed, wanted)):
        found.update(possible_times(inputs, Held(renumbered(head.parts)), head.count))
    places = {field.name: k for k, field in enumerate(inputs)}
    return Keys(possible_times=tuple(sorted(found, key=lambda t: (t.guessed, places[t.name]))))


@dataclass(frozen=True)
class _Head:
    """The first rows of a group of `count`: no more are added once there are those `wanted`."""

    parts: list[Prepared]
    count: int
    wanted: int

    def __add__(self, other: _Head) -> _Head:
        more = other.parts if other.count and self.count < self.wanted else []
        return _Head(self.parts + more, self.count + other.count, self.wanted)


def _heads(by: str, names: tuple[str, ...], wanted: int, part: Prepared) -> tuple[_Head, ...]:
    labels = part.labels[by]
    codes = (labels.levels.index(name) if name in labels.levels else -1 for name in names)
    members = (np.flatnonzero(labels.codes == code) for code in codes)
    return tuple(_Head([part[rows[:wanted]]], len(rows), wanted) for rows in members)


def _result_by_name(
    result: Callable[[int], FitResult], numbers: dict[str, int], name: str
) -> FitResult:
    return result(numbers[name])


def _by(dataset: Dataset) -> str:
    assert dataset.row_spec.by is not None
    return dataset.row_spec.by


def _codes(dataset: Dataset, names: tuple[str, ...]) -> Source[tuple[Prepared, Indices]]:
    source, coder = _by(dataset), Coder(names)
    rows: Source[Prepared] = Source(dataset.store, 0, 2**18)
    return rows.map(lambda part: (part, coder(part.labels[source])))


def _counts(dataset: Dataset, names: tuple[str, ...]) -> Indices:
    return _codes(dataset, names).reduce(lambda pair: np.bincount(pair[1], minlength=len(names)))


def _separately(
    dataset: Dataset, names: tuple[str, ...], counts: Indices, wanted: NDArray[np.bool_]
) -> Iterator[tuple[str, Dataset]]:
    """Each wanted group as a dataset of its own. A pass brings as many into memory as fit there."""
    at = np.flatnonzero(wanted)
    rounds = np.cumsum(counts[at]) * len(dataset.row_spec.fields) // HELD_CELLS
    for chosen in np.split(at, np.flatnonzero(np.diff(rounds)) + 1) if len(at) else ():
        parts: dict[int, list[Prepared]] = {k: [] for k in chosen.tolist()}
        for k, part in _codes(dataset, names).reduce(partial(_pick, chosen)):
            parts[k].append(part)
        for k, own in progress.each("Fitting groups", parts.items()):
            stats = sum((stats_of(part, Counter(), {}) for part in own), ColumnStats())
            store, early = Held(renumbered(own)), EarlyMoments(None)
            provenance = Provenance(has_codes=dataset.provenance.has_codes)
            yield (
                names[k],
                replace(dataset, store=store, stats=stats, provenance=provenance, early=early),
            )


def _pick(chosen: Indices, pair: tuple[Prepared, Indices]) -> list[tuple[int, Prepared]]:
    part, codes = pair
    rows = np.flatnonzero(np.isin(codes, chosen))
    return [(int(codes[rows[run[0]]]), part[rows[run]]) for run in runs_of(codes[rows])]
