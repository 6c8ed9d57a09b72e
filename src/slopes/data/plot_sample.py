"""A sample of a table's rows, as they were read, for pictures."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from slopes.columns import Batch, Column, Field, Labels, Place, spelt_out
from slopes.compute.arrays import Floats
from slopes.data.dataset import Dataset, open_dataset
from slopes.data.row_spec import Prepared
from slopes.formula.coding import Coder, in_order
from slopes.formula.design import Design
from slopes.formula.tokens import backticked
from slopes.options import Options
from slopes.rows.source import Source

PLOT_ROWS = 5000


@dataclass(frozen=True)
class PlotSample:
    """An even sample of the usable rows, or all of them."""

    batch: Batch
    """Every column that a formula uses, the target's too."""
    weights: Floats | None
    total: int
    """How many rows it was drawn from."""


def plot_sample_of(dataset: Dataset, size: int = PLOT_ROWS) -> PlotSample:
    """The dataset must have been opened `for_pictures`."""
    sample: Source[Prepared] = Source(dataset.store.sample(size), 0, 2**20)
    parts = sample.reduce(lambda part: [part])
    columns: dict[Field, Column] = {
        field: np.concatenate([part.numbers[backticked(field.name)] for part in parts])
        for field in dataset.row_spec.numbers
    }
    for source, field in dataset.row_spec.categories.items():
        if field in columns:  # A part of a date is found from the date.
            continue
        levels = in_order(dataset.stats.levels[source], dataset.row_spec.orders.get(source, ()))
        codes = np.concatenate([*map(Coder(levels), (part.labels[source] for part in parts))])
        columns[field] = Labels(codes.astype(np.int32), levels)
    numbers = np.concatenate([spelt_out(part.place.numbers) for part in parts])
    weights = None if parts[0].weights is None else np.concatenate([part.weights for part in parts])
    return PlotSample(
        Batch(columns, Place(numbers, parts[0].place.unit)), weights, dataset.stats.used
    )


def read_plot_sample(
    design: Design, options: Options, data: Any, size: int = PLOT_ROWS
) -> PlotSample:
    """A sample of the rows of `data` that a fit with this design and these options would use."""
    options, formula = options.for_independent_rows, replace(design.formula, swept=())
    with open_dataset(
        [formula], data, options, one_pass=True, for_pictures=True, least=1
    ) as dataset:
        return plot_sample_of(dataset, size)
