"""Predicting new rows, in the target's own units, and noting those that cannot be trusted."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from slopes.arrays import Array, Floats, beside, is_foreign, library, namespace, on_host
from slopes.columns import Batch, Field, Labels, Place
from slopes.errors import InputError, SlopesWarning, counted, quoted
from slopes.formula.arithmetic import own_quantity, undo
from slopes.formula.design import Design
from slopes.formula.expression import Call, label, tree, walk
from slopes.inference.audit import Residuals
from slopes.inference.intervals import Calibration
from slopes.inference.leverage import Basis
from slopes.model.dataset import is_dask, table_of
from slopes.model.evidence import AnyDesign
from slopes.model.matrices import ArrayDesign, as_matrix
from slopes.model.options import Options
from slopes.model.recipe import gaps, quantities, text_field
from slopes.rows.line import Line
from slopes.rows.matrix import Dense, Matrix
from slopes.rows.source import Held, grain_for

Columns: TypeAlias = dict[str, Floats]
"""Each row's "prediction" and, with an interval, its "lower" and "upper"."""


@dataclass(frozen=True)
class Predictor:
    """All that predicting needs, beside the design."""

    line: Line
    root: Floats | None = None
    """Whitens (1, x − anchor) for a row of average weight, which gives its leverage."""
    calibration: Calibration | None = None
    smear: float = 0.0
    """A transformed target is undone at the fit ± this, and the two are averaged."""

    def columns(self, X: Matrix, level: float | None) -> dict[str, Array]:
        """On the scale of the fit."""
        fitted = self.line.predict(X)
        if level is None:
            return {"prediction": fitted}
        assert self.calibration is not None
        leverage = (
            np.zeros(1) if self.root is None else Basis(self.line.anchor, self.root).leverage(X)
        )
        lower, upper = self.calibration.bounds(on_host(fitted), on_host(leverage), level)
        return {
            "prediction": fitted,
            "lower": beside(lower, fitted),
            "upper": beside(upper, fitted),
        }


def smearing(design: AnyDesign, sample: Residuals | None, rmse: float) -> float:
    """The spread that makes an undone log or square root right on average, not just in the middle.

    It is the d at which the fit ± d, undone, sums to what the sample's targets do.
    """
    if not isinstance(design, Design):
        return 0.0
    target = tree(design.formula.target)
    steps = set(walk(target)) - set(walk(own_quantity(target)))
    curved = {node.function for node in steps if isinstance(node, Call)} - set("+-*/I") - {"negate"}
    if not curved or curved - {"log", "sqrt"}:
        return 0.0
    if sample is None or not len(sample):  # With no residuals to go by, take them to be Gaussian.
        return float(np.arccosh(np.exp(min(rmse**2 / 2, 700)))) if "log" in curved else rmse
    plain = undo(target, sample.fitted).sum()
    lack = undo(target, sample.fitted + sample.residual).sum() - plain
    smear = rmse
    for _ in range(8):  # What smearing adds grows about as its square.
        added = own_units(design, sample.fitted, smear).sum() - plain
        if not (np.isfinite(added) and added * lack > 0):
            return 0.0
        smear *= float(lack / added) ** (0.5 if smear < 2 or "log" not in curved else 1 / smear)
    return smear


def own_units(design: Design, fitted: Floats, smear: float) -> Floats:
    target = tree(design.formula.target)
    if not smear:
        return undo(target, fitted)
    return (undo(target, fitted - smear) + undo(target, fitted + smear)) / 2


@dataclass
class Notes:
    """How many rows have each kind of trouble, and where the first of them is."""

    counts: Counter[str] = field(default_factory=Counter)
    firsts: dict[str, str] = field(default_factory=dict)

    def add(
        self, trouble: str, rows: NDArray[np.bool_], place: Place, labels: Labels | None = None
    ) -> None:
        if count := int(np.count_nonzero(rows)):
            row = int(rows.argmax())
            value = f"{quoted(labels.levels[labels.codes[row]])} " if labels else ""
            self.firsts.setdefault(trouble, f"{value}on {place.describe(row)}")
            self.counts[trouble] += count

    def messages(self) -> list[str]:
        return [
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
    unusable = np.zeros(len(batch), dtype=np.bool_)

    def refuse(rows: NDArray[np.bool_] | None, why: str, labels: Labels | None = None) -> None:
        if rows is not None:
            notes.add(f"No prediction where {why}", rows & ~unusable, batch.place, labels)
            np.logical_or(unusable, rows, out=unusable)

    codes = {}
    for source, coder in design.coders.items():
        labels = batch.columns[text_field(source)]
        assert isinstance(labels, Labels)
        codes[source] = coder(labels)
        if codes[source].min(initial=0) < 0:
            refuse(gaps(labels), f"{quoted(label(source))} has no value")
            refuse(
                codes[source] < 0,
                f"{quoted(label(source))} has a category not seen in training",
                labels,
            )
    outside = [
        source
        for source, values in numbers.items()
        if len(values)
        and not design.ranges[source][0] <= values.min() <= values.max() <= design.ranges[source][1]
    ]
    for column in design.inputs if outside else ():
        refuse(gaps(batch.columns[column]), f"{quoted(column.name)} has no value")
    for source in outside:
        refuse(~np.isfinite(numbers[source]), f"{quoted(label(source))} is undefined or infinite")
    for source in outside:
        (low, high), values = design.ranges[source], numbers[source]
        trouble = f"{quoted(label(source))} is outside the range seen in training"
        notes.add(trouble, ((values < low) | (values > high)) & ~unusable, batch.place)

    def work(rows: slice) -> dict[str, Array]:
        cut = ({key: values[rows] for key, values in group.items()} for group in (numbers, codes))
        return predictor.columns(design.encode(*cut, len(unusable[rows])), level)

    columns = _in_slices(work, len(batch), len(design.spans))
    columns["prediction"] = own_units(design, columns["prediction"], predictor.smear)
    if level is not None:
        ends = [own_units(design, columns[end], 0) for end in ("lower", "upper")]
        columns["lower"], columns["upper"] = np.minimum(*ends), np.maximum(*ends)
    if unusable.any():
        for values in columns.values():
            values[unusable] = np.nan
    return columns


@dataclass(frozen=True)
class _Run:
    """Consecutive row numbers, as a part that a store can cut."""

    positions: range

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: Any) -> _Run:
        return _Run(self.positions[rows])


def _in_slices(work: Callable[[slice], dict[str, Array]], count: int, width: int) -> Columns:
    """Do the work a slice at a time, side by side, and join the results."""
    if count <= grain_for(width):
        with np.errstate(all="ignore"):
            return work(slice(0, count))
    with np.errstate(all="ignore"):
        columns = {name: np.empty(count) for name in work(slice(0, 1))}

    def fill(run: _Run) -> None:
        rows = slice(run.positions.start, run.positions.stop)
        for name, values in work(rows).items():
            columns[name][rows] = values

    Held([_Run(range(count))]).reduce(fill, grain_for(width), threaded=True)
    return columns


def forecast_table(
    forecast: Callable[[Notes, Batch], Columns],
    fields: Sequence[Field],
    data: Any,
    options: Options,
) -> Columns:
    """Predict a whole table, and warn of what the notes hold."""
    notes, parts = Notes(), []
    for piece in (part.compute() for part in data.partitions) if is_dask(data) else [data]:
        with table_of(piece, options, [field.name for field in fields]) as table:
            parts += [forecast(notes, batch) for batch in table.batches(fields)]
    for message in notes.messages():
        warnings.warn(message, SlopesWarning, stacklevel=4)
    if len(parts) == 1:
        return parts[0]
    names = parts[0] if parts else ("prediction", "lower", "upper")
    return {name: np.concatenate([np.empty(0), *(part[name] for part in parts)]) for name in names}


def forecast_arrays(
    design: ArrayDesign, predictor: Predictor, level: float | None, data: Any
) -> Columns:
    """The results are of the caller's kind of array, on the caller's device."""
    X = design.aligned(data)
    if library(X) == "dask":

        def column(name: str, rows: Floats) -> Floats:
            return forecast_arrays(design, predictor, level, rows)[name]

        names = ["prediction"] if level is None else ["prediction", "lower", "upper"]
        whole = X.rechunk({1: -1})
        return {
            n: whole.map_blocks(partial(column, n), drop_axis=1, meta=np.empty(0)) for n in names
        }

    matrix = as_matrix(X, design.origins)
    if isinstance(matrix, Dense) and is_foreign(matrix.values):
        step = 64 * grain_for(design.width)
        starts = range(0, max(X.shape[0], 1), step)
        parts = [predictor.columns(matrix[i : min(i + step, X.shape[0])], level) for i in starts]
        columns = {name: namespace(X).concat([part[name] for part in parts]) for name in parts[0]}
    else:
        columns = _in_slices(lambda rows: predictor.columns(matrix[rows], level), *matrix.shape)
    xp = namespace(columns["prediction"])
    if not xp.all(finite := xp.isfinite(columns["prediction"])):
        raise InputError(f"X contains NaN or infinity, first at row {on_host(finite).argmin()}.")
    return (
        {name: beside(values, data) for name, values in columns.items()}
        if is_foreign(data)
        else columns
    )
