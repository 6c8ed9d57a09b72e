"""From a batch of a table to the rows that a fit uses, with a count of those it does not."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slopes.columns import (
    Batch,
    Column,
    Field,
    Labels,
    Numbering,
    Place,
    Selection,
    WholeNumbers,
    renumber,
    some_of,
)
from slopes.compute.arrays import Floats
from slopes.compute.codes import mark_present
from slopes.data.codes import Extremes
from slopes.errors import InputError, counted, quoted
from slopes.formula.design import MAX_COLUMNS
from slopes.formula.effects import effect_labels, effect_source
from slopes.formula.expression import Name, columns_in, label, tree
from slopes.formula.filters import UNKNOWN, Filter
from slopes.formula.quantities import category_field, labels_of, quantities
from slopes.formula.terms import Formula
from slopes.formula.tokens import backticked

FILTERED = "did not pass the filter"


@dataclass(frozen=True)
class Prepared:
    """Usable rows, with each quantity computed. Keys are expressions, as written in a formula."""

    numbers: dict[str, Floats]
    labels: dict[str, Labels]
    weights: Floats | None
    positions: Numbering
    place: Place
    compiled: bool = False

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: Selection) -> Prepared:
        return Prepared(
            {source: values[rows] for source, values in self.numbers.items()},
            {source: labels[rows] for source, labels in self.labels.items()},
            None if self.weights is None else self.weights[rows],
            renumber(self.positions, rows),
            self.place[rows],
            self.compiled,
        )


@dataclass(frozen=True)
class ColumnStats:
    """What was seen while preparing. Those of batches add up."""

    used: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    levels: dict[str, Collection[str]] = field(default_factory=dict)
    """Each category's, in the order that they were met."""
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    undefined: Counter[str] = field(default_factory=Counter)
    """For each quantity, how many rows give it no finite value."""
    first_undefined: dict[str, str] = field(default_factory=dict)
    extremes: dict[str, Extremes] = field(default_factory=dict)
    """By the name of each numeric column."""

    def __add__(self, other: ColumnStats) -> ColumnStats:
        return replace(self, levels={s: copy(own) for s, own in self.levels.items()}).then(other)

    def then(self, other: ColumnStats) -> ColumnStats:
        """The same sum, where neither side is used again. It copies no levels."""
        ranges = self.ranges | other.ranges
        for source, (low, high) in self.ranges.items():
            ranges[source] = min(low, ranges[source][0]), max(high, ranges[source][1])
        levels = other.levels | self.levels
        for source in self.levels.keys() & other.levels.keys():
            own = levels[source]
            levels[source] = met = own if isinstance(own, dict) else dict.fromkeys(own)
            met.update(dict.fromkeys(other.levels[source]))
        extremes = other.extremes | {
            name: own + other.extremes.get(name, Extremes()) for name, own in self.extremes.items()
        }
        return ColumnStats(
            self.used + other.used,
            self.dropped + other.dropped,
            levels,
            ranges,
            self.undefined + other.undefined,
            other.first_undefined | self.first_undefined,
            extremes,
        )


def gaps(column: Column) -> NDArray[np.bool_] | None:
    """Which cells are missing, or None if none is."""
    if isinstance(column, Labels):
        return column.codes < 0 if column.codes.min(initial=0) < 0 else None
    return np.isnan(column) if np.isnan(column.min(initial=0)) else None


@dataclass(frozen=True)
class RowSpec:
    """Which rows to use, and what to compute on them. Several formulas share the same rows."""

    formulas: tuple[Formula, ...]
    where: Filter | None = None
    weights: Field | None = None
    by: str | None = None
    """The column that names each row's group, as written in a formula."""
    clusters: tuple[str, ...] = ()
    """Those that name its clusters, likewise."""
    time: Field | None = None
    for_pictures: bool = False
    """Whether to keep the target's columns as they were read, as the inputs' always are."""
    orders: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The levels of each category whose type puts them in an order."""

    @cached_property
    def numbers(self) -> list[Field]:
        used = (field for formula in self.formulas for field in formula.numbers)
        return list(dict.fromkeys([*used, *filter(None, [self.time])]))

    @cached_property
    def inputs(self) -> list[Field]:
        """The numeric columns that no target is computed from."""
        targets = {name for f in self.formulas for name in columns_in(tree(f.target))}
        return [field for field in self.numbers if field.name not in targets]

    @property
    def groupings(self) -> list[str]:
        return [*filter(None, [self.by]), *self.clusters]

    @cached_property
    def texts(self) -> list[Field]:
        return list(dict.fromkeys(field for formula in self.formulas for field in formula.texts))

    @cached_property
    def quantities(self) -> list[str]:
        sources = [source for f in self.formulas for source in (f.target, *f.quantities)]
        kept = self.numbers if self.for_pictures else [*self.inputs, *filter(None, [self.time])]
        plain = [backticked(field.name) for field in kept]
        return list(dict.fromkeys([*sources, *plain]))

    @cached_property
    def categories(self) -> dict[str, Field]:
        """All that has levels, with the column that it is read from."""
        sources = [source for formula in self.formulas for source in formula.categories]
        sources += [source for formula in self.formulas for source in formula.effect_categories]
        sources += [backticked(field.name) for field in self.texts]
        return {source: category_field(source) for source in (*sources, *self.groupings)}

    @cached_property
    def fields(self) -> list[Field]:
        """All that must be read."""
        more = [*(self.where.fields if self.where else ()), *filter(None, [self.weights])]
        return list(dict.fromkeys([*self.numbers, *self.categories.values(), *more]))

    def prepare(self, batch: Batch, first: int = 0) -> tuple[Prepared, ColumnStats]:
        """`first` is the number of usable rows in earlier batches."""
        ranges = {f: _range(batch.columns[f]) for f in self.numbers}  # A gap shows in it as NaN.
        rows, dropped = self._usable(batch, [f for f, (low, _) in ranges.items() if np.isnan(low)])
        needed = [*self.numbers, *self.categories.values(), *filter(None, [self.weights])]
        columns, place = {f: batch.columns[f][rows] for f in needed}, batch.place[rows]
        numbers = quantities(self.quantities, [*self.numbers, *self.texts], columns)
        labels = {source: labels_of(source, columns) for source in self.categories}
        effects = (effect for formula in self.formulas for effect in formula.effects)
        labels |= {effect_source(own): effect_labels(own, columns) for own in effects}
        weights = columns[self.weights] if self.weights else None
        assert not isinstance(weights, Labels)
        prepared = Prepared(
            numbers, labels, weights, range(first, first + len(place.numbers)), place
        )
        known = {} if dropped else {backticked(f.name): ends for f, ends in ranges.items()}
        stats = stats_of(prepared, dropped, known, as_read=not dropped)
        known |= stats.ranges
        for each in self.numbers:
            if each.kind == "number" and not each.origin:
                values: Any = columns[each]
                ends = known.get(backticked(each.name)) or _range(values)
                stats.extremes[each.name] = Extremes.of(values, *ends)
        return prepared, stats

    def _usable(self, batch: Batch, gappy: list[Field]) -> tuple[Selection, Counter[str]]:
        keep, dropped = np.ones(len(batch), dtype=np.bool_), Counter[str]()

        def drop(rows: NDArray[np.bool_] | None, reason: str) -> None:
            if rows is not None and (count := np.count_nonzero(rows & keep)):
                dropped[reason] = int(count)
                np.logical_and(keep, ~rows, out=keep)

        def drop_gaps(field: Field, among: NDArray[np.bool_] | None = None) -> None:
            rows = gaps(batch.columns[field])
            rows = rows if rows is None or among is None else rows & among
            drop(rows, f"had no value in {quoted(field.name)}")

        if self.where:
            truth = self.where.truth(batch.columns)
            for used in self.where.fields:
                drop_gaps(used, among=truth == UNKNOWN)
            drop(truth < 1, FILTERED)
        weights = batch.columns[self.weights] if self.weights else None
        if isinstance(weights, np.ndarray):
            drop(weights == 0, "had a weight of zero")
        for used in (*gappy, *self.categories.values()):
            drop_gaps(used)
        if isinstance(weights, np.ndarray):
            check_weights(np.where(keep, weights, 1), batch.place)
        return np.flatnonzero(keep) if dropped else slice(None), dropped

    def check(self, stats: ColumnStats, final: bool = True) -> None:
        """Refuse what cannot be fitted. Some of it is plain before all the rows are in."""
        for formula in self.formulas:
            for source in formula.categories:
                count, name = len(stats.levels.get(source, ())), quoted(label(source))
                unique = count == stats.used > 2 or count > max(stats.used / 2, 20)
                if count > MAX_COLUMNS or (source in formula.swept and unique and final):
                    raise InputError(
                        f"{name} has {count:,} different values in {stats.used:,} rows, so "
                        f"it looks like an ID. Leave it out by ending the formula with - {source}"
                        + (f" or, for fixed effects, with | {source}" if count < stats.used else "")
                    )
        for source, count in stats.undefined.items() if final else ():
            plain = isinstance(tree(source), Name)
            raise InputError(
                f"{quoted(label(source))} is {'infinite' if plain else 'undefined'} for "
                f"{counted(count, 'row')}, first on {stats.first_undefined[source]}. "
                f"{'' if plain else 'A log needs values above 0, sqrt and powers none below. '}"
                "Correct those rows, or leave them out with a filter (where)."
            )


def _range(values: Any) -> tuple[float, float]:
    return float(values.min(initial=np.inf)), float(values.max(initial=-np.inf))


def check_weights(weights: Floats, place: Place) -> None:
    if not (weights.min(initial=1) >= 0 and weights.max(initial=1) < np.inf):
        row = int(np.flatnonzero(~((weights >= 0) & (weights < np.inf)))[0])
        value = "missing (NaN)" if np.isnan(weights[row]) else weights[row]
        raise InputError(
            f"The weight on {place.describe(row)} is {value}. Weights are finite and not negative."
        )


def stats_of(
    prepared: Prepared,
    dropped: Counter[str],
    known: Mapping[str, tuple[float, float]],
    as_read: bool = False,
) -> ColumnStats:
    """`known` holds the ranges that need not be looked for again. Rows `as_read` use every ID."""
    stats = ColumnStats(len(prepared), dropped)
    if not len(prepared):
        return stats
    for source, labels in prepared.labels.items():
        present = np.full(len(labels.levels), as_read and isinstance(labels.levels, WholeNumbers))
        mark_present(present, labels.codes)
        stats.levels[source] = some_of(labels.levels, np.flatnonzero(present))
    for source, values in prepared.numbers.items():
        low, high = stats.ranges[source] = known.get(source) or _range(values)
        if not -np.inf < low <= high < np.inf:
            rows = np.flatnonzero(~np.isfinite(values))
            stats.undefined[source] = len(rows)
            stats.first_undefined[source] = prepared.place.describe(int(rows[0]))
    return stats
