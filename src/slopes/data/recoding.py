"""Carrying moments over to a design that has more categories, without the rows behind them."""

from __future__ import annotations

from math import comb

import numpy as np

from slopes.compute.arrays import Floats
from slopes.formula.design import Design
from slopes.formula.terms import Factor, Term
from slopes.moments.moments import Moments


def recoded(moments: Moments, old: Design, new: Design) -> Moments:
    """The earlier rows' moments in the new columns, each of which is a sum of the old ones."""
    columns = _OldColumns(old)
    change = [columns.find(term, levels) for term, levels in new.columns()]
    stacked = np.array([*change, columns.unit(old.width)])
    linear, constant = stacked[:, :-1], stacked[:, -1]
    origin, cross = linear @ moments.origin + constant, linear @ moments.cross @ linear.T
    return Moments(moments.count, moments.weight, origin, linear @ moments.offset, cross)


class _OldColumns:
    """Writes a column as multiples of a design's columns, then its target, then a constant."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self.spans = {frozenset(span.term): span for span in design.spans}
        self.places = {_key(*column): j for j, column in enumerate(design.columns())}

    def unit(self, place: int) -> Floats:
        return np.eye(1, self.design.width + 2, place)[0]

    def find(self, term: Term, levels: dict[str, str]) -> Floats:
        known = self.design.levels
        if not term:
            return self.unit(self.design.width + 1)
        if any(level not in known[source] for source, level in levels.items()):
            return 0 * self.unit(0)
        if _key(term, levels) in self.places:
            return self.unit(self.places[_key(term, levels)])
        if frozenset(term) not in self.spans:  # Some larger term sums to this one over a category.
            source = next(s for s in known if frozenset((*term, Factor(s, None))) in self.spans)
            return self._summed((*term, Factor(source, None)), levels, source, known[source])

        # A baseline has no column: it is the term without its category, less the other levels.
        kept = self.spans[frozenset(term)].levels
        source = next(s for s, level in levels.items() if level not in kept[s])
        rest = tuple(factor for factor in term if factor != Factor(source, None))
        whole = self._uncentred(rest, {s: level for s, level in levels.items() if s != source})
        return whole - self._summed(term, levels, source, kept[source])

    def _summed(
        self, term: Term, levels: dict[str, str], source: str, among: tuple[str, ...]
    ) -> Floats:
        return sum((self.find(term, levels | {source: level}) for level in among), 0 * self.unit(0))

    def _uncentred(self, term: Term, levels: dict[str, str]) -> Floats:
        """An interaction holds a raw power, where the same power by itself may be centred."""
        if len(term) != 1 or not (k := term[0].power) or term[0].source not in self.design.centres:
            return self.find(term, levels)
        source = term[0].source
        centre, scale = self.design.centres[source]
        centre += self.design.origins.get(source, 0)
        powers = [self.find((Factor(source, j),) if j else (), {}) for j in range(k + 1)]
        return np.array([comb(k, j) * centre ** (k - j) * scale**j for j in range(k + 1)]) @ powers


def _key(
    term: Term, levels: dict[str, str]
) -> tuple[frozenset[Factor], frozenset[tuple[str, str]]]:
    return frozenset(term), frozenset(levels.items())
