"""Which coefficients are measured from a baseline, and restating others so that they are.

A penalty pulls each coefficient towards zero. If one level had no column, every other would be
pulled towards that level, and so the fit would depend on the levels' names. A penalised design
therefore gives every level a column, and its coefficients are restated for reading.
"""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

from slopes.compute.arrays import Floats
from slopes.formula.design import Design, Span
from slopes.formula.terms import Factor


def against_baselines(design: Design, estimates: Floats) -> Floats:
    """The same fit, with a zero in each of `baseline_columns`. The intercept comes first."""
    plain, restated = design.with_baselines, estimates.copy()
    tables = {span.term: np.zeros(_shape(design, span)) for span in design.spans}
    for span in design.spans:
        own = _cells(design, span, tables[span.term])
        own[...] = estimates[1:][span.columns].reshape(own.shape)

    # What is taken out of a term goes into one that is dealt with after it.
    for span in sorted(plain.spans, key=lambda span: (len(span.term), span.start), reverse=True):
        table = tables[span.term]
        for source in _measured_from_baseline(plain, span):
            axis = sorted(span.levels).index(source)
            baseline = table.take(0, axis)
            table -= np.expand_dims(baseline, axis)
            holder = _holder(plain, span, source)
            if holder is None:
                restated[0] += baseline
            else:
                further = [k for k, s in enumerate(sorted(holder.levels)) if s not in span.levels]
                tables[holder.term] += np.expand_dims(baseline, further)

    for span in design.spans:
        restated[1:][span.columns] = _cells(design, span, tables[span.term]).ravel()
    return restated


def baseline_columns(design: Design) -> list[int]:
    """The columns that a design would lack if it had baselines."""
    if not design.formula.every_level:
        return []
    kept = {(term, *levels.values()) for term, levels in design.with_baselines.columns()}
    columns = enumerate(design.columns())
    return [j for j, (term, levels) in columns if (term, *levels.values()) not in kept]


def tied_to_baselines(design: Design, sources: Collection[str]) -> list[int]:
    """The estimates that mean something else if these categories get other baselines."""
    plain = design.with_baselines
    pending = [
        (span, source)
        for span in plain.spans
        for source in _measured_from_baseline(plain, span)
        if source in sources
    ]
    terms, tied = {span.term for span, _ in pending}, set()
    while pending:
        holder = _holder(plain, *pending.pop())
        if holder is None:
            tied.add(0)
        else:
            terms.add(holder.term)
            pending += [(holder, source) for source in _measured_from_baseline(plain, holder)]
    for span in design.spans:
        if span.term in terms:
            tied.update(j + 1 for j in span.columns)
    return sorted(tied)


def _measured_from_baseline(design: Design, span: Span) -> list[str]:
    return [source for source, own in span.levels.items() if own != design.levels[source]]


def _holder(design: Design, span: Span, source: str) -> Span | None:
    """The term that holds the value at this category's baseline. None is the intercept."""
    rest = frozenset(span.term) - {Factor(source, None)}
    in_effects = any(rest == {Factor(s, None) for s in own} for own in design.formula.effects)
    if in_effects or (not rest and design.formula.holds_constant):
        return None
    for other in design.spans:
        if frozenset(other.term) == rest:
            return other
    return next(
        other
        for other in design.spans
        if any(frozenset(other.term) - {Factor(s, None)} == rest for s in other.levels)
    )


def _shape(design: Design, span: Span) -> list[int]:
    """Of a table with a cell for each combination of levels. Its axes are in sorted order."""
    return [len(design.levels[source]) for source in sorted(span.levels)]


def _cells(design: Design, span: Span, table: Floats) -> Floats:
    """A view of the table's cells that have columns, in the order of those columns."""
    table = table.transpose([sorted(span.levels).index(source) for source in span.levels])
    firsts = (len(design.levels[source]) - len(own) for source, own in span.levels.items())
    index: Any = (*(slice(first, None) for first in firsts), ...)  # The dots keep one cell a view.
    return table[index]
