"""Inference where the Hessian's inverse can be had only a column at a time."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from slopes.compute.arrays import Floats, beside
from slopes.data.matrices import AnyDesign
from slopes.descent.penalised import inverse_columns
from slopes.hessians.data import Data
from slopes.inference.covariance import Covariance
from slopes.inference.findings import Inference, uncertainty_of
from slopes.inference.null_space import NullSpace
from slopes.inference.residual_pass import ResidualPass, Residuals
from slopes.inference.standard_errors import Bread, Classical, Errors
from slopes.inference.whitened import SingleFit
from slopes.rows.block import Block, Rows, settled
from slopes.rows.line import Line
from slopes.rows.matrix import Dense
from slopes.rows.source import SAMPLE_ROWS
from slopes.selection.folds import only
from slopes.solvers.choose import solve
from slopes.solvers.specification import Solution, Specification

FEW_TERMS = 32
"""So many numeric terms can have standard errors. Each costs a descent of its own."""
_FOLDS = 10
"""One of so many folds is held out, in place of each row in turn."""


def infer_without_leverage(
    data: Data,
    spec: Specification,
    solution: Solution,
    design: AnyDesign,
    errors: Errors,
    squares: float,
) -> Inference:
    line, count, few = solution.line, data.moments.count, len(design.dense) <= FEW_TERMS
    parameters = min(int(spec.intercept) + int(np.count_nonzero(line.slopes)), count)
    inference, freedom = Inference(squares, parameters, None), count - parameters
    if count >= 2 * _FOLDS:
        inference = _with_heldout_fold(inference, data, spec, settle=few)
    if not (spec.penalty.absent and spec.loss.quadratic and few and freedom and solution.converged):
        return inference

    columns = design.dense
    if null := NullSpace.of(data, spec, solution):
        columns = np.setdiff1d(columns[~null.touched[columns]], null.constant)
    inverse = inverse_columns(data.quadratic_form(spec.intercept).hessian, columns, solution.metric)
    if inverse is None:
        return inference
    errors = errors.without_leverage()
    fit = SingleFit(Line(np.zeros(len(columns)), 0.0, np.zeros(len(columns))))
    bread = Bread(fit, count, freedom, squares / freedom, inverse=np.pad(inverse[columns], (1, 0)))
    meat = None
    if errors.every_row:
        influences = _influences(data, spec.intercept, line, inverse)
        meat = influences.reduce(ResidualPass(fit, errors, keep=0)).meat
    covariance = Covariance.of(fit.root[1:], errors.covariance(meat, bread), terms=columns + 1)
    uncertainty = uncertainty_of(covariance, errors, freedom, design, data, line)
    return replace(inference, uncertainty=uncertainty)


def _with_heldout_fold(
    inference: Inference, data: Data, spec: Specification, settle: bool
) -> Inference:
    """Refit without one fold, and try that fit on it."""
    most, test = (only(data.rows, 0, _FOLDS, inside) for inside in (False, True))
    train = data.read(settled(most) if settle else most)
    trial = solve(train, replace(spec, rough=True))
    if unknown := NullSpace.of(train, spec, trial):
        test = test.map(unknown.row_space().inside)
    fit = SingleFit(trial.line)
    sums = test.reduce(ResidualPass(fit, Classical(), _FOLDS * SAMPLE_ROWS / data.moments.count))
    if sums is None:
        return inference
    return replace(
        inference, heldout=sums.squares / sums.weight, sample=Residuals.joined(sums.sample)
    )


def _influences(data: Data, intercept: bool, line: Line, inverse: Floats) -> Rows:
    """A row moves those few slopes by its residual times its centred inputs times `inverse`."""
    middle = np.zeros(inverse.shape[1])
    if intercept:
        middle = data.moments.mean_less(line.anchor) @ inverse

    def step(block: Block) -> Block:
        pulls = block.X.times(inverse, line.anchor)
        return replace(block, X=Dense(pulls - beside(middle, pulls)), y=line.residual(block))

    return data.rows.map(step)
