"""Which terms of a long list can be put away, so that the rest can be read."""

from __future__ import annotations

from dataclasses import dataclass

from slopes.formula.design import Design
from slopes.results.fit import FitResult

FEW_LEVELS = 8
"""A category with no more coefficients than this is never folded."""


@dataclass(frozen=True)
class Category:
    """A term that has a coefficient for each of many levels."""

    name: str
    terms: list[str]


def large_categories(model: FitResult) -> list[Category]:
    """In the order of the formula."""
    design, coef = model.design, model.coef
    if not isinstance(design, Design):
        return []
    found = (
        Category(
            ":".join(factor.name for factor in span.term),
            [design.names[j] for j in span.columns if design.names[j] in coef],
        )
        for span in design.spans
        if span.levels
    )
    return [category for category in found if len(category.terms) > FEW_LEVELS]
