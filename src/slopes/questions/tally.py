"""The sums over rows from which average effects, and their errors, are found."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from slopes.compute.arrays import Floats, Indices
from slopes.formula.expression import Node
from slopes.questions.contrasts import CANCELLED, Contrasts, without_estimate
from slopes.questions.link import InverseLink
from slopes.questions.variables import Entry, Scenario
from slopes.results.fit import FitResult
from slopes.rows.line import Line
from slopes.rows.matrix import Matrix


@dataclass(frozen=True)
class EffectSums:
    """Sums over some rows, with a row here for each effect. They add up."""

    count: int
    left_out: Floats
    """How many of the rows are not in the sums, because the fit cannot say what the effect is."""
    changes: Contrasts
    """Of the change in u. Under a straight link, the rest follows from these."""
    totals: Floats
    """Of the change in the prediction. Under a straight link, only of the offset's part in it."""
    gradients: Floats
    """With no columns where they are not gathered."""
    not_binary: frozenset[Node] = frozenset()
    """The variables that were seen not to be all 0 or 1."""

    def __add__(self, other: EffectSums) -> EffectSums:
        return EffectSums(
            self.count + other.count,
            self.left_out + other.left_out,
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
    model: FitResult
    link: InverseLink
    left_out: Floats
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
        return EffectSums(self.count, self.left_out, changes, self.totals, self.gradients, seen)

    def where_identified(self, effect: int, end: list[Entry], start: list[Entry]) -> Tally:
        """The rows in which the fit can say what it does to go from one to the other.

        That is this tally, or one of fewer rows that adds to the same sums.
        """
        space, lacking = self.model.predictor.row_space, self._lacking
        if space is None or not any(lacking[columns].any() for _, columns, _ in end + start):
            return self
        touched = np.zeros(self.count, dtype=np.bool_)
        along, size = np.zeros((2, self.count, space.normals.shape[1]))
        for sign, entries in (1, end), (-1, start):
            for _, columns, values in entries:
                touched |= lacking[columns] & (values != 0)
                part = space.normals[columns] * values[:, None]
                along, size = along + sign * part, size + abs(part)
        kept = np.flatnonzero(~(touched & (abs(along) > CANCELLED * size).any(axis=1)))
        if len(kept) == self.count:
            return self
        self.left_out[effect] += self.count - len(kept)
        cells = {name: column[kept] for name, column in self.rows.columns.items()}
        return replace(self, rows=Scenario.of(self.rows.variables, cells), count=len(kept))

    @cached_property
    def _lacking(self) -> NDArray[np.bool_]:
        return without_estimate(self.model)[1:]

    @property
    def line(self) -> Line:
        return self.model.predictor.line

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
