"""The contrasts whose degrees of freedom a fit finds, and keeps.

They are its coefficients, and the sums that would be its slopes under any other baselines. So a
test does not depend on which baselines were chosen.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, product
from math import comb, prod
from typing import TypeAlias

import numpy as np

from slopes.compute.arrays import Floats
from slopes.data.matrices import AnyDesign
from slopes.formula.design import Design, Span
from slopes.formula.terms import Factor

Rebased: TypeAlias = tuple[int, ...]
"""A sum of slopes, by their places from 1. A negative place is subtracted."""
_MOST_FOR_A_TERM = 120
"""A term with more has none kept. One category of 16 levels has so many."""
_MOST_IN_ALL = 500


def rebased_slopes(design: AnyDesign) -> list[Rebased]:
    if not isinstance(design, Design) or not design.levels:
        return []
    # A change of baseline mixes only those terms that have the same numeric factors.
    families = defaultdict[frozenset[Factor], list[Span]](list)
    for span in design.spans:
        families[frozenset(factor for factor in span.term if factor.power)].append(span)
    found: dict[Rebased, None] = {}
    for family in families.values():
        for span in family if len(found) < _MOST_IN_ALL else ():
            above = [other for other in family if other.levels.keys() >= span.levels.keys()]
            found.update((own, None) for own in _rebased(design, span, above) if len(own) > 1)
    return list(found)


def _rebased(design: Design, span: Span, above: list[Span]) -> Iterator[Rebased]:
    """A term's slope is a difference in each of its categories, at a baseline of any other."""
    own = list(span.levels)
    others = list(dict.fromkeys(s for other in above for s in other.levels if s not in own))
    count = prod(comb(len(design.levels[s]), 2) for s in own)
    if not 1 < count * prod(len(design.levels[s]) for s in others) <= _MOST_FOR_A_TERM:
        return
    places = [
        dict(zip(product(*other.levels.values()), other.columns, strict=True)) for other in above
    ]
    differences = product(*(combinations(design.levels[source], 2) for source in own))
    for pairs, baselines in product(differences, product(*map(design.levels.__getitem__, others))):
        entries = []
        for ends in product((0, 1), repeat=len(own)):
            chosen = [pair[end] for pair, end in zip(pairs, ends, strict=True)]
            levels = dict(zip([*own, *others], [*chosen, *baselines], strict=True))
            for other, columns in zip(above, places, strict=True):
                column = columns.get(tuple(levels[source] for source in other.levels))
                entries += [] if column is None else [(column + 1) * (-1) ** sum(ends)]
        yield tuple(entries)


def with_rebased(directions: Floats, sums: list[Rebased]) -> Floats:
    """The coefficients' directions, and then those of the sums. Each is of length 1, or is zero."""
    if sums:
        signs = np.zeros((len(sums), len(directions)))
        places = np.array([place for own in sums for place in own])
        rows = np.repeat(np.arange(len(sums)), list(map(len, sums)))
        signs[rows, np.abs(places)] = np.sign(places)
        directions = np.vstack([directions, signs @ directions])
    lengths = np.sqrt(np.vecdot(directions, directions))
    return directions / np.maximum(lengths, 1e-300)[..., None]
