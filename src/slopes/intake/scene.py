"""A sample of a table's rows, as they were read, for pictures."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from slopes.arrays import Floats
from slopes.columns import Batch, Column, Field, Labels, Place, spelt_out
from slopes.formula.design import Coder, Design, in_order
from slopes.formula.tokens import backticked
from slopes.intake.dataset import Dataset, open_dataset
from slopes.intake.options import Options
from slopes.intake.recipe import Prepared
from slopes.rows.source import Source

SCENE_ROWS = 5000


@dataclass(frozen=True)
class Scene:
    """An even sample of the usable rows, or all of them."""

    batch: Batch
    """Every column that a formula uses, the target's too."""
    weights: Floats | None
    total: int
    """How many rows it was drawn from."""


def scene_of(dataset: Dataset, size: int = SCENE_ROWS) -> Scene:
    """The dataset must have been opened `for_pictures`."""
    sample: Source[Prepared] = Source(dataset.store.sample(size), 0, 2**20)
    parts = sample.reduce(lambda part: [part])
    columns: dict[Field, Column] = {
        field: np.concatenate([part.numbers[backticked(field.name)] for part in parts])
        for field in dataset.recipe.numbers
    }
    for source, field in dataset.recipe.categories.items():
        levels = in_order(dataset.census.levels[source], dataset.recipe.orders.get(source, ()))
        codes = np.concatenate([*map(Coder(levels), (part.labels[source] for part in parts))])
        columns[field] = Labels(codes.astype(np.int32), levels)
    numbers = np.concatenate([spelt_out(part.place.numbers) for part in parts])
    weights = None if parts[0].weights is None else np.concatenate([part.weights for part in parts])
    return Scene(Batch(columns, Place(numbers, parts[0].place.unit)), weights, dataset.census.used)


def read_scene(design: Design, options: Options, data: Any, size: int = SCENE_ROWS) -> Scene:
    """A scene of the rows of `data` that a fit with this design and these options would use."""
    options, formula = replace(options, cluster=None), replace(design.formula, swept=())
    with open_dataset(
        [formula], data, options, one_pass=True, for_pictures=True, least=1
    ) as dataset:
        return scene_of(dataset, size)
