"""The ways in which a variable moves, and what each does to the predictions of some rows.

With g for the inverse link, and a row's fitted value at u·b, a slope is g′ du·b and a step is
g(u₁·b) − g(u₀·b). Each is summed over the rows, and so is its gradient by b, for the delta method.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Literal, TypeAlias

import numpy as np

from slopes.compute.arrays import Floats
from slopes.formula.design import Span
from slopes.formula.expression import Node
from slopes.questions.tally import Tally
from slopes.questions.variables import Entry, Scenario, Setting, entry_of

EffectKind: TypeAlias = Literal["slope", "switch", "level", "jump"]


@dataclass(frozen=True)
class Slope:
    """A variable moves by very little."""

    variable: Node
    spans: list[Span]
    rates: dict[str, Node]
    """The derivative of each quantity that moves with it."""
    of_offset: Node = 0.0
    """And that of the offset."""

    kind: EffectKind = "slope"
    size: int = 1
    """How many effects it has."""

    def entries(self, rows: Scenario) -> list[Entry]:
        """The derivative of each of its terms."""
        design = rows.variables.design
        values, entries = design.at(rows.numbers), []
        rates = {source: rows.evaluated(rate) for source, rate in self.rates.items()}
        for span in (span for span in self.spans if span.size):
            sources = rates.keys() & {factor.source for factor in span.term}
            parts = (values.slope(span.term, source) * rates[source] for source in sorted(sources))
            entries.append(entry_of(design, span, rows.codes, sum(parts, np.zeros(1))))
        return entries

    def add_to(self, whole: Tally, effect: int) -> None:
        entries = self.entries(whole.rows)
        tally = whole.where_identified(effect, entries, [])
        if not tally.count:
            return
        entries = entries if tally is whole else self.entries(tally.rows)
        tally.add_entries(effect, entries)
        rate = tally.rows.evaluated(self.of_offset)
        if tally.link.straight:
            tally.totals[effect] = tally.link.straight * tally.count * rate.mean()
            return
        rate = rate + tally.part_of_fit(entries)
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
            part = tally.where_identified(effect, end.entries, start.entries)
            if part is tally:
                end.add_step_from(start, effect)
            elif part.count:
                own = _Point(part, self.spans, self.settings[0])
                _Point(part, self.spans, setting, own).add_step_from(own, effect)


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

    def add_step_from(self, start: _Point, effect: int) -> None:
        tally = self.tally
        tally.add_entries(effect, self.entries)
        tally.add_entries(effect, start.entries, sign=-1)
        if straight := tally.link.straight:
            tally.totals[effect] = straight * tally.count * np.mean(self.shift - start.shift)
        else:
            tally.totals[effect] = (self.prediction - start.prediction).sum()
        if tally.gradients.size:
            tally.gradients[effect] = self.gradient - start.gradient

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
    def shift(self) -> Floats | float:
        """What the setting adds to the offset."""
        return self.tally.rows.change_in_offset(self.setting)

    @cached_property
    def fitted(self) -> Floats:
        return self.others + (self.tally.part_of_fit(self.entries) + self.shift)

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
