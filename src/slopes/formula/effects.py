"""Fixed effects: each row's level of one, and the values that a fit gave the levels."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isnan

import numpy as np

from slopes.columns import Labels
from slopes.compute.arrays import Floats, Indices
from slopes.compute.deferred import Deferred
from slopes.formula.coding import Coder, in_order
from slopes.formula.date_parts import DATE_PARTS
from slopes.formula.expression import is_date_part, label, tree
from slopes.formula.quantities import Columns, labels_of


def effect_name(effect: Sequence[str]) -> str:
    return ":".join(map(label, effect))


def effect_source(effect: Sequence[str]) -> str:
    """As it is written in a formula."""
    return ":".join(effect)


def effect_labels(effect: Sequence[str], columns: Columns) -> Labels:
    """A combination is spelt "Acme:2020". A colon within a level gets a backslash."""
    first, *others = (labels_of(source, columns) for source in effect)
    spelt = _escaped(first.levels) if others else first.levels
    codes = first.codes
    for other in others:
        size, missing = len(other.levels), (codes < 0) | (other.codes < 0)
        cells = np.where(missing, -1, codes.astype(np.int64) * size + other.codes)
        cells, places = np.unique(cells, return_inverse=True)
        codes, own = (places - missing.any()).astype(np.int32), _escaped(other.levels)
        pairs = zip(*(part.tolist() for part in np.divmod(cells[cells >= 0], size)), strict=True)
        spelt = tuple([f"{spelt[i]}:{own[j]}" for i, j in pairs])
    return Labels(codes, spelt)


def _escaped(levels: Sequence[str]) -> tuple[str, ...]:
    return tuple(level.replace("\\", "\\\\").replace(":", "\\:") for level in levels)


@dataclass(frozen=True)
class Unseen:
    """Changes to a fit that no training row could see, one in each column.

    The fit says nothing of a row whose prediction they move by more than 1.
    """

    slopes: Floats
    levels: Floats


@dataclass(frozen=True, eq=False)
class FixedEffects:
    effects: tuple[tuple[str, ...], ...]
    levels: tuple[Collection[str], ...]
    values: Floats
    """What each of all those levels adds to the line. It is NaN for one whose rows were dropped."""
    constant: float
    """The line's intercept, which is reported as a part of the first effect."""
    unseen: Deferred[Unseen | None]

    @cached_property
    def _coders(self) -> list[Coder]:
        return list(map(Coder, self.levels))

    @cached_property
    def _starts(self) -> list[int]:
        return np.cumsum([0, *map(len, self.levels)]).tolist()

    def places(self, columns: Columns) -> list[tuple[Labels, Indices]]:
        """For each effect, the rows' labels, and their places in `values`: -1 if they have none."""
        found = []
        for effect, coder, start in zip(self.effects, self._coders, self._starts, strict=False):
            codes = coder(labels := effect_labels(effect, columns))
            found.append((labels, np.where(codes < 0, -1, codes + start)))
        return found

    def total(self, places: Sequence[tuple[Labels, Indices]]) -> Floats:
        """What the effects add to each row. It is NaN where one has no value."""
        return np.sum(
            [np.where(own < 0, np.nan, self.values.take(own)) for _, own in places], axis=0
        )

    def by_level(self) -> dict[str, dict[str, float]]:
        """The first level of each later effect is 0, as a baseline is."""
        found, parts = [], np.split(self.values, self._starts[1:-1])
        for (source, *_), levels, values in zip(self.effects, self.levels, parts, strict=True):
            order = DATE_PARTS[node.function].levels if is_date_part(node := tree(source)) else ()
            own = {k: v for k, v in zip(levels, values.tolist(), strict=True) if not isnan(v)}
            found.append({level: own[level] for level in in_order(own, order)})
        firsts = [next(iter(own.values())) for own in found[1:]]
        shifts = [self.constant + sum(firsts), *(-first for first in firsts)]
        return {
            effect_name(effect): {level: value + shift for level, value in own.items()}
            for effect, own, shift in zip(self.effects, found, shifts, strict=True)
        }

    @property
    def counts(self) -> dict[str, int]:
        """Of the levels of each effect that were fitted."""
        parts = np.split(~np.isnan(self.values), self._starts[1:-1])
        return {effect_name(e): int(own.sum()) for e, own in zip(self.effects, parts, strict=True)}
