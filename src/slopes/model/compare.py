"""Several formulas on the same rows and the same folds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from slopes.arrays import Floats
from slopes.columns import Place
from slopes.errors import InputError, quoted
from slopes.formula.arithmetic import own_quantity, undo
from slopes.formula.design import Design
from slopes.formula.expression import tree, written
from slopes.inference.audit import ALONE
from slopes.inference.leverage import Basis
from slopes.inference.null_space import NullSpace, RowSpace
from slopes.inference.sandwich import Errors
from slopes.intake.dataset import Dataset, encode, open_dataset
from slopes.intake.options import ROW_CHOICE, Options, check_range
from slopes.intake.recipe import Prepared
from slopes.intake.scene import scene_of
from slopes.model.comparison import Candidate, Comparison
from slopes.model.model import Model
from slopes.model.penalties import cross_validate, goal_for
from slopes.model.predictor import own_units
from slopes.model.route import fit_data
from slopes.moments.gather import moments_of
from slopes.moments.moments import Moments
from slopes.objectives.losses import Loss
from slopes.rows.block import Block
from slopes.rows.line import Line
from slopes.rows.matrix import Dense
from slopes.rows.source import Source, grain_for
from slopes.selection.folds import fold_of, split
from slopes.solvers.problem import Data, Goal
from slopes.solvers.solve import solve

MAX_FOLDS = 100
_OPTIONS = (*ROW_CHOICE, "loss", "quantile", "penalty", "strength", "l1_ratio")


def compare(
    formulas: Sequence[str], data: Any, folds: int | str = 10, **options: Any
) -> Comparison:
    """Judge formulas for one target by their errors on rows that they were not fitted to.

    `folds` is a number from 2 to 100, or "loo" to leave out each row in turn. Only the rows that
    every formula can use are used. The options are `fit`'s for rows, loss and penalty.
    """
    parsed = replace(Options.parse(options, _OPTIONS), errors="classical")
    if isinstance(formulas, str) or not len(formulas):
        raise InputError("Give the formulas to compare as a list.")
    if folds != "loo":
        check_range('folds, unless it is "loo",', folds, 2, MAX_FOLDS, closed=True)
        folds = int(folds)
    elif parsed.loss != "squared" or parsed.lasso_share:
        raise InputError(
            "Leaving out each row needs squared loss and no lasso. Give a number of folds."
        )
    with open_dataset(list(formulas), data, parsed, for_pictures=True) as dataset:
        targets = [written(own_quantity(tree(f.target)), str) for f in dataset.recipe.formulas]
        for other in set(targets) - {targets[0]}:
            raise InputError(
                f"The formulas predict both {quoted(targets[0])} and {quoted(other)}. Choose one."
            )
        entrants = [_enter(dataset, k, folds) for k in range(len(formulas))]
        parts: Source[Prepared] = Source(dataset.store, 0, grain_for(len(dataset.recipe.fields)))
        scores = parts.reduce(partial(_score, entrants, parsed.objective))
        census = dataset.census
        candidates = _judge(entrants, scores)
        folds = folds if isinstance(folds, str) else min(folds, census.used)
        dropped, scene = dict(census.dropped), scene_of(dataset)
        return Comparison(
            candidates, targets[0], folds, census.used, dropped, dataset.account, scene
        )


@dataclass(frozen=True)
class _Trained:
    """The fit without one fold."""

    line: Line
    row_space: RowSpace | None
    mean: float
    """Of the target. Nothing better is known of a row that is off the others' space."""

    @classmethod
    def on(cls, data: Data, goal: Goal) -> _Trained:
        solution = solve(data, goal)
        null = NullSpace.of(data.moments, goal, solution)
        return cls(solution.line, null.row_space() if null else None, float(data.moments.mean[-1]))


@dataclass(frozen=True)
class _Entrant:
    model: Model
    design: Design
    parameters: float
    cost: float
    basis: Basis | None
    folds: list[_Trained]
    """With none, each row is held out through its leverage."""

    def predictions(self, part: Prepared) -> tuple[Floats, Floats, Floats]:
        """The target, the fit to all the rows, and the fit without the row, in the own units."""
        block, predictor = encode(self.design, None, part), self.model.predictor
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


def _enter(dataset: Dataset, number: int, folds: int | str) -> _Entrant:
    options = dataset.options
    design = dataset.design(number, raw_powers=options.penalty is not None)
    rows, strength = dataset.rows(design), options.strength
    if options.penalty and strength is None:
        strength = cross_validate(rows, options, design)[1]
    data, parts = split(rows, folds) if isinstance(folds, int) else (Data.read(rows), {})
    if data.wide and not parts:
        raise InputError(
            "There are too many columns to leave out each row. Give a number of folds."
        )
    goal = goal_for(data, options, design, strength)
    dropped = dataset.census.dropped
    fitted = fit_data(data, goal, design, options, Errors("classical"), dropped, strength)
    whole = _Trained(fitted.solution.line, None, 0.0)
    count = folds if isinstance(folds, int) else 0
    trained = [_Trained.on(parts[k].train, goal) if k in parts else whole for k in range(count)]
    model, evidence = fitted.model.after(dataset.account), fitted.evidence
    cost = evidence.squares / (2 * data.moments.squares[-1] or 1)
    return _Entrant(model, design, evidence.parameters, float(cost), evidence.basis, trained)


def _score(entrants: list[_Entrant], loss: Loss, part: Prepared) -> Moments:
    """The moments of each row's training square, held-out square and held-out loss, by formula."""
    scores = np.empty((3, len(entrants), len(part)))
    for k, entrant in enumerate(entrants):
        y, fitted, heldout = entrant.predictions(part)
        scores[:, k] = (y - fitted) ** 2, (y - heldout) ** 2, loss.error(y - heldout)
    X = Dense(scores.reshape(-1, len(part)).T)
    return moments_of(
        Block(X, y, part.weights, part.positions, Place(part.positions), None, part.compiled)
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
