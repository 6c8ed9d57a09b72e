"""The number that a term has in each row, before its categories place it in a column."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from operator import mul

import numpy as np

from slopes.compute.arrays import Floats
from slopes.formula.splines import Spline
from slopes.formula.terms import Factor, Term


@dataclass(frozen=True)
class TermValues:
    """Of some rows. A value that is the same in all of them may be given only once."""

    numbers: Mapping[str, Floats]
    origins: Mapping[str, int]
    centres: Mapping[str, tuple[float, float]]
    splines: Mapping[tuple[str, int], Spline]
    _columns: dict[tuple[str, int], list[Floats]] = field(default_factory=dict)
    _slopes: dict[tuple[str, int], list[Floats]] = field(default_factory=dict)

    def of(self, term: Term) -> Floats:
        """The product of the term's quantities."""
        return _product([self._value(factor, term) for factor in term if factor.power])

    def slope(self, term: Term, source: str) -> Floats:
        """The derivative of that by one quantity."""
        numeric, total = [factor for factor in term if factor.power], np.zeros(1)
        for factor in (factor for factor in numeric if factor.source == source):
            others = [self._value(other, term) for other in numeric if other != factor]
            total = total + _product([self._slope(factor, term), *others])
        return total

    def _value(self, factor: Factor, term: Term) -> Floats:
        if not factor.spline:
            return _product([self._base(factor, term)[0]] * (factor.power or 0))
        key = factor.source, factor.spline
        if key not in self._columns:
            self._columns[key] = self.splines[key](self.numbers[factor.source])
        return self._columns[key][factor.column - 1]

    def _slope(self, factor: Factor, term: Term) -> Floats:
        if not factor.spline:
            (x, scale), power = self._base(factor, term), factor.power or 0
            return power / scale * _product([x] * (power - 1))
        key = factor.source, factor.spline
        if key not in self._slopes:
            self._slopes[key] = self.splines[key].slopes(self.numbers[factor.source])
        return self._slopes[key][factor.column - 1]

    def _base(self, factor: Factor, term: Term) -> tuple[Floats, float]:
        """What is raised to the power, and its scale. Only a power by itself is centred."""
        x = self.numbers[factor.source]
        if len(term) == 1 and factor.source in self.centres:
            centre, scale = self.centres[factor.source]
            return (x - centre) / scale, scale
        return (x + self.origins[factor.source] if factor.source in self.origins else x), 1.0


def _product(values: list[Floats]) -> Floats:
    return reduce(mul, values) if values else np.ones(1)
