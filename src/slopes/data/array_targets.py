"""A family's target that is given as an array: numbers in its range, or two labels."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from slopes.columns import Place
from slopes.compute.arrays import is_dask, is_foreign, library, on_host, widened
from slopes.data.matrices import ArrayDesign, as_target, rows_from
from slopes.data.targets import TwoLabels, check_labels, event_among, numeric_event, takes_labels
from slopes.errors import InputError
from slopes.losses.protocol import Family
from slopes.rows.block import Block, Rows


def read_target(
    y: Any, family: Family | None, known: TwoLabels | None = None
) -> tuple[Any, TwoLabels | None]:
    """As `as_target`, but labels of text become 0 and 1. A model's are `known` already."""
    if not takes_labels(family) or is_foreign(y) or is_dask(y):
        return as_target(y), None
    labels = np.asarray(y)
    if labels.dtype.kind not in "OUST" or not any(isinstance(own, str) for own in labels.flat):
        return as_target(y), None
    for row in (k for k, own in enumerate(labels.flat) if not (isinstance(own, str) and own)):
        raise InputError(f"y has no label at row {row}. Drop or fill such rows.")
    if known is None:
        is_category = library(y) == "pandas" and hasattr(y, "cat")
        declared = [str(level) for level in y.cat.categories] if is_category else []
        known = event_among(set(labels.ravel().tolist()), "y", declared)
    check_labels(known, labels.ravel().astype(object), Place(range(labels.size)), "y")
    return as_target(labels == known[0]), known


def with_events(rows: Rows, family: Family | None) -> tuple[Rows, TwoLabels | None]:
    """The rows with their target in the family's range, and with two numbers made 0 and 1."""
    labels = numeric_event(family, rows, "y") if family else None
    return rows.map(partial(_is_event, labels)) if labels else rows, labels


def _is_event(labels: TwoLabels, block: Block) -> Block:
    return replace(block, y=widened(block.y == labels[0]))


def _is_known_event(labels: TwoLabels, block: Block) -> Block:
    check_labels(labels, on_host(block.y), block.place, "y")
    return _is_event(labels, block)


def rows_for_model(
    design: ArrayDesign, family: Family | None, X: Any, y: Any, weights: Any
) -> Rows:
    """Further rows, whose target is read as the model's own was. `X` has been aligned."""
    y, texts = read_target(y, family, design.labels)
    rows = rows_from(X, y, weights, design.origins)
    if texts and design.labels is None:
        raise InputError("This model was fitted to a y of numbers, and this one holds labels.")
    if family and design.labels is None:
        numeric_event(family, rows, "y", labels=False)
    return (
        rows.map(partial(_is_known_event, design.labels)) if design.labels and not texts else rows
    )
