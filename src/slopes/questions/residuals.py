"""How a fit does on rows whose targets are known: its error, and each row's influence."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from slopes.columns import spelt_out
from slopes.compute.arrays import Floats, Indices, namespace, on_host, widened
from slopes.data.array_targets import rows_for_model
from slopes.data.matrices import ArrayDesign, check_paired
from slopes.data.targets import check_labels_in, check_targets
from slopes.errors import InputError
from slopes.formula.arithmetic import own_quantity
from slopes.formula.design import Design
from slopes.formula.expression import tree, written
from slopes.formula.quantities import quantities, values_of
from slopes.inference.leverage import Basis
from slopes.inference.residuals import ALONE
from slopes.losses.protocol import Family, SampleFit
from slopes.options import Options
from slopes.questions.likelihood import parameters_of, sigma_of
from slopes.questions.reading import Predicted, Reading, with_target
from slopes.results.fit import FitResult
from slopes.results.notes import UNIDENTIFIED, Notes, warn
from slopes.results.prediction_tables import level_codes
from slopes.rows.block import Block, Rows
from slopes.rows.source import Held, grain_for


@dataclass(frozen=True)
class Observed:
    """A table with the target in it, or X with the y and the weights that go with it."""

    data: Any
    y: Any
    weights: Any
    options: Options
    where: str | None

    def reading(self, model: FitResult, design: Design, needs_weights: bool) -> Reading:
        if self.y is not None or self.weights is not None:
            raise InputError("This model was fitted to a table. Give only that, with its target.")
        return Reading(model, self.options, self.where, design.formula.fields, needs_weights)

    def rows(self, design: ArrayDesign, family: Family | None) -> tuple[Rows, int]:
        """With their number."""
        if self.y is None:
            raise InputError("This model was fitted to arrays. Give X and y.")
        if self.where:
            raise InputError("where needs a table. Choose the rows of X and y by indexing them.")
        check_paired(self.data, self.y, self.weights)
        X = design.aligned(self.data)
        return rows_for_model(design, family, X, self.y, self.weights), X.shape[0]


def score_of(model: FitResult, observed: Observed) -> float:
    """The root of the weighted mean squared error of the predictions, in their own units.

    Under a link it is the mean deviance.
    """
    family = model.predictor.family
    if isinstance(model.design, ArrayDesign):
        parts, _ = _over_arrays(model, model.design, observed, _errors_of_block)
        total, weight = np.sum(parts, axis=0)
    else:
        reading = observed.reading(model, model.design, needs_weights=False)
        work = partial(_of_table, model, model.design, _errors_of_block)
        parts = reading.total(observed.data, work if family else partial(_squares, model.design))
        total, weight = np.sum(parts, axis=0)
    return float(total / weight if family else np.sqrt(total / weight))


def _errors_of_block(model: FitResult, block: Block) -> tuple[float, float]:
    line, family = model.predictor.line, model.predictor.family
    y = widened(block.y)
    errors = family.error(y, line.predict(block.X)) if family else line.residual(block) ** 2
    return block.total(errors), block.total(namespace(y).ones_like(y))


def _squares(design: Design, rows: Predicted, notes: Notes) -> list[tuple[float, float]] | None:
    own = own_quantity(tree(design.formula.target))
    y = values_of(own, design.formula.fields, rows.batch.columns)
    rows, y = with_target(rows, y, written(own, str), notes)
    weights = np.ones(len(y)) if rows.weights is None else rows.weights
    return [(float(weights @ (y - rows.prediction) ** 2), weights.sum())] if len(y) else None


@dataclass(frozen=True)
class _RowFits:
    """How some rows lie about the fit: on its scale or, under a link, on that of the mean."""

    positions: Indices
    y: Floats
    residual: Floats
    distance: Floats
    """The leverage that each would have at the fit's average weight."""
    weights: Floats
    variance: Floats
    """Under a link, the one that goes with each row's mean. Otherwise 1."""

    @classmethod
    def of(cls, model: FitResult, block: Block) -> _RowFits:
        line, root, count = model.predictor.line, model.predictor.root, len(block)
        distance = np.full(count, np.nan)
        if root is not None:
            distance = on_host(Basis(line.anchor, root).leverage(block.X))
        weights = np.ones(count) if block.weights is None else on_host(block.weights)
        numbers, y = spelt_out(block.place.numbers), on_host(block.y)
        if (family := model.predictor.family) is None:
            return cls(numbers, y, on_host(line.residual(block)), distance, weights, np.ones(count))
        fitted = on_host(line.predict(block.X))
        information = family.information(fitted)
        variance = family.mean_slope(fitted) ** 2 / information
        return cls(numbers, y, y - family.mean(fitted), distance * information, weights, variance)


def diagnostics_of(model: FitResult, observed: Observed) -> dict[str, Floats]:
    """A value for each row that was given. It is NaN in one that is left out."""
    if isinstance(model.design, ArrayDesign):
        if observed.weights is None and model.quality.mean_log_weight < -1e-12:
            raise InputError("This fit has weights, and its leverages need them. Give weights too.")
        parts, count = _over_arrays(model, model.design, observed, _RowFits.of)
    else:
        reading, parts, count = observed.reading(model, model.design, needs_weights=True), [], 0
        work = partial(_of_table, model, model.design, _RowFits.of)
        for answer in reading.answers(observed.data, work):
            parts += [replace(own, positions=own.positions + count) for own in answer.value or ()]
            count += answer.rows
    fits = _RowFits(*map(np.concatenate, zip(*(vars(own).values() for own in parts), strict=True)))
    del parts
    if model.predictor.root is None:
        warn("No leverage or Cook's distance: a wide fit, or one with fixed effects, keeps none.")

    # Only a squared loss keeps the average weight. Otherwise these rows must stand for the fit's.
    average = model.moments.weight / model.moments.count if model.moments else fits.weights.mean()
    weights = fits.weights / average
    leverage = weights * fits.distance
    with np.errstate(all="ignore"):
        pull = weights * _standard_pulls(model, fits, weights) ** 2
        cooks = pull * leverage / (parameters_of(model) * (1 - leverage) ** 2)
    columns = {
        "fitted": fits.y - fits.residual,
        "residual": fits.residual,
        "leverage": leverage,
        "cooks": np.where((leverage < 1 - ALONE) & np.isfinite(cooks), cooks, np.nan),
    }
    for name, values in columns.items():
        columns[name] = np.full(count, np.nan)
        columns[name][fits.positions] = values
    return columns


def _standard_pulls(model: FitResult, fits: _RowFits, weights: Floats) -> Floats:
    """Each row's gradient over the usual size of one. For squared loss that is residual / σ."""
    loss, sigma, count = model.options.loss, sigma_of(model), model.rows_used
    if loss.family:
        dispersion = loss.family.dispersion or model.dispersion or np.nan
        return fits.residual * np.sqrt(fits.weights / weights / (fits.variance * dispersion))
    if loss.quadratic or sigma is None:
        return fits.residual / (sigma or np.nan)
    try:
        derivatives = loss.derivatives(SampleFit(fits.y, fits.residual, count, model.scale))
    except InputError as error:  # A file does not hold the code of a caller's own loss.
        warn(f"No Cook's distance: {error}")
        derivatives = None
    if derivatives is None:
        return np.full(len(weights), np.nan)
    pulls = derivatives.score(fits.y, fits.residual)
    return pulls / np.sqrt(np.mean(weights * pulls**2) * count / (count - parameters_of(model)))


def _of_table(
    model: FitResult, design: Design, work: Any, rows: Predicted, notes: Notes
) -> list[Any] | None:
    """What `work` makes of each block."""
    target, fields = design.formula.target, design.formula.fields
    y = values_of(tree(target), fields, rows.batch.columns)
    rows, y = with_target(rows, y, design.target, notes)
    if model.predictor.family and len(y):
        check_targets(model.predictor.family, y, rows.batch.place, design.target)
        check_labels_in(rows.batch, design.formula)

    def of_slice(part: Predicted) -> list[Any]:
        numbers = quantities([target], fields, part.batch.columns) | design.numbers(
            part.batch.columns
        )
        X = design.encode(numbers, level_codes(design, part.batch.columns), len(part))
        place = replace(part.batch.place, numbers=part.positions)
        block = Block(X, design.response(numbers), part.weights, part.positions, place)
        return [work(model, block)]

    return Held([rows]).reduce(of_slice, grain_for(len(design.spans)), threaded=True)


def _over_arrays(
    model: FitResult, design: ArrayDesign, observed: Observed, work: Any
) -> tuple[list[Any], int]:
    """What `work` makes of each block; and how many rows were given."""
    rows, count = observed.rows(design, model.predictor.family)
    parts, unidentified = rows.reduce(partial(_of_block, model, work)) or ([], 0)
    if not parts:
        raise InputError("No rows are left: none has both a prediction and a weight above zero.")
    if unidentified:
        warn(f"{UNIDENTIFIED}: {unidentified:,} of the rows are left out.")
    return parts, count


def _of_block(model: FitResult, work: Any, block: Block) -> tuple[list[Any], int]:
    line, space, count = model.predictor.line, model.predictor.row_space, len(block)
    residual = line.residual(block)
    if len(faulty := np.flatnonzero(~np.isfinite(on_host(residual)))):
        raise InputError(f"X or y holds NaN or infinity on {block.place.describe(faulty[0])}.")
    if space is not None:
        block = space.inside(block)
    return [work(model, block)] if len(block) else [], count - len(block)
