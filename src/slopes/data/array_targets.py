"""A family's target that is given as an array: numbers in its range, or two labels."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from slopes.compute.arrays import is_dask, is_foreign, library, widened
from slopes.data.matrices import ArrayDesign, as_target, rows_from
from slopes.data.targets import Event, event_among, numeric_event, takes_labels
from slopes.errors import InputError
from slopes.losses.protocol import Family
from slopes.rows.block import Block, Rows


def read_target(
    y: Any, family: Family | None, event: Event | None = None
) -> tuple[Any, Event | None]:
    """As `as_target`, but labels of text become 0 and 1. A model knows its `event` already."""
    if not takes_labels(family) or is_foreign(y) or is_dask(y):
        return as_target(y), event
    labels = np.asarray(y)
    if labels.dtype.kind not in "OUST" or not any(isinstance(own, str) for own in labels.flat):
        return as_target(y), event
    for row in (k for k, own in enumerate(labels.flat) if not (isinstance(own, str) and own)):
        raise InputError(f"y has no label at row {row}. Drop or fill such rows.")
    if event is None:
        is_category = library(y) == "pandas" and hasattr(y, "cat")
        declared = [str(level) for level in y.cat.categories] if is_category else []
        event = event_among(set(labels.ravel().tolist()), "y", declared)
    return as_target(labels == event), event


def with_events(
    rows: Rows, family: Family | None, event: Event | None
) -> tuple[Rows, Event | None]:
    """The rows with their target in the family's range, and with two numbers made 0 and 1."""
    if family is None or event is not None or (event := numeric_event(family, rows, "y")) is None:
        return rows, event
    return rows.map(partial(_is_event, event)), event


def _is_event(event: float, block: Block) -> Block:
    return replace(block, y=widened(block.y == event))


def rows_for_model(
    design: ArrayDesign, family: Family | None, X: Any, y: Any, weights: Any
) -> Rows:
    """Further rows, whose target is read as the model's own was. `X` has been aligned."""
    y, event = read_target(y, family, design.event)
    rows = rows_from(X, y, weights, design.origins)
    if event != design.event:
        raise InputError("This model was fitted to a y of numbers, and this one holds labels.")
    if family and event is None:
        numeric_event(family, rows, "y", labels=False)
    return rows.map(partial(_is_event, event)) if isinstance(event, float) else rows
