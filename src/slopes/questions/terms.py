"""A formula's terms as they were written: poly(x, 3) is one, and so is a category."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass

from slopes.formula.design import Design, Span
from slopes.formula.terms import Factor


@dataclass(frozen=True)
class WrittenTerm:
    name: str
    parts: frozenset[object]
    """What it is the interaction of. A term lies within another that has all its parts."""
    places: list[int]
    """Those of its coefficients, counting the intercept as 0."""


def formula_terms(design: Design) -> list[WrittenTerm]:
    text = _squeezed(design.formula.text)
    raised = {f.source for span in design.spans for f in span.term if (f.power or 0) > 1}
    polynomials = {source for source in raised if f"poly({_squeezed(source)}," in text}

    def part(factor: Factor) -> object:
        if factor.power and not factor.spline and factor.source in polynomials:
            return "poly", factor.source
        return factor.whole, factor.power

    spans: dict[frozenset[object], list[Span]] = defaultdict(list)
    for span in design.spans:
        spans[frozenset(map(part, span.term))].append(span)
    terms = []
    for parts, own in spans.items():
        factors: dict[object, dict[str, Factor]] = defaultdict(dict)
        for factor in (factor for span in own for factor in span.term):
            factors[part(factor)][factor.whole] = factor
        name = ":".join(_name_of(list(alike.values())) for alike in factors.values())
        terms.append(WrittenTerm(name, parts, [j + 1 for span in own for j in span.columns]))
    return terms


def _name_of(factors: list[Factor]) -> str:
    """Of one factor, or of several powers of one quantity."""
    if len(factors) == 1:
        return factors[0].whole
    if {factor.power for factor in factors} == set(range(1, len(factors) + 1)):
        return f"poly({Factor(factors[0].source).name}, {len(factors)})"
    return f"({' + '.join(factor.name for factor in factors)})"


def _squeezed(text: str) -> str:
    return re.sub(r"[\s`]|\bnp\.", "", text).replace("**", "^").casefold()
