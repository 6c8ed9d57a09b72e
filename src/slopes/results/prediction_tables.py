"""Predicting a table's rows, by one fit or by each row's own group."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from slopes.columns import Batch, Column, Field, Labels
from slopes.compute.arrays import Floats, Indices, is_dask, runs_of
from slopes.data.dataset import table_of
from slopes.data.row_spec import check_weights, gaps
from slopes.errors import quoted
from slopes.formula.coding import Coder
from slopes.formula.design import OF_EFFECTS, Design
from slopes.formula.effects import effect_name
from slopes.formula.expression import label
from slopes.formula.quantities import category_field, labels_of, quantities
from slopes.options import Options
from slopes.results.fit import FitResult, OneLine
from slopes.results.forecast import Forecast, in_slices
from slopes.results.notes import UNIDENTIFIED, Notes
from slopes.rows.matrix import Matrix
from slopes.tables import Table

if TYPE_CHECKING:
    from slopes.results.groups import GroupResults


def forecast_table(
    result: OneLine | GroupResults, data: Any, level: float | None, options: Options
) -> Forecast:
    """Predict a whole table, and warn of the rows that need it. `options` say how to read it."""
    fields, notes, parts = fields_read(result), Notes(), []
    pieces = (part.compute() for part in data.partitions) if is_dask(data) else [data]
    for piece in pieces:
        with table_of(piece, options, [field.name for field in fields], predicting=True) as table:
            for batch in table.batches([*fields, *weight_field(result, level, table)]):
                parts.append(forecast_batch(result, batch, level, notes))
            notes.skipped += table.findings.passed_over
    notes.warn()
    return Forecast.joined(parts) if parts else Forecast.blank(0, bounded=level is not None)


def fields_read(result: OneLine | GroupResults) -> list[Field]:
    """The columns of a table that predicting by this result reads."""
    if isinstance(result, OneLine):
        return input_fields(table_design(result))
    return list(dict.fromkeys([*fields_read(result.first), Field(result.by, "text")]))


def weight_field(result: OneLine | GroupResults, level: float | None, table: Table) -> list[Field]:
    """The column that a weighted fit's bounds go by, if they are wanted and the table has it."""
    field = _weights_of(result if isinstance(result, OneLine) else result.first)
    if field is None or level is None or field in fields_read(result):
        return []
    return [field] if table.has(field.name) else []


def _weights_of(fit: OneLine) -> Field | None:
    name = fit.options.weights if isinstance(fit, FitResult) else None
    return None if name is None else Field(name, "number")


def _weights(fit: OneLine, batch: Batch) -> Floats | None:
    field = _weights_of(fit)
    weights = None if field is None else batch.columns.get(field)
    if not isinstance(weights, np.ndarray):
        return None
    check_weights(np.where(np.isnan(weights), 1, weights), batch.place)
    return weights


def forecast_batch(
    result: OneLine | GroupResults, batch: Batch, level: float | None, notes: Notes
) -> Forecast:
    """A row that cannot be predicted is NaN, and goes into the notes."""
    if isinstance(result, OneLine):
        return _by_fit(result, batch, level, notes)
    return _by_group(result, batch, level, notes)


def input_fields(design: Design) -> list[Field]:
    """The columns that the design's terms are computed from."""
    return list(
        dict.fromkeys(
            [
                *design.inputs,
                *map(category_field, [*design.levels, *design.formula.effect_categories]),
            ]
        )
    )


def level_codes(design: Design, columns: Mapping[Field, Column]) -> dict[str, Indices]:
    """For each category, each row's level as the design numbers it. An unseen one is negative."""
    coders = design.coders.items()
    return {source: coder(labels_of(source, columns)) for source, coder in coders}


def table_design(fit: OneLine) -> Design:
    """The fit's design or, if it was fitted to arrays, that of a table of their columns."""
    return fit.design if isinstance(fit.design, Design) else fit.design.as_formula


def _labels(column: Column) -> Labels:
    assert isinstance(column, Labels)
    return column


def _by_fit(fit: OneLine, batch: Batch, level: float | None, notes: Notes) -> Forecast:
    design, predictor = table_design(fit), fit.predictor
    numbers = quantities(design.quantities, design.inputs, batch.columns)
    codes = level_codes(design, batch.columns)
    places = design.effects.places(batch.columns) if design.effects else []
    unusable = _screen(design, batch, numbers, codes, places, notes)
    if design.effects:
        numbers[OF_EFFECTS] = design.effects.total(places)

    def encoded(rows: slice | Indices) -> Matrix:
        own_numbers = {source: values[rows] for source, values in numbers.items()}
        own_codes = {source: values[rows] for source, values in codes.items()}
        with np.errstate(all="ignore"):
            return design.encode(own_numbers, own_codes, len(unusable[rows]))

    weights = None if level is None else _weights(fit, batch)

    def work(rows: slice) -> Forecast:
        own = None if weights is None else weights[rows]
        return predictor.forecast(design, encoded(rows), level, own)

    forecast = in_slices(work, len(batch), len(design.spans))
    if predictor.row_space is not None:
        blank = np.isnan(forecast.prediction) & ~unusable
        if blank.any():  # Undoing a transformed target can give NaN too.
            blank[blank] = predictor.row_space.outside(encoded(np.flatnonzero(blank)))
            notes.add(UNIDENTIFIED, blank, batch.place)
    if design.effects and (unseen := design.effects.unseen.get()):
        with np.errstate(all="ignore"):
            moves = encoded(slice(None)).times(unseen.slopes, predictor.line.anchor)
        moves += sum(unseen.levels.take(own, axis=0) for _, own in places)
        blank = (abs(moves) > 1).any(axis=1) & ~unusable
        notes.add(UNIDENTIFIED, blank, batch.place)
        unusable |= blank
    if unusable.any():
        for values in forecast.columns.values():
            values[unusable] = np.nan
    return forecast


def _by_group(groups: GroupResults, batch: Batch, level: float | None, notes: Notes) -> Forecast:
    labels, by = _labels(batch.columns[Field(groups.by, "text")]), quoted(groups.by)
    codes, empty = Coder(groups.names)(labels), gaps(labels)
    if empty is not None:
        notes.add(f"No prediction where {by} has no value", empty, batch.place)
    unfitted = (codes < 0) & (labels.codes >= 0)
    notes.add(f"No prediction where {by} is a group with no fit", unfitted, batch.place, labels)

    forecast = Forecast.blank(len(batch), bounded=level is not None)
    for rows in runs_of(codes):
        if codes[rows[0]] >= 0:
            fit = groups[groups.names[codes[rows[0]]]]
            columns = {field: column[rows] for field, column in batch.columns.items()}
            forecast.fill(rows, _by_fit(fit, Batch(columns, batch.place[rows]), level, notes))
    return forecast


def _screen(
    design: Design,
    batch: Batch,
    numbers: dict[str, Floats],
    codes: dict[str, Indices],
    places: list[tuple[Labels, Indices]],
    notes: Notes,
) -> NDArray[np.bool_]:
    """Which rows cannot be predicted. Those, and the ones outside what was seen, are noted."""
    unusable = np.zeros(len(batch), dtype=np.bool_)

    def refuse(
        rows: NDArray[np.bool_] | None, name: str, why: str, labels: Labels | None = None
    ) -> None:
        if rows is not None:
            trouble = f"No prediction where {quoted(name)} {why}"
            notes.add(trouble, rows & ~unusable, batch.place, labels)
            np.logical_or(unusable, rows, out=unusable)

    for source in (source for source in codes if codes[source].min(initial=0) < 0):
        labels = labels_of(source, batch.columns)
        refuse(gaps(labels), label(source), "has no value")
        refuse(codes[source] < 0, label(source), "has a category not seen in training", labels)

    for effect, (labels, own) in zip(design.formula.effects, places, strict=False):
        assert design.effects is not None
        name, dropped = effect_name(effect), np.isnan(design.effects.values.take(own))
        refuse(gaps(labels), name, "has no value")
        refuse(own < 0, name, "has a level not seen in training", labels)
        refuse(dropped, name, "has a level whose rows the fit dropped", labels)

    outside = {}
    for source, values in numbers.items():
        low, high = design.ranges[source]
        if len(values) and not low <= values.min() <= values.max() <= high:
            outside[source] = (values < low) | (values > high)
    for column in design.inputs if outside else ():
        refuse(gaps(batch.columns[column]), column.name, "has no value")
    for source in outside:
        refuse(~np.isfinite(numbers[source]), label(source), "is undefined or infinite")
    outside.pop(design.formula.offset or "", None)  # Nothing was learnt of it, to be stretched.
    for source, rows in outside.items():
        trouble = f"{quoted(label(source))} is outside the range seen in training"
        notes.add(trouble, rows & ~unusable, batch.place)
    return unusable
