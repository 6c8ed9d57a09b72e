"""The contrasts whose degrees of freedom a fit finds, and keeps.

They are its coefficients, and the sums that would be its slopes under any other baselines. So a
test does not depend on which baselines were chosen.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, product
from math import comb, prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from slopes.compute.arrays import Floats
from slopes.data.matrices import AnyDesign
from slopes.formula.design import Design, Span
from slopes.formula.terms import Factor

_MOST_FOR_A_TERM = 120
"""One category of 16 levels has so many. A larger one has each level against their average."""
_MOST_IN_ALL = 500


class Rebased(NamedTuple):
    """A sum of slopes, by their places from 1. A negative place is subtracted."""

    places: tuple[int, ...]
    levels: tuple[int, int] | None = None
    """Less the average of a category: of the places in this range, and a baseline of 0."""


MEAN = Rebased(())
"""The empty sum stands for the fit at the mean of the rows, which needs no baseline."""


def rebased_slopes(design: AnyDesign) -> list[Rebased]:
    if not isinstance(design, Design) or not design.levels:
        return []
    # A change of baseline mixes only those terms that have the same numeric factors.
    families = defaultdict[frozenset[Factor], list[Span]](list)
    for span in design.spans:
        families[frozenset(factor for factor in span.term if factor.power)].append(span)
    found = [MEAN] if design.intercept else []
    for family in families.values():
        for span in family:
            if len(span.levels) == 1 and comb(span.size + 1, 2) > _MOST_FOR_A_TERM:
                found += [] if design.has_every_level(span) else _against_average(span)
            elif len(found) < _MOST_IN_ALL:
                above = [other for other in family if other.levels.keys() >= span.levels.keys()]
                found += [Rebased(own) for own in _rebased(design, span, above) if len(own) > 1]
    return list(dict.fromkeys(found))


def _against_average(span: Span) -> list[Rebased]:
    """The baseline, and then each other level."""
    levels = span.start + 1, span.start + 1 + span.size
    return [Rebased((), levels), *(Rebased((place,), levels) for place in range(*levels))]


def _rebased(design: Design, span: Span, above: list[Span]) -> Iterator[tuple[int, ...]]:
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
        directions = np.vstack([directions, _directions_of(sums, directions)])
    lengths = np.sqrt(np.vecdot(directions, directions))
    return directions / np.maximum(lengths, 1e-300)[..., None]


def _directions_of(sums: list[Rebased], of_coefficients: Floats) -> Floats:
    found, averages = np.zeros((len(sums), of_coefficients.shape[1])), {}
    for row, own in zip(found, sums, strict=True):
        for place in own.places:
            row += of_coefficients[place] if place > 0 else -of_coefficients[-place]
        if own.levels:
            if own.levels not in averages:
                levels = of_coefficients[slice(*own.levels)]
                averages[own.levels] = levels.sum(axis=0) / (len(levels) + 1)
            row -= averages[own.levels]
        elif own == MEAN:
            row[0] = 1
    return found


def free_of_baselines(count: int, sums: list[Rebased]) -> NDArray[np.bool_]:
    """Which of `count` coefficients, and then of the sums, every choice of baselines would keep."""
    free = np.ones(count + len(sums), dtype=np.bool_)
    free[0] = MEAN not in sums
    for levels in {own.levels for own in sums if own.levels}:
        free[slice(*levels)] = False
    return free
