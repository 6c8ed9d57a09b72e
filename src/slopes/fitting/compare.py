"""Several formulas on the same rows and the same folds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from slopes.checks import check_range
from slopes.columns import Place
from slopes.compute.arrays import Floats, Indices
from slopes.data.dataset import Dataset, open_dataset, refuse_effects
from slopes.data.encoding import KeyReaders, encode
from slopes.data.plot_sample import plot_sample_of
from slopes.data.row_spec import Prepared
from slopes.errors import InputError, quoted
from slopes.fitting.pipeline import Fitted, fit_problem, serial_in
from slopes.fitting.problem import Problem, cross_validate
from slopes.formula.arithmetic import undo
from slopes.formula.design import Design
from slopes.formula.expression import tree
from slopes.hessians.kinds import read, require_dense
from slopes.inference.heldout import Trained, predicted_by_fold
from slopes.inference.residuals import ALONE
from slopes.inference.standard_errors import check_clusters
from slopes.losses.protocol import Loss
from slopes.moments.gather import moments_of
from slopes.moments.moments import Moments
from slopes.options import Options
from slopes.results.comparison import Candidate, ComparisonResult
from slopes.results.predictor import own_units, predicted_name
from slopes.rows.block import Block
from slopes.rows.keys import Keys, TimeColumn
from slopes.rows.matrix import Dense
from slopes.rows.source import Source, grain_for, merge_all
from slopes.selection.folds import BY_ROWS, FOLDS, Folding, moments_by_fold, split

MAX_FOLDS = 100


def compare_formulas(
    formulas: Sequence[str], data: object, folds: int | Literal["loo"], options: Options
) -> ComparisonResult:
    if isinstance(formulas, str) or not len(formulas):
        raise InputError("Give the formulas to compare as a list.")
    if folds != "loo":
        check_range('folds, unless it is "loo",', folds, 2, MAX_FOLDS, closed=True)
        folds = int(folds)
    elif not options.cluster and (not options.loss.quadratic or options.lasso_share):
        raise InputError(
            "Leaving out each row needs squared loss and no lasso. Give a number of folds."
        )
    with open_dataset(list(formulas), data, options, for_pictures=True) as dataset:
        refuse_effects(dataset, "compare")
        targets = [predicted_name(f, options.loss) for f in dataset.row_spec.formulas]
        for other in set(targets) - {targets[0]}:
            raise InputError(
                f"The formulas predict both {quoted(targets[0])} and {quoted(other)}. Choose one."
            )
        keys = dataset.keys()
        check_clusters(keys)
        contest = _Contest.of(dataset, keys, folds)
        if folds != "loo" and (time := contest.time_left_in_noise()):
            contest = _Contest.of(dataset, Keys(time=time), folds)
        folding, stats = contest.folding, dataset.stats
        return ComparisonResult(
            contest.candidates,
            targets[0],
            "loo" if folding is None else min(folding.count, stats.used),
            stats.used,
            dict(stats.dropped),
            dataset.account,
            plot_sample_of(dataset),
            "rows" if folding is None else folding.by,
            None if folding is None else folding.column,
        )


@dataclass(frozen=True)
class _Contest:
    folding: Folding | None
    """None leaves out each row in turn."""
    entrants: list[_Entrant]
    candidates: tuple[Candidate, ...]

    @classmethod
    def of(cls, dataset: Dataset, keys: Keys, folds: int | Literal["loo"]) -> _Contest:
        folding = _folding(dataset, keys, folds)
        count = len(dataset.row_spec.formulas)
        entrants = [_enter(dataset, k, keys, folding) for k in range(count)]
        parts: Source[Prepared] = Source(dataset.store, 0, grain_for(len(dataset.row_spec.fields)))
        readers, loss = dataset.key_readers(keys), dataset.options.loss
        scores = parts.reduce(partial(_score, entrants, loss, folding, readers))
        return cls(folding, entrants, _judge(entrants, scores, folding))

    def time_left_in_noise(self) -> TimeColumn | None:
        """An input along which even the best formula's residuals run on.

        A formula that is too simple leaves such residuals in any data, so it does not count.
        """
        excesses = [candidate.excess for candidate in self.candidates]
        best = self.entrants[int(np.argmin(excesses))]
        if not best.problem.keys.possible_times or best.fitted.working is None:
            return None
        found = serial_in(best.problem, best.fitted.working)
        return found[0].column if found and found[1].stretches else None


def _folding(dataset: Dataset, keys: Keys, folds: int | Literal["loo"]) -> Folding | None:
    if folds != "loo":
        return Folding.of(dataset.rows(dataset.design(), keys), keys, folds)
    if keys.time or (keys.clusters and keys.clusters[0].count > MAX_FOLDS):
        raise InputError(
            f'"loo" takes no time, and at most {MAX_FOLDS} clusters. Give a number of folds.'
        )
    return Folding(MAX_FOLDS, keys.clusters[0]) if keys.clusters else None


@dataclass(frozen=True)
class _Entrant:
    problem: Problem
    design: Design
    fitted: Fitted
    trained: dict[int, Trained]
    """The fit without each fold."""

    @property
    def cost(self) -> float:
        inference, moments = self.fitted.inference, self.problem.data.moments
        if inference.deviance:
            return float(inference.deviance.total / (2 * moments.weight))
        return float(inference.squares / (2 * moments.squares[-1] or 1))

    def predictions(self, part: Prepared, folds: Indices | None) -> tuple[Floats, Floats, Floats]:
        """The target, the fit to all the rows, and the fit without the row, as a loss takes them.

        That is in the target's own units, unless there is a link.
        """
        block, predictor = encode(self.design, {}, part), self.fitted.result.predictor
        fitted, basis = predictor.line.predict(block.X), self.fitted.inference.basis
        if folds is not None:
            heldout = predicted_by_fold(self.trained, folds, block)[0]
        else:
            assert basis is not None
            leverage = block.weighted(basis.leverage(block.X))
            heldout = block.y - (block.y - fitted) / (1 - leverage)
            # Without a row that has a coefficient to itself, nothing better than the mean is known.
            flat = self.problem.data.moments.mean[-1] + (block.y - block.net_y)
            heldout = np.where(leverage > 1 - ALONE, flat, heldout)
        if predictor.family:
            return block.y, fitted, heldout
        smeared = (own_units(self.design, values, predictor.smear) for values in (fitted, heldout))
        return undo(tree(self.design.formula.target), block.y), *smeared  # type: ignore[return-value]


def _enter(dataset: Dataset, number: int, keys: Keys, folding: Folding | None) -> _Entrant:
    options = dataset.options
    design = dataset.design(number, raw_powers=options.penalty is not None)
    rows, strength = dataset.rows(design, keys), options.strength
    if folding is None:
        too_wide = "There are too many columns to leave out each row. Give a number of folds."
        require_dense(design.width, too_wide)
    usual = replace(folding or BY_ROWS, most=FOLDS)
    if options.cross_validated:
        strength = cross_validate(rows, design, options, usual)[1].best
    if usual.by == "folds" and not options.loss.family:  # Independent rows need no second pass.
        options = replace(options, errors="classical")
    data, parts = (read(rows), {}) if folding is None else split(rows, folding)
    problem = Problem.of(data, design, options, strength, dataset.provenance)
    problem = replace(problem, keys=keys, folding=usual)
    trained = {k: Trained.on(fold.train, problem.spec) for k, fold in parts.items()}
    return _Entrant(problem, design, fit_problem(problem), trained)


def _score(
    entrants: list[_Entrant],
    loss: Loss,
    folding: Folding | None,
    readers: KeyReaders,
    part: Prepared,
) -> tuple[Moments | None, ...]:
    """The moments of each row's training square, held-out square and held-out loss, by formula.

    Where a fold's rows may share their noise, each fold has its own.
    """
    scores = np.empty((3, len(entrants), len(part)))
    mean = loss.family.mean if loss.family else np.asarray
    keys = {key: read(part) for key, read in readers.items()}
    X, place = Dense(scores.reshape(-1, len(part)).T), Place(part.positions)
    block = Block(X, np.empty(len(part)), part.weights, part.positions, place, keys, part.compiled)
    folds = None if folding is None else folding.folds_of(block)
    for k, entrant in enumerate(entrants):
        y, fitted, heldout = entrant.predictions(part, folds)
        scores[:, k] = (y - mean(fitted)) ** 2, (y - mean(heldout)) ** 2, loss.error(y, heldout)
    block = replace(block, y=y)
    if folding is None or folding.by == "folds":
        return (moments_of(block),)
    return moments_by_fold(moments_of, folding, block)


def _held_out(scores: tuple[Moments | None, ...], folding: Folding | None) -> tuple[Floats, Floats]:
    """The mean scores of the rows that were held out, and the covariance of those means."""
    tested = range(1) if folding is None or folding.by == "folds" else folding.tested
    folds = [own for k, own in enumerate(scores) if own is not None and k in tested]
    every = merge_all(folds)
    if len(folds) == 1:  # There are only its rows to go by.
        return every.mean, every.cross / every.weight / (every.count - 1)
    pulls = np.array([(own.mean - every.mean) * own.weight / every.weight for own in folds])
    return every.mean, pulls.T @ pulls * len(folds) / (len(folds) - 1)


def _judge(
    entrants: list[_Entrant], scores: tuple[Moments | None, ...], folding: Folding | None
) -> tuple[Candidate, ...]:
    every, count = merge_all(scores), len(entrants)
    with np.errstate(all="ignore"):
        means, covariance = _held_out(scores, folding)
        training = np.nan_to_num(every.mean[:count], nan=np.inf)
        heldout, losses = np.nan_to_num(means[count:-1].reshape(2, -1), nan=np.inf)
        best, own = int(losses.argmin()), covariance[2 * count : -1, 2 * count : -1]
        paired = np.sqrt(np.maximum(own.diagonal() - 2 * own[best] + own[best, best], 0))
        stderr = np.sqrt(covariance.diagonal()[count : 2 * count] / np.maximum(4 * heldout, 1e-300))
    variance = every.squares[-1] / every.weight or 1.0
    excess, parameters = losses - losses[best], [_parameters(e.fitted) for e in entrants]
    linked = entrants[0].problem.spec.loss.family is not None
    rounding = 1e-12 * losses[best] if linked else 1e-20 * variance
    near = [k for k in range(count) if k == best or excess[k] <= paired[k] + rounding]
    chosen = min(near, key=lambda k: (round(parameters[k], 6), excess[k]))
    return tuple(
        Candidate(
            formula=entrant.design.formula.text,
            parameters=parameters[k],
            cost=entrant.cost,
            training_rmse=float(np.sqrt(training[k])),
            heldout_rmse=float(np.sqrt(heldout[k])),
            heldout_stderr=float(stderr[k]),
            heldout_cost=float(heldout[k] / (2 * variance)),
            excess=float(excess[k]),
            excess_stderr=float(paired[k]),
            chosen=k == chosen,
            model=entrant.fitted.result,
            heldout_deviance=float(losses[k]) if linked else None,
            deviance_stderr=float(np.sqrt(own[k, k])) if linked else None,
        )
        for k, entrant in enumerate(entrants)
    )


def _parameters(fitted: Fitted) -> float:
    """An infinite coefficient counts too."""
    return len(fitted.result.coef) if fitted.result.separated else fitted.inference.parameters
