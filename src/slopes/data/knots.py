"""Placing the knots of a formula's splines, from the rows."""

from __future__ import annotations

from functools import partial

import numpy as np

from slopes.compute.arrays import Floats
from slopes.data.row_spec import ColumnStats, Prepared
from slopes.formula.design import Knots
from slopes.formula.splines import knots_for
from slopes.formula.terms import Formula
from slopes.rows.source import SAMPLE_ROWS, Source, Store

EXACT_ROWS = 2**20
"""Up to so many rows, quantiles are of them all. Past that, they are of the even sample."""


def knots_of(formula: Formula, store: Store, stats: ColumnStats) -> Knots:
    """They depend on the rows alone, and not on where those are held or how they are cut."""
    if not formula.splines:
        return {}
    sources = list(dict.fromkeys(source for source, _ in formula.splines))
    chosen = store if stats.used <= EXACT_ROWS else store.sample(SAMPLE_ROWS)
    parts = Source[Prepared](chosen, 0, EXACT_ROWS).reduce(partial(_values, sources))
    values = {source: np.concatenate([part[source] for part in parts]) for source in sources}
    return {
        (source, columns): knots_for(source, values[source], stats.ranges[source], columns)
        for source, columns in formula.splines
    }


def _values(sources: list[str], part: Prepared) -> list[dict[str, Floats]]:
    return [{source: part.numbers[source] for source in sources}]
