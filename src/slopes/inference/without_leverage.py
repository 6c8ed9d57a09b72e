"""Inference where the Hessian's inverse can be had only a column at a time."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from slopes.compute.arrays import Floats, beside
from slopes.data.matrices import AnyDesign
from slopes.descent.penalised import inverse_columns
from slopes.hessians.data import Data
from slopes.inference.findings import Estimands, Inference
from slopes.inference.heldout import nested_columns
from slopes.inference.leverage import Basis
from slopes.inference.null_space import NullSpace
from slopes.inference.residual_pass import ResidualPass
from slopes.inference.sandwich import Bread, Errors
from slopes.inference.whitened import SingleFit
from slopes.moments.whiten import factor
from slopes.rows.block import Block, Rows
from slopes.rows.line import Line
from slopes.rows.matrix import Dense
from slopes.solvers.specification import Solution, Specification

FEW_TERMS = 32
"""So many numeric terms can have standard errors. Each costs a descent of its own."""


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
    if not (spec.penalty.absent and spec.loss.quadratic and few and freedom and solution.converged):
        return inference

    columns = design.dense
    if null := NullSpace.of(data, spec, solution):
        columns = np.setdiff1d(columns[~null.touched[columns]], null.constant)
    inverse = inverse_columns(data.quadratic_form(spec.intercept).hessian, columns, solution.metric)
    if inverse is None or not len(columns):
        return inference
    # What is left of those columns, once the others have explained what they can, is fitted alone.
    whitening = factor(inverse[columns]).root
    zero = np.zeros(len(columns))
    fit = SingleFit(Line(zero, 0.0, zero), Basis(zero, np.pad(whitening, (1, 0))))
    root = np.pad(inverse[columns] @ whitening, ((0, 0), (1, 0)))
    estimands = Estimands.of(design, line.anchor, root, terms=columns + 1)
    errors = errors.without_leverage().along(estimands.directions, fit)
    rows = _influences(data, spec.intercept, line, inverse)
    absorbed = parameters - len(columns) - nested_columns(data.rows, errors.clusters)
    bread = Bread(
        fit,
        count,
        freedom,
        squares / freedom,
        rows=rows,
        partialled=True,
        absorbed=max(absorbed, 0),
    )
    meat = None
    if errors.every_row:
        slices = rows.cut(max(rows.grain, errors.least_slice))
        meat = slices.reduce(ResidualPass(fit, errors, keep=0)).meat
    sandwich = errors.covariance(meat, bread)
    return replace(inference, uncertainty=estimands.uncertainty(errors.kind, sandwich, data, line))


def _influences(data: Data, intercept: bool, line: Line, inverse: Floats) -> Rows:
    """A row moves those few slopes by its residual times its centred inputs times `inverse`."""
    middle = np.zeros(inverse.shape[1])
    if intercept:
        middle = data.moments.mean_less(line.anchor) @ inverse

    def step(block: Block) -> Block:
        pulls = block.X.times(inverse, line.anchor)
        return replace(block, X=Dense(pulls - beside(middle, pulls)), y=line.residual(block))

    return data.rows.map(step)
