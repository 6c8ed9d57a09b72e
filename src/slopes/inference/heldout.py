"""Held-out error by refitting: for clusters, for time, and where leverages cannot give it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from slopes import progress
from slopes.compute.arrays import Floats, Indices, on_host, runs_of
from slopes.hessians.data import Data
from slopes.hessians.kinds import ready_for_passes
from slopes.inference.null_space import NullSpace, RowSpace
from slopes.inference.residuals import Residuals, rows_with_inputs
from slopes.losses.protocol import Family
from slopes.rows.block import Block, Rows
from slopes.rows.keys import Clusters
from slopes.rows.line import Line
from slopes.rows.matrix import Mixed
from slopes.rows.source import sampled
from slopes.selection.folds import Fold, Folding, HeldOutBy, split
from slopes.solvers.choose import kind_for_refits, solve
from slopes.solvers.flat import flat_level
from slopes.solvers.specification import Specification

_ENOUGH_ROWS = 300
"""Independent rows are held out a fold at a time, until there are about so many."""
_FEW_ROWS = 1000
"""On so few, a solver's exact finish is quicker than the further steps that stand in for it."""


@dataclass(frozen=True)
class Trained:
    """The fit without one fold."""

    line: Line
    row_space: RowSpace | None
    flat: float
    """The level of a flat line. Nothing better is known of a row off the others' space."""

    @classmethod
    def on(cls, data: Data, spec: Specification) -> Trained:
        solution = solve(data, spec)
        null = NullSpace.of(data, spec, solution)
        return cls(solution.line, null.row_space() if null else None, flat_level(data, spec.loss))


def predicted_by_fold(
    trained: dict[int, Trained], folds: Indices, block: Block
) -> tuple[Floats, NDArray[np.bool_]]:
    """Each row's linear prediction by the fit without its fold, and whether that fit could say."""
    predicted, known = np.zeros(len(block)), np.zeros(len(block), dtype=np.bool_)
    for rows in runs_of(folds):
        if (fit := trained.get(int(folds[rows[0]]))) is not None:
            X = block.X[rows]
            inside = True if fit.row_space is None else on_host(fit.row_space.outside(X)) == 0
            flat = fit.flat if X.offset is None else fit.flat + on_host(X.offset)
            predicted[rows] = np.where(inside, on_host(fit.line.predict(X)), flat)
            known[rows] = inside
    return predicted, known


@dataclass(frozen=True)
class Refitted:
    """How fits did on the folds that they had not seen."""

    by: HeldOutBy
    mean_square: float
    mean_deviance: float
    """0 unless the loss is a family's."""
    sample: list[Residuals]
    draws: float
    """How many independent rows all the held-out ones are worth."""


def refitted(data: Data, spec: Specification, folding: Folding, numeric: int) -> Refitted | None:
    """None if most rows cannot be predicted without their fold. `numeric` columns are dense."""
    folds, count = split(data.rows, folding, kind_for_refits(data, spec))[1], data.moments.count
    if folding.by == "folds":
        folds = dict(list(folds.items())[: int(np.ceil(_ENOUGH_ROWS * folding.count / count))])
    trained = {
        k: _trained(fold, spec, numeric) for k, fold in progress.each("Holding out", folds.items())
    }
    tested = sum(fold.test.moments.count for fold in folds.values())
    keep = rows_with_inputs(numeric) / tested
    sums, sample = data.rows.reduce(partial(_errors, spec.loss.family, folding, trained, keep))
    counts, weights, squares, totals, total_squares, deviances = sums
    if 2 * counts.sum() < tested:
        return None
    draws = counts.sum()
    if folding.by != "folds" and totals.any():  # Errors that go together are worth fewer.
        draws = np.clip(draws * total_squares.sum() / (totals @ totals), len(folds), draws)
    mean_square, mean_deviance = (float(own.sum() / weights.sum()) for own in (squares, deviances))
    return Refitted(folding.by, mean_square, mean_deviance, sample, float(draws))


def _trained(fold: Fold, spec: Specification, numeric: int) -> Trained:
    train = replace(fold.train, rows=ready_for_passes(fold.train.rows, numeric))
    return Trained.on(train, replace(spec, rough=train.moments.count > _FEW_ROWS, any_order=False))


def _errors(
    family: Family | None, folding: Folding, trained: dict[int, Trained], keep: float, block: Block
) -> tuple[Floats, list[Residuals]]:
    folds = folding.folds_of(block)
    predicted, known = predicted_by_fold(trained, folds, block)
    y, deviance = on_host(block.y), 0.0
    if family is not None:
        deviance, predicted = family.error(y, predicted), family.mean(predicted)
    error = (y - predicted) * known
    weights = known * (1.0 if block.weights is None else on_host(block.weights))
    terms = (
        known,
        weights,
        weights * error**2,
        weights * error,
        (weights * error) ** 2,
        weights * deviance,
    )
    kept = sampled(block.positions, keep) if keep < 1 else np.arange(len(block))
    sample = Residuals.of(block, error, 0 * error, kept[known[kept]], with_inputs=True)
    return np.array([np.bincount(folds, each, folding.count) for each in terms]), [sample]


def nested_columns(rows: Rows, way: Clusters) -> int:
    """How many sparse columns have all their entries within one cluster, as its own effect has."""
    sums = rows.reduce(partial(_cluster_sums, way))
    if sums is None:
        return 0
    count, total, squares = sums.T
    # Their numbers vary by less than those of a column with one entry in the next cluster would.
    nested = squares - total**2 / np.maximum(count, 1) < 0.25
    return int(np.count_nonzero(nested & (count > 0)))


def _cluster_sums(way: Clusters, block: Block) -> Floats | None:
    """Over each column's entries: the sums of 1, and of the clusters' numbers and their squares."""
    if not isinstance(block.X, Mixed):
        return None
    powers = [block.keys[way.key] ** power for power in (1.0, 2.0)]
    return (block.X.sparse != 0).T @ np.column_stack([np.ones(len(block)), *powers])
