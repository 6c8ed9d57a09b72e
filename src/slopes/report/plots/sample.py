"""The rows that pictures show, in one form whether they came from a table or from arrays."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from slopes.columns import Batch, Column, Field, Kind, Labels, Place, spelt_out
from slopes.compute.arrays import Floats, on_host
from slopes.data.array_targets import rows_for_model
from slopes.data.matrices import AnyDesign, ArrayDesign
from slopes.data.plot_sample import PLOT_ROWS, PlotSample, read_plot_sample
from slopes.errors import InputError, counted
from slopes.formula.arithmetic import own_quantity
from slopes.formula.design import OF_EFFECTS, Design
from slopes.formula.expression import columns_in, is_date_part, label, tree, written
from slopes.formula.quantities import labels_of, quantities
from slopes.losses.protocol import Family
from slopes.results.fit import FitResult
from slopes.results.prediction_tables import input_fields, level_codes
from slopes.results.predictor import own_units, predicted_name
from slopes.rows.block import Block, collect
from slopes.rows.matrix import Dense, Matrix

MAX_INPUTS = 15
MAX_LEVELS = 12
_GRID = 200
MAX_DENSE_CELLS = 2**22
"""Rows made from wide sparse arrays are dense, so only this many cells are made at once."""


@dataclass(frozen=True)
class Variable:
    """A column as an axis shows it. A category's values number its commonest levels, or are NaN."""

    name: str
    values: Floats
    kind: Kind = "number"
    levels: tuple[str, ...] = ()

    @classmethod
    def of(cls, field: Field, column: Column) -> Variable:
        if not isinstance(column, Labels):
            name = f"{field.name} − {field.origin}" if field.origin else field.name
            return cls(name, column, field.kind)
        counts = np.bincount(column.codes, minlength=len(column.levels))
        most = MAX_LEVELS * (2 if max(map(len, column.levels)) <= 2 else 1)  # All 24 hours fit.
        common = np.sort(np.argsort(-counts, kind="stable")[:most])
        common = common[counts[common] > 0]
        places = np.full(len(counts), np.nan)
        places[common] = range(len(common))
        levels = tuple(column.levels[k] for k in common)
        return cls(field.name, places[column.codes], "text", levels)

    @property
    def grid(self) -> Floats:
        """Values enough to draw a curve through."""
        if self.levels:
            return np.arange(len(self.levels), dtype=np.float64)
        return np.linspace(self.values.min(), self.values.max(), _GRID)

    @property
    def spread(self) -> Floats:
        """The values, with the rows of each category shaken apart."""
        shake = np.random.default_rng(0).uniform(-0.25, 0.25, len(self.values))
        return self.values + shake if self.levels else self.values


@dataclass(frozen=True)
class Sample:
    """Some rows, as one design sees them."""

    design: AnyDesign
    X: Matrix
    y: Floats
    """On the scale of the fit or, under a link, as it is."""
    weights: Floats | None
    place: Place
    total: int
    unseen: int
    """How many of the sample were left out, for a category that the design has not seen."""
    inputs: list[Variable]
    """The first few that are in use. Where there are none, the row's number stands in."""
    input_count: int
    """How many are in use."""
    along: Callable[[Variable, Floats], Matrix]
    """Rows in which one input takes the given values, and each of the others its typical one."""
    batch: Batch | None = None
    """The rows as they were read, if they are from a table."""
    family: Family | None = None

    @property
    def block(self) -> Block:
        return Block(self.X, self.y, self.weights, range(len(self.y)), self.place)

    @property
    def has_one_input(self) -> bool:
        """Whether a curve along one input is all that there is to the fit."""
        return self.input_count <= 1 and self.X.offset is None

    def own(self, values: Floats, smear: float = 0) -> Floats:
        """From the scale of the fit to the target's own units."""
        return self.family.mean(values) if self.family else own_units(self.design, values, smear)

    @property
    def target(self) -> Variable:
        if not isinstance(self.design, Design):
            return Variable(self.design.target, self.y)
        if self.family:
            return Variable(predicted_name(self.design.formula, self.family), self.y)
        name = written(own_quantity(tree(self.design.formula.target)), str)
        dated = any(f.name == name and f.kind == "date" for f in self.design.formula.numbers)
        return Variable(name, self.own(self.y), "date" if dated else "number")

    @property
    def note(self) -> str:
        """Which rows these are."""
        drawn, rows = len(self.y) + self.unseen, counted(self.total, "row")
        which = f"an even sample of {drawn:,} of the" if drawn < self.total else "all"
        but = f", with {self.unseen:,} left out for a level that the fit lacks"
        return f"The dots are {which} {rows}{but if self.unseen else ''}."


def read_sample(model: FitResult, data: object, y: object) -> Sample:
    """The rows of `data` that the model could have been fitted to."""
    zeroed = set(np.flatnonzero(model.predictor.line.slopes == 0).tolist())
    zeroed = zeroed if model.options.lasso_share or model.design.effects else set()
    if isinstance(model.design, ArrayDesign):
        if y is None:
            raise InputError("This model was fitted to arrays, so its pictures need both X and y.")
        return of_arrays(model.design, model.predictor.family, data, y, zeroed)
    if y is not None:
        raise InputError("This model has a formula, which names its target. Leave y out.")
    rows = read_plot_sample(model.design, model.options, data)
    return of_plot_sample(model.design, model.predictor.family, rows, zeroed)


def of_plot_sample(
    design: Design, family: Family | None, plot_sample: PlotSample, zeroed: Collection[int] = ()
) -> Sample:
    """Rows with a category that the design has not seen are left out.

    An input is not in use if all the design's columns that it goes into are `zeroed`.
    """
    known = np.ones(len(plot_sample.batch), dtype=np.bool_)
    for codes in level_codes(design, plot_sample.batch.columns).values():
        known &= codes >= 0
    effects = design.numbers(plot_sample.batch.columns).get(OF_EFFECTS, np.zeros(len(known)))
    known &= ~np.isnan(effects)
    if not len(rows := np.flatnonzero(known)):
        raise InputError("Every row has a category not seen in training, so none can be drawn.")
    columns = {field: column[rows] for field, column in plot_sample.batch.columns.items()}
    place, varying = plot_sample.batch.place[rows], _varying(design, columns)
    in_use = _in_use(design, varying, zeroed)
    inputs = [Variable.of(field, varying[field]) for field in in_use[:MAX_INPUTS]]
    typical = {field: _typical(column) for field, column in (columns | varying).items()}
    numbers = quantities([design.formula.target], design.formula.fields, columns)
    return Sample(
        design=design,
        X=_encode(design, columns, len(rows), {}),
        y=design.response(numbers),
        weights=None if plot_sample.weights is None else plot_sample.weights[rows],
        place=place,
        total=plot_sample.total,
        unseen=len(known) - len(rows),
        inputs=inputs or [_row_numbers(place)],
        input_count=len(in_use),
        along=partial(_along_table, design, typical, float(effects[rows].mean())),
        batch=Batch(columns, place),
        family=family,
    )


def _varying(design: Design, columns: dict[Field, Column]) -> dict[Field, Column]:
    """What an effect can be drawn along. A month or the like is apart from its date."""
    parts = [source for source in design.levels if is_date_part(tree(source))]
    plain = [field for field in input_fields(design) if field in design.inputs or not field.local]
    return {field: columns[field] for field in plain} | {
        _as_column(source): labels_of(source, columns) for source in parts
    }


def _as_column(part: str) -> Field:
    return Field(label(part), "text")


def _in_use(design: Design, inputs: Collection[Field], zeroed: Collection[int]) -> list[Field]:
    """In the order of the formula."""
    spans = (span for span in design.spans if not all(j in zeroed for j in span.columns))
    places: dict[str, int] = {}
    for factor in (factor for span in spans for factor in span.term):
        node = tree(factor.source)
        for name in [factor.name] if is_date_part(node) and not factor.power else columns_in(node):
            places.setdefault(name, len(places))
    for source in design.formula.effect_categories:  # Most of its effect is not in the terms.
        places.pop(label(source), None)
    return sorted((f for f in inputs if f.name in places), key=lambda field: places[field.name])


def _encode(
    design: Design, columns: dict[Field, Column], rows: int, given: dict[str, Floats]
) -> Matrix:
    numbers, codes = design.numbers(columns) | given, level_codes(design, columns)
    for source, coder in design.coders.items():
        if is_date_part(tree(source)) and isinstance(
            own := columns.get(_as_column(source)), Labels
        ):
            codes[source] = coder(own)
    return design.encode(numbers, codes, rows)


def _typical(column: Column) -> Column:
    """One row that holds the median, or the commonest category."""
    if isinstance(column, Labels):
        return Labels(np.array([np.bincount(column.codes).argmax()], np.int32), column.levels)
    return np.quantile(column, [0.5], method="nearest")


def _along_table(
    design: Design, typical: dict[Field, Column], effects: float, varied: Variable, values: Floats
) -> Matrix:
    """`effects` is what fixed effects add to a typical row."""
    columns = {field: row[np.zeros(len(values), np.intp)] for field, row in typical.items()}
    for field, row in typical.items():
        own = Variable.of(field, row)
        if (own.name, own.kind) == (varied.name, varied.kind):
            codes = np.nan_to_num(values).astype(np.int32) if own.levels else None
            columns[field] = values if codes is None else Labels(codes, varied.levels)
    given = {OF_EFFECTS: np.full(len(values), effects)} if design.effects else {}
    return _encode(design, columns, len(values), given)


def _row_numbers(place: Place) -> Variable:
    return Variable(place.unit, spelt_out(place.numbers).astype(np.float64))


def of_arrays(
    design: ArrayDesign, family: Family | None, X: Any, y: object, zeroed: Collection[int] = ()
) -> Sample:
    X = design.aligned(X)
    if not X.shape[0]:
        raise InputError("X has no rows to draw.")
    rows = rows_for_model(design, family, X, y, None)
    block = collect(rows.sample(PLOT_ROWS))
    in_use = [j for j in range(design.width) if j not in zeroed]
    shown = in_use[:MAX_INPUTS]
    first = block.X.select(np.array(shown, dtype=np.intp)).minus()
    if not (np.isfinite(first).all() and np.isfinite(block.y).all()):
        raise InputError("X or y contains NaN or infinity.")
    inputs = [
        Variable.of(Field(design.names[j], "number", design.origins.get(j, 0)), values)
        for j, values in zip(shown, first.T, strict=True)
    ]
    stride = 1 + len(block) * design.width // MAX_DENSE_CELLS
    typical = np.median(block.X[np.arange(0, len(block), stride)].minus(), axis=0)

    def along(varied: Variable, values: Floats) -> Matrix:
        grid = np.tile(typical, (len(values), 1))
        grid[:, [j for j, own in zip(shown, inputs, strict=False) if own is varied]] = values[
            :, None
        ]
        return Dense(grid)

    return Sample(
        design=design,
        X=block.X,
        y=on_host(block.y),
        weights=None,
        place=block.place,
        total=X.shape[0],
        unseen=0,
        inputs=inputs or [_row_numbers(block.place)],
        input_count=len(in_use),
        along=along,
        family=family,
    )
