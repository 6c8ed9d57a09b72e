"""Predicting a table's rows, and noting those that cannot be trusted."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from slopes.columns import Batch, Field, Labels, Place
from slopes.compute.arrays import Array, Indices, is_dask
from slopes.data.dataset import table_of
from slopes.data.row_spec import gaps, quantities, text_field
from slopes.errors import SlopesWarning, counted, quoted
from slopes.formula.design import Design
from slopes.formula.expression import label
from slopes.options import Options
from slopes.results.predictor import Columns, Predictor, in_slices, own_units

UNIDENTIFIED = "No prediction for a combination of values that the training rows say nothing about"


@dataclass
class Notes:
    """How many rows have each kind of trouble, and where the first of them is."""

    counts: Counter[str] = field(default_factory=Counter)
    firsts: dict[str, str] = field(default_factory=dict)
    skipped: Counter[str] = field(default_factory=Counter)
    """How many lines were taken not to be rows at all, by reason."""

    def add(
        self, trouble: str, rows: NDArray[np.bool_], place: Place, labels: Labels | None = None
    ) -> None:
        if count := int(np.count_nonzero(rows)):
            row = int(rows.argmax())
            value = f"{quoted(labels.levels[labels.codes[row]])} " if labels else ""
            self.firsts.setdefault(trouble, f"{value}on {place.describe(row)}")
            self.counts[trouble] += count

    def messages(self) -> list[str]:
        skips = [
            f"Skipped {counted(count, 'line')} {reason}, with no place among the predictions."
            for reason, count in self.skipped.items()
        ]
        return skips + [
            f"{trouble}: {counted(count, 'row')}, first {self.firsts[trouble]}."
            for trouble, count in self.counts.items()
        ]


def input_fields(design: Design) -> list[Field]:
    """The columns that prediction reads."""
    return [*design.inputs, *map(text_field, design.levels)]


def forecast_batch(
    design: Design, predictor: Predictor, level: float | None, notes: Notes, batch: Batch
) -> Columns:
    """A row that cannot be predicted is NaN, and goes into the notes."""
    numbers = quantities(design.quantities, design.inputs, batch.columns)
    codes = {source: coder(_labels(batch, source)) for source, coder in design.coders.items()}
    unusable = _screen(design, batch, numbers, codes, notes)

    def work(rows: slice) -> dict[str, Array]:
        own_numbers = {source: values[rows] for source, values in numbers.items()}
        own_codes = {source: values[rows] for source, values in codes.items()}
        return predictor.columns(design.encode(own_numbers, own_codes, len(unusable[rows])), level)

    columns = in_slices(work, len(batch), len(design.spans))
    if predictor.row_space is not None:
        notes.add(UNIDENTIFIED, np.isnan(columns["prediction"]) & ~unusable, batch.place)
    columns["prediction"] = own_units(design, columns["prediction"], predictor.smear)
    if level is not None:
        ends = [own_units(design, columns[end], 0) for end in ("lower", "upper")]
        columns["lower"], columns["upper"] = np.minimum(*ends), np.maximum(*ends)
    if unusable.any():
        for values in columns.values():
            values[unusable] = np.nan
    return columns


def _labels(batch: Batch, source: str) -> Labels:
    labels = batch.columns[text_field(source)]
    assert isinstance(labels, Labels)
    return labels


def _screen(
    design: Design, batch: Batch, numbers: Columns, codes: dict[str, Indices], notes: Notes
) -> NDArray[np.bool_]:
    """Which rows cannot be predicted. Those, and the ones outside what was seen, are noted."""
    unusable = np.zeros(len(batch), dtype=np.bool_)

    def refuse(rows: Any, name: str, why: str, labels: Labels | None = None) -> None:
        if rows is not None:
            trouble = f"No prediction where {quoted(name)} {why}"
            notes.add(trouble, rows & ~unusable, batch.place, labels)
            np.logical_or(unusable, rows, out=unusable)

    for source in (source for source in codes if codes[source].min(initial=0) < 0):
        labels = _labels(batch, source)
        refuse(gaps(labels), label(source), "has no value")
        refuse(codes[source] < 0, label(source), "has a category not seen in training", labels)

    outside = {}
    for source, values in numbers.items():
        low, high = design.ranges[source]
        if len(values) and not low <= values.min() <= values.max() <= high:
            outside[source] = (values < low) | (values > high)
    for column in design.inputs if outside else ():
        refuse(gaps(batch.columns[column]), column.name, "has no value")
    for source in outside:
        refuse(~np.isfinite(numbers[source]), label(source), "is undefined or infinite")
    for source, rows in outside.items():
        trouble = f"{quoted(label(source))} is outside the range seen in training"
        notes.add(trouble, rows & ~unusable, batch.place)
    return unusable


def forecast_table(
    forecast: Callable[[Notes, Batch], Columns],
    fields: Sequence[Field],
    data: Any,
    options: Options,
) -> Columns:
    """Predict a whole table, and warn of what the notes hold."""
    notes, parts = Notes(), []
    for piece in (part.compute() for part in data.partitions) if is_dask(data) else [data]:
        with table_of(piece, options, [field.name for field in fields], predicting=True) as table:
            parts += [forecast(notes, batch) for batch in table.batches(fields)]
            notes.skipped += table.findings.passed_over
    for message in notes.messages():
        warnings.warn(message, SlopesWarning, stacklevel=4)
    if len(parts) == 1:
        return parts[0]
    names = parts[0] if parts else ("prediction", "lower", "upper")
    return {name: np.concatenate([np.empty(0), *(part[name] for part in parts)]) for name in names}
