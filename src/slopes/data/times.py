"""Which inputs may be time, where none is named: dates, and columns that are evenly spaced."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from slopes.columns import Field
from slopes.compute.arrays import Floats
from slopes.data.row_spec import Prepared
from slopes.formula.tokens import backticked
from slopes.rows.keys import FEWEST_TIMES, TimeColumn, evenly_spaced, rows_to_show_spacing
from slopes.rows.source import Source, Store

MOST_TRIED = 4
"""So many of a formula's inputs are tried as time. Each costs two passes."""


def possible_times(inputs: Sequence[Field], store: Store, count: int) -> tuple[TimeColumn, ...]:
    """Dates come first. The `store` has `count` rows, and keeps the inputs as they were read."""
    if count < FEWEST_TIMES:
        return ()
    times = [TimeColumn(field.name) for field in inputs if field.kind == "date"]
    if numbers := [field.name for field in inputs if field.kind == "number"]:
        sources = list(map(backticked, numbers))

        def values(part: Prepared) -> list[Floats]:
            return [np.array([part.numbers[source] for source in sources])]

        few: Source[Prepared] = Source(store.sample(rows_to_show_spacing(count)), 0, count)
        even = evenly_spaced(np.hstack(few.reduce(values)), count)
        times += [TimeColumn(numbers[j], guessed=True) for j in np.flatnonzero(even)]
    return tuple(times[:MOST_TRIED])
