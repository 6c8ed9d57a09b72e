"""The ways in which a variable moves, and what each does to the predictions of some rows.

With g for the inverse link, and a row's fitted value at u·b, a slope is g′ du·b and a step is
g(u₁·b) − g(u₀·b). Each is summed over the rows, and so is its gradient by b, for the delta method.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from slopes.compute.arrays import Floats, Indices
from slopes.formula.design import Span
from slopes.formula.expression import Node
from slopes.questions.contrasts import Contrasts
from slopes.questions.link import InverseLink
from slopes.questions.variables import Entry, Scenario, Setting, entry_of
from slopes.rows.line import Line
from slopes.rows.matrix import Matrix

EffectKind: TypeAlias = Literal["slope", "switch", "level", "jump"]


@dataclass(frozen=True)
class EffectSums:
    """Sums over some rows, with a row here for each effect. They add up."""

    count: int
    changes: Contrasts
    """Of the change in u. Under a straight link, the rest follows from these."""
    totals: Floats
    gradients: Floats
    """With no columns where they are not gathered."""
    not_binary: frozenset[Node] = frozenset()
    """The variables that were seen not to be all 0 or 1."""

    def __add__(self, other: EffectSums) -> EffectSums:
        return EffectSums(
            self.count + other.count,
            self.changes + other.changes,
            self.totals + other.totals,
            self.gradients + other.gradients,
            self.not_binary | other.not_binary,
        )


@dataclass
class Tally:
    """The sums of one slice of rows, while the moves add to them."""

    rows: Scenario
    count: int
    line: Line
    link: InverseLink
    totals: Floats
    gradients: Floats
    not_binary: set[Node] = field(default_factory=set)
    _changes: list[Sequence[Floats | Indices]] = field(default_factory=list)

    def sums(self) -> EffectSums:
        changes = csr_array((len(self.totals), len(self.line.slopes) + 1))
        if self._changes:
            effects, columns, values = map(np.concatenate, zip(*self._changes, strict=True))
            changes = csr_array((values, (effects, columns + 1)), shape=changes.shape)
        seen = frozenset(self.not_binary)
        return EffectSums(self.count, changes, self.totals, self.gradients, seen)

    @cached_property
    def X(self) -> Matrix:
        return self.rows.variables.design.encode(self.rows.numbers, self.rows.codes, self.count)

    @cached_property
    def fitted(self) -> Floats:
        return self.line.predict(self.X)

    @cached_property
    def slope(self) -> Floats:
        return self.link.slope(self.fitted)

    @cached_property
    def bend(self) -> Floats:
        return self.link.bend(self.fitted)

    @cached_property
    def bent_inputs(self) -> Floats:
        """Σ g″ u, which all the slopes share that are the same in every row."""
        return self.inputs_times(self.bend)

    def add_change(self, effects: int | Indices, columns: Indices, values: Floats) -> None:
        self._changes.append([a.ravel() for a in np.broadcast_arrays(effects, columns, values)])

    def add_entries(self, effect: int, entries: Sequence[Entry], sign: float = 1.0) -> None:
        for entry in entries:
            columns, sums = self.by_column(entry)
            self.add_change(effect, columns, sign * sums)

    def by_column(self, entry: Entry, weights: Floats | None = None) -> tuple[Indices, Floats]:
        """The columns of a term that the rows use, and the weighted sum of the values in each."""
        span, columns, values = entry
        values = values if weights is None else values * weights
        if len(columns) == 1:
            return columns, values.sum(keepdims=True) * (self.count // len(values))
        sums: Any = np.bincount(columns - span.start, np.broadcast_to(values, self.count))
        used = np.flatnonzero(sums)
        return used + span.start, sums[used]

    def part_of_fit(self, entries: Sequence[Entry]) -> Floats:
        """What these terms add to each row's fitted value."""
        parts = (self.line.slopes[columns] * values for _, columns, values in entries)
        return sum(parts, np.zeros(1))

    def inputs_times(self, weights: Floats) -> Floats:
        """Σ weight u"""
        return np.append(weights.sum(), self.X.transposed_times(weights, self.line.anchor))

    def entries_times(self, entries: Sequence[Entry], weights: Floats) -> Floats:
        """The same for only some terms, and with no anchor."""
        total = np.zeros(len(self.line.slopes) + 1)
        for entry in entries:
            columns, sums = self.by_column(entry, weights)
            total[columns + 1] = sums
        return total


@dataclass(frozen=True)
class Slope:
    """A variable moves by very little."""

    variable: Node
    spans: list[Span]
    rates: dict[str, Node]
    """The derivative of each quantity that moves with it."""

    kind: EffectKind = "slope"
    size: int = 1
    """How many effects it has."""

    def add_to(self, tally: Tally, effect: int) -> None:
        rows, design = tally.rows, tally.rows.variables.design
        values, entries = design.at(rows.numbers), []
        rates = {source: rows.evaluated(rate) for source, rate in self.rates.items()}
        for span in (span for span in self.spans if span.size):
            sources = rates.keys() & {factor.source for factor in span.term}
            parts = (values.slope(span.term, source) * rates[source] for source in sorted(sources))
            entries.append(entry_of(design, span, rows.codes, sum(parts, np.zeros(1))))
        tally.add_entries(effect, entries)
        if tally.link.straight:
            return
        rate = tally.part_of_fit(entries)
        tally.totals[effect] = (tally.slope * rate).sum()
        if tally.gradients.size:
            steady = len(rate) == 1
            bent = rate * tally.bent_inputs if steady else tally.inputs_times(tally.bend * rate)
            tally.gradients[effect] = bent + tally.entries_times(entries, tally.slope)


@dataclass(frozen=True)
class Steps:
    """A variable goes from its first setting to each of the others."""

    variable: Node
    spans: list[Span]
    settings: Sequence[Setting]
    kind: EffectKind

    @property
    def size(self) -> int:
        return len(self.settings) - 1

    def add_to(self, tally: Tally, first: int) -> None:
        if self.kind == "switch":
            values = tally.rows.value_of(self.variable)
            if not ((values == 0) | (values == 1)).all():
                tally.not_binary.add(self.variable)
                return
        start = _Point(tally, self.spans, self.settings[0])
        for effect, setting in enumerate(self.settings[1:], first):
            end = _Point(tally, self.spans, setting, start)
            tally.add_entries(effect, end.entries)
            tally.add_entries(effect, start.entries, sign=-1)
            if not tally.link.straight:
                tally.totals[effect] = (end.prediction - start.prediction).sum()
            if tally.gradients.size:
                tally.gradients[effect] = end.gradient - start.gradient


@dataclass(frozen=True)
class Levels(Steps):
    """The steps of a category that is nothing else, all at once: there may be thousands.

    It is for a straight link, or for an exponential one if the category is in no interaction.
    """

    def add_to(self, tally: Tally, first: int) -> None:
        source = tally.rows.variables.categories[self.variable]
        codes = np.arange(1, len(self.settings))[:, None]
        for entry in tally.rows.entries(self.spans, self.settings[-1]):
            # The other levels have the same sums as the last, in columns that come before.
            (columns, sums), levels = tally.by_column(entry), entry[0].levels
            later = list(levels.values())[list(levels).index(source) + 1 :]
            stride = prod(map(len, later))
            tally.add_change(first + codes - 1, columns - (self.size - codes) * stride, sums)
            if len(levels[source]) == len(self.settings):
                tally.add_change(first + codes - 1, columns - self.size * stride, -sums)
        if not tally.link.straight:
            self._add_exponential(tally, first)

    def _add_exponential(self, tally: Tally, first: int) -> None:
        """A level that adds d to every fitted value multiplies every g′ by exp(b d)."""
        (span,), growth = self.spans, tally.link.growth
        assert growth is not None
        start, effects = _Point(tally, self.spans, self.settings[0]), first + np.arange(self.size)
        columns = np.array(span.columns[-self.size :])
        baseline = span.columns[: span.size - self.size]
        slopes = tally.line.slopes
        rise = np.expm1(growth * (slopes[columns] - slopes[baseline].sum()))
        tally.totals[effects] = rise / growth * start.slope.sum()
        if tally.gradients.size:
            tally.gradients[effects] = np.outer(rise, start.gradient)
            own = (rise + 1) * start.slope.sum()
            tally.gradients[effects, columns + 1] += own
            for column in baseline:
                tally.gradients[effects, column + 1] -= own


Move: TypeAlias = Slope | Steps


@dataclass(frozen=True)
class _Point:
    """The rows at one setting of a variable, which only these terms hold."""

    tally: Tally
    spans: list[Span]
    setting: Setting
    sibling: _Point | None = None
    """Another setting of the same variable, with which it shares the rows as they are."""

    @cached_property
    def entries(self) -> list[Entry]:
        return self.tally.rows.entries(self.spans, self.setting)

    @cached_property
    def actual(self) -> list[Entry]:
        return self.sibling.actual if self.sibling else self.tally.rows.entries(self.spans)

    @cached_property
    def others(self) -> Floats:
        """The part of each fitted value that the variable has no part in."""
        if self.sibling:
            return self.sibling.others
        return self.tally.fitted - self.tally.part_of_fit(self.actual)

    @cached_property
    def fitted(self) -> Floats:
        return self.others + self.tally.part_of_fit(self.entries)

    @cached_property
    def prediction(self) -> Floats:
        return self.tally.link(self.fitted)

    @cached_property
    def slope(self) -> Floats:
        return self.tally.link.slope(self.fitted)

    @cached_property
    def gradient(self) -> Floats:
        """Of the sum of the predictions: Σ g′ u."""
        tally, slope = self.tally, self.slope
        moved = tally.entries_times(self.entries, slope) - tally.entries_times(self.actual, slope)
        return tally.inputs_times(slope) + moved
