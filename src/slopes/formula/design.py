"""A formula once its rows have been seen: which columns it makes, and how to make them."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from itertools import product
from math import comb, frexp, ldexp, prod
from typing import Self

import numpy as np
from numpy.typing import NDArray

from slopes.columns import Field
from slopes.compute.arrays import Floats, Indices
from slopes.errors import InputError, quoted
from slopes.formula.coding import Coder, in_order
from slopes.formula.effects import FixedEffects
from slopes.formula.expression import Call, columns_in, is_condition, label, tree
from slopes.formula.levels import declared_orders
from slopes.formula.quantities import Columns, among, fields_in, quantities, smooth_columns
from slopes.formula.splines import Spline
from slopes.formula.terms import Factor, Formula, Term
from slopes.formula.tokens import backticked
from slopes.formula.values import TermValues
from slopes.rows.matrix import Dense, Matrix, Mixed

MAX_COLUMNS = 200_000
OF_EFFECTS = "|"
"""Among the quantities of some rows, the key of what the fixed effects add."""

Knots = dict[tuple[str, int], tuple[float, ...]]
"""Those of each spline, with its two ends, by its quantity and its number of columns."""
Conversion = dict[int, dict[int, Fraction]]
"""Each reported coefficient that differs from the fitted one, as a sum of multiples of those.
The intercept is number 0."""


@dataclass(frozen=True)
class Span:
    """The columns of one term: one for each combination of its categories' levels."""

    term: Term
    start: int
    levels: dict[str, tuple[str, ...]]
    """Those of each category, without the first where that is the baseline."""

    @property
    def size(self) -> int:
        return prod(map(len, self.levels.values()))

    @property
    def columns(self) -> range:
        return range(self.start, self.start + self.size)


@dataclass(frozen=True)
class Design:
    formula: Formula
    levels: dict[str, tuple[str, ...]]
    ranges: dict[str, tuple[float, float]]
    """The least and greatest value seen of each quantity, the target too."""
    centres: dict[str, tuple[float, float]]
    """These quantities' powers are those of (x − centre)/scale, which are far less alike."""
    orders: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The declared order of each category that has one, with any levels not yet seen."""
    knots: Knots = field(default_factory=dict)
    effects: FixedEffects | None = None
    """Once they have been fitted, they are a part of the offset."""

    @classmethod
    def of(
        cls,
        formula: Formula,
        levels: Mapping[str, Collection[str]],
        ranges: Mapping[str, tuple[float, float]],
        raw_powers: bool = False,
        orders: Mapping[str, tuple[str, ...]] | None = None,
        knots: Knots | None = None,
    ) -> Self:
        centres = {}
        origins = {backticked(field.name) for field in formula.numbers if field.origin}
        for source, powers in _lone_powers(formula).items():
            if not formula.holds_constant or sorted(powers) != list(range(1, len(powers) + 1)):
                continue  # Shifting would bring in lower powers that the formula does not have.
            if len(powers) > 1 and not raw_powers:
                centres[source] = _centre(*ranges[source])
            elif len(powers) == 1 and source in origins:
                centres[source] = 0.0, 1.0
        own = declared_orders(formula, orders or {})
        ordered = {s: in_order(levels[s], own.get(s, ())) for s in formula.categories}
        seen = {source: ranges[source] for source in (formula.target, *formula.quantities)}
        return cls(formula, ordered, seen, centres, own, knots or {}).checked()

    def levels_with(self, more: Mapping[str, Collection[str]]) -> dict[str, tuple[str, ...]]:
        """Each category's levels once it has these too, in the order that one fit would give."""
        return {
            source: in_order({*own, *more[source]}, self.orders.get(source, ()))
            for source, own in self.levels.items()
        }

    def checked(self) -> Self:
        if self.width > MAX_COLUMNS:
            widest = max(self.spans, key=lambda span: span.size)
            term = quoted(":".join(label(factor.source) for factor in widest.term))
            raise InputError(
                f"The formula makes {self.width:,} columns, and the limit is {MAX_COLUMNS:,}. "
                f"{term} alone makes {widest.size:,}."
            )
        return self

    @property
    def intercept(self) -> bool:
        return self.formula.intercept

    @property
    def target(self) -> str:
        return label(self.formula.target)

    @cached_property
    def spans(self) -> list[Span]:
        """A category loses its baseline if the term without it is in the formula too."""
        present = set(map(frozenset, self.formula.terms))
        present.update(frozenset(Factor(s, None) for s in own) for own in self.formula.effects)
        if self.formula.holds_constant:
            present.add(frozenset())
        spans, start = [], 0
        for term in self.formula.terms:
            rests = {f.source: frozenset(term) - {f} for f in term if not f.power}
            levels = {source: self.levels[source] for source in rests}
            for source, rest in rests.items():
                if rest in present and not self._needs_every_level(source, rest):
                    levels[source] = levels[source][1:]
            present.update(rests.values())  # With all its levels, a term sums to the rest of it.
            spans.append(Span(term, start, levels))
            start += spans[-1].size
        return spans

    def has_every_level(self, span: Span) -> bool:
        """Whether the term's columns add up to the product of its quantities, or to 1."""
        return all(own == self.levels[source] for source, own in span.levels.items())

    def _needs_every_level(self, source: str, rest: frozenset[Factor]) -> bool:
        """Beside an unpenalised intercept, either of two levels is as good a baseline."""
        harmless = 2 if self.intercept and not rest else 1
        return self.formula.every_level and len(self.levels[source]) > harmless

    @cached_property
    def with_baselines(self) -> Design:
        """The design in whose terms the coefficients are reported."""
        return replace(self, formula=replace(self.formula, every_level=False))

    @cached_property
    def width(self) -> int:
        return sum(span.size for span in self.spans)

    @cached_property
    def dense(self) -> Indices:
        """The columns of the terms that have no category."""
        return np.array([span.start for span in self.spans if not span.levels], dtype=np.intp)

    def made_from(self, column: int) -> frozenset[str]:
        """The table's columns that one of the design's is computed from."""
        span = self.spans[bisect(self.spans, column, key=lambda span: span.start) - 1]
        return frozenset(name for f in span.term for name in columns_in(tree(f.source)))

    def columns(self) -> Iterator[tuple[Term, dict[str, str]]]:
        """Each column's term, and the level it stands for in each of the term's categories."""
        for span in self.spans:
            for chosen in product(*span.levels.values()):
                yield span.term, dict(zip(span.levels, chosen, strict=True))

    @cached_property
    def names(self) -> tuple[str, ...]:
        def name(factor: Factor, levels: dict[str, str]) -> str:
            return factor.name if factor.power else f"{factor.name}[{levels[factor.source]}]"

        return distinct(
            [":".join(name(f, levels) for f in term) for term, levels in self.columns()]
        )

    @cached_property
    def origins(self) -> dict[str, int]:
        """What was subtracted on reading from each column of huge integers."""
        return {backticked(f.name): f.origin for f in self.formula.numbers if f.origin}

    @cached_property
    def quantities(self) -> list[str]:
        return self.formula.quantities

    @cached_property
    def inputs(self) -> list[Field]:
        """The columns that the quantities are computed from. Those of text are in conditions."""
        field_of = among(self.formula.fields)
        used = {field for source in self.quantities for field in fields_in(tree(source), field_of)}
        return [field for field in self.formula.fields if field in used]

    @cached_property
    def smooth_inputs(self) -> list[Field]:
        """The inputs that are used as numbers, outside any condition or part of a date."""
        names = {name for source in self.quantities for name in smooth_columns(source)}
        return [field for field in self.formula.numbers if field.name in names]

    @cached_property
    def conditions(self) -> list[str]:
        """The quantities that are conditions, and so are 1 or 0."""
        return [source for source in self.quantities if _is_condition(source)]

    @cached_property
    def splines(self) -> dict[tuple[str, int], Spline]:
        return {key: Spline(knots) for key, knots in self.knots.items()}

    @cached_property
    def coders(self) -> dict[str, Coder]:
        return {source: Coder(levels) for source, levels in self.levels.items()}

    @cached_property
    def conversion(self) -> Conversion:
        """From the powers of (x − centre)/scale to those of x, by the binomial theorem."""
        conversion: Conversion = {0: {0: Fraction(1)}} if self.centres else {}
        for source, (centre, scale) in self.centres.items():
            shift = Fraction(centre) + self.origins.get(source, 0)
            at = {0: 0} | {
                span.term[0].power: span.start + 1
                for span in self.spans
                if len(span.term) == 1 and span.term[0].source == source and span.term[0].power
            }
            for k, j in product(range(1, len(at)), range(len(at))):
                if j <= k:
                    multiple = comb(k, j) * (-shift) ** (k - j) / Fraction(scale) ** k
                    conversion.setdefault(at[j], {})[at[k]] = multiple
        return conversion

    def response(self, numbers: Mapping[str, Floats]) -> Floats:
        return self._from_zero(self.formula.target, numbers)

    def offset(self, numbers: Mapping[str, Floats]) -> Floats | None:
        source, effects = self.formula.offset, numbers.get(OF_EFFECTS)
        own = None if source is None else self._from_zero(source, numbers)
        return own if effects is None else effects if own is None else own + effects

    def numbers(self, columns: Columns) -> dict[str, Floats]:
        """Each quantity's values in some new rows, and what any fixed effects add to those."""
        numbers = quantities(self.quantities, self.inputs, columns)
        if self.effects:
            numbers[OF_EFFECTS] = self.effects.total(self.effects.places(columns))
        return numbers

    def _from_zero(self, source: str, numbers: Mapping[str, Floats]) -> Floats:
        origin = self.origins.get(source)
        return numbers[source] + origin if origin else numbers[source]

    def at(self, numbers: Mapping[str, Floats]) -> TermValues:
        """The terms' values in some rows, from those of each quantity."""
        return TermValues(numbers, self.origins, self.centres, self.splines)

    def cells(self, span: Span, codes: Mapping[str, Indices]) -> tuple[Indices, NDArray[np.bool_]]:
        """Each row's column in a term, and whether it has one: at a baseline it has none."""
        column, present = np.zeros(1, np.intp), np.ones(1, np.bool_)
        for source, levels in span.levels.items():
            code = codes[source] - (len(self.levels[source]) - len(levels))
            column, present = column * len(levels) + code, present & (code >= 0)
        return span.start + column * present, present

    def encode(
        self, numbers: Mapping[str, Floats], codes: Mapping[str, Indices], rows: int
    ) -> Matrix:
        """The inputs of some rows, from each quantity's values and each category's codes."""
        dense, terms = np.empty((len(self.dense), rows)), self.at(numbers)
        indexed = [span for span in self.spans if span.levels and span.size]
        for column, span in zip(dense, (s for s in self.spans if not s.levels), strict=True):
            column[:] = terms.of(span.term)
        offset = self.offset(numbers)
        if not indexed:
            return Dense(dense.T, offset)

        from scipy.sparse import csr_array

        # Each row has one entry for each term with a category. At the baseline it is zero.
        columns: NDArray[np.int32] = np.empty((rows, len(indexed)), dtype=np.int32)
        values = np.empty((rows, len(indexed)))
        for k, span in enumerate(indexed):
            columns[:, k], present = self.cells(span, codes)
            values[:, k] = present * terms.of(span.term)
        starts = np.arange(0, values.size + 1, len(indexed), dtype=np.int32)
        sparse = csr_array((values.ravel(), columns.ravel(), starts), shape=(rows, self.width))
        return Mixed(sparse, Dense(dense.T, offset), self.dense)


def distinct(names: list[str]) -> tuple[str, ...]:
    """The names, with a mark on each that would repeat an earlier one or the intercept's."""
    seen = {"Intercept": None}
    for name in names:
        while name in seen:
            name += "'"
        seen[name] = None
    return tuple(seen)[1:]


def _is_condition(source: str) -> bool:
    node = tree(source)
    return isinstance(node, Call) and node.function == "I" and is_condition(node.arguments[0])


def _lone_powers(formula: Formula) -> dict[str, list[int]]:
    """The powers at which each quantity that has no spline is a term by itself."""
    powers: dict[str, list[int]] = {}
    splined = {source for source, _ in formula.splines}
    for first, *others in formula.terms:
        if first.power and not others and first.source not in splined:
            powers.setdefault(first.source, []).append(first.power)
    return powers


def _centre(low: float, high: float) -> tuple[float, float]:
    """A round middle and a power of two, so that shifting and scaling round as little as can be."""
    scale = ldexp(1, frexp(high / 2 - low / 2)[1]) if high > low else 1.0
    return (round((low / 2 + high / 2) / scale * 16) * scale / 16 if high > low else low), scale
