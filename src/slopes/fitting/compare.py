"""Several formulas on the same rows and the same folds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from slopes.checks import check_range
from slopes.columns import Place
from slopes.compute.arrays import Floats
from slopes.data.dataset import Dataset, open_dataset
from slopes.data.encoding import encode
from slopes.data.plot_sample import plot_sample_of
from slopes.data.row_spec import Prepared
from slopes.errors import InputError, quoted
from slopes.fitting.pipeline import fit_problem
from slopes.fitting.problem import Problem, cross_validate
from slopes.formula.arithmetic import own_quantity, undo
from slopes.formula.design import Design
from slopes.formula.expression import tree, written
from slopes.hessians.data import Data
from slopes.hessians.kinds import read, require_dense
from slopes.inference.leverage import Basis
from slopes.inference.null_space import NullSpace, RowSpace
from slopes.inference.residual_pass import ALONE
from slopes.inference.standard_errors import Classical
from slopes.losses.protocol import Loss
from slopes.moments.gather import moments_of
from slopes.moments.moments import Moments
from slopes.options import Options
from slopes.results.comparison import Candidate, ComparisonResult
from slopes.results.fit import FitResult
from slopes.results.predictor import own_units
from slopes.rows.block import Block
from slopes.rows.line import Line
from slopes.rows.matrix import Dense
from slopes.rows.source import Source, grain_for
from slopes.selection.folds import fold_of, split
from slopes.solvers.choose import solve
from slopes.solvers.specification import Specification

MAX_FOLDS = 100


def compare_formulas(
    formulas: Sequence[str], data: object, folds: int | Literal["loo"], options: Options
) -> ComparisonResult:
    options = replace(options, errors="classical")
    if isinstance(formulas, str) or not len(formulas):
        raise InputError("Give the formulas to compare as a list.")
    if folds != "loo":
        check_range('folds, unless it is "loo",', folds, 2, MAX_FOLDS, closed=True)
        folds = int(folds)
    elif not options.loss.quadratic or options.lasso_share:
        raise InputError(
            "Leaving out each row needs squared loss and no lasso. Give a number of folds."
        )
    with open_dataset(list(formulas), data, options, for_pictures=True) as dataset:
        targets = [written(own_quantity(tree(f.target)), str) for f in dataset.row_spec.formulas]
        for other in set(targets) - {targets[0]}:
            raise InputError(
                f"The formulas predict both {quoted(targets[0])} and {quoted(other)}. Choose one."
            )
        entrants = [_enter(dataset, k, folds) for k in range(len(formulas))]
        parts: Source[Prepared] = Source(dataset.store, 0, grain_for(len(dataset.row_spec.fields)))
        scores = parts.reduce(partial(_score, entrants, options.loss))
        stats = dataset.stats
        candidates = _judge(entrants, scores)
        folds = folds if isinstance(folds, str) else min(folds, stats.used)
        dropped, plot_sample = dict(stats.dropped), plot_sample_of(dataset)
        return ComparisonResult(
            candidates, targets[0], folds, stats.used, dropped, dataset.account, plot_sample
        )


@dataclass(frozen=True)
class _Trained:
    """The fit without one fold."""

    line: Line
    row_space: RowSpace | None
    mean: float
    """Of the target. Nothing better is known of a row that is off the others' space."""

    @classmethod
    def on(cls, data: Data, spec: Specification) -> _Trained:
        solution = solve(data, spec)
        null = NullSpace.of(data, spec, solution)
        return cls(solution.line, null.row_space() if null else None, float(data.moments.mean[-1]))


@dataclass(frozen=True)
class _Entrant:
    model: FitResult
    design: Design
    parameters: float
    cost: float
    basis: Basis | None
    folds: list[_Trained]
    """With none, each row is held out through its leverage."""

    def predictions(self, part: Prepared) -> tuple[Floats, Floats, Floats]:
        """The target, the fit to all the rows, and the fit without the row, in the own units."""
        block, predictor = encode(self.design, {}, part), self.model.predictor
        fitted = predictor.line.predict(block.X)
        if self.folds:
            heldout = self._by_folds(block)
        else:
            assert self.basis is not None and self.model.moments is not None
            leverage = block.weighted(self.basis.leverage(block.X))
            heldout = block.y - (block.y - fitted) / (1 - leverage)
            # Without a row that has a coefficient to itself, nothing better than the mean is known.
            heldout[leverage > 1 - ALONE] = self.model.moments.mean[-1]
        smeared = (own_units(self.design, values, predictor.smear) for values in (fitted, heldout))
        return undo(tree(self.design.formula.target), block.y), *smeared  # type: ignore[return-value]

    def _by_folds(self, block: Block) -> Floats:
        anchor, lines = self.model.predictor.line.anchor, [fold.line for fold in self.folds]
        levels = np.array([line.level + (anchor - line.anchor) @ line.slopes for line in lines])
        fold = fold_of(block.positions, len(lines))
        every = block.X.times(np.array([line.slopes for line in lines]).T, anchor)
        heldout = every.ravel().take(np.arange(len(fold)) * len(lines) + fold) + levels.take(fold)
        for k, trained in enumerate(self.folds):
            if trained.row_space is not None:
                rows = np.flatnonzero(fold == k)
                heldout[rows[trained.row_space.outside(block.X[rows])]] = trained.mean
        return heldout


def _enter(dataset: Dataset, number: int, folds: int | Literal["loo"]) -> _Entrant:
    options = dataset.options
    design = dataset.design(number, raw_powers=options.penalty is not None)
    rows, strength = dataset.rows(design), options.strength
    if folds == "loo":
        too_wide = "There are too many columns to leave out each row. Give a number of folds."
        require_dense(design.width, too_wide)
    if options.cross_validated:
        strength = cross_validate(rows, design, options)[1].best
    data, parts = (read(rows), {}) if folds == "loo" else split(rows, folds)
    problem = Problem.of(data, design, options, strength, dataset.provenance)
    fitted = fit_problem(problem, Classical())
    whole, inference = _Trained(fitted.solution.line, None, 0.0), fitted.inference
    trained = [
        _Trained.on(parts[k].train, problem.spec) if k in parts else whole
        for k in range(0 if folds == "loo" else folds)
    ]
    cost = float(inference.squares / (2 * data.moments.squares[-1] or 1))
    return _Entrant(fitted.result, design, inference.parameters, cost, inference.basis, trained)


def _score(entrants: list[_Entrant], loss: Loss, part: Prepared) -> Moments:
    """The moments of each row's training square, held-out square and held-out loss, by formula."""
    scores = np.empty((3, len(entrants), len(part)))
    for k, entrant in enumerate(entrants):
        y, fitted, heldout = entrant.predictions(part)
        scores[:, k] = (y - fitted) ** 2, (y - heldout) ** 2, loss.error(y, heldout)
    X = Dense(scores.reshape(-1, len(part)).T)
    return moments_of(
        Block(X, y, part.weights, part.positions, Place(part.positions), {}, part.compiled)
    )


def _judge(entrants: list[_Entrant], scores: Moments) -> tuple[Candidate, ...]:
    training, heldout, losses = np.nan_to_num(scores.mean[:-1].reshape(3, -1), nan=np.inf)
    covariance = scores.cross / scores.weight / (scores.count - 1)  # Of the means.
    count, best = len(entrants), int(losses.argmin())
    own = covariance[2 * count : -1, 2 * count : -1]
    with np.errstate(all="ignore"):
        paired = np.sqrt(np.maximum(own.diagonal() - 2 * own[best] + own[best, best], 0))
        stderr = np.sqrt(covariance.diagonal()[count : 2 * count] / np.maximum(4 * heldout, 1e-300))
    variance = scores.squares[-1] / scores.weight or 1.0
    excess = losses - losses[best]
    near = [k for k in range(count) if k == best or excess[k] <= paired[k] + 1e-20 * variance]
    chosen = min(near, key=lambda k: (round(entrants[k].parameters, 6), excess[k]))
    return tuple(
        Candidate(
            formula=entrant.design.formula.text,
            parameters=entrant.parameters,
            cost=entrant.cost,
            training_rmse=float(np.sqrt(training[k])),
            heldout_rmse=float(np.sqrt(heldout[k])),
            heldout_stderr=float(stderr[k]),
            heldout_cost=float(heldout[k] / (2 * variance)),
            excess=float(excess[k]),
            excess_stderr=float(paired[k]),
            chosen=k == chosen,
            model=entrant.model,
        )
        for k, entrant in enumerate(entrants)
    )
