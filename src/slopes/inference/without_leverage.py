"""The evidence on a fit with too many columns to whiten, and so with no leverages."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from slopes.compute.arrays import Floats, Indices, beside
from slopes.data.matrices import AnyDesign
from slopes.descent.loop import Status
from slopes.descent.penalised import minimise_quadratic
from slopes.descent.point import Metric
from slopes.descent.quadratic import QuadraticForm
from slopes.inference.covariance import Uncertainty, reported
from slopes.inference.findings import Inference
from slopes.inference.leverage import Basis
from slopes.inference.null_space import NullSpace
from slopes.inference.residual_pass import ResidualPass
from slopes.inference.sandwich import Errors, standard_errors, whitened_layer
from slopes.losses.squared import Squared
from slopes.rows.block import Block, settled
from slopes.rows.line import Line
from slopes.rows.matrix import Dense
from slopes.rows.source import SAMPLE_ROWS
from slopes.selection.folds import only
from slopes.solvers.choose import solve
from slopes.solvers.problem import Data, Solution, Specification

FEW_TERMS = 32
"""So many numeric terms can have standard errors. Each costs a descent of its own."""


def examine_wide(
    data: Data,
    spec: Specification,
    solution: Solution,
    design: AnyDesign,
    errors: Errors,
    squares: float,
) -> Inference:
    line, count, few = solution.line, data.moments.count, len(design.dense) <= FEW_TERMS
    inference = Inference(
        squares, min(spec.intercept + int(np.count_nonzero(line.slopes)), count), None
    )
    if count >= 20:  # Refit without a tenth of the rows, and try that fit on them.
        most = only(data.rows, 0, 10, inside=False)
        train = Data.read(settled(most) if few else most, wide=True)
        test = only(data.rows, 0, 10, inside=True)
        trial = solve(train, replace(spec, rough=True))
        if unknown := NullSpace.of(train.moments, spec, trial):
            test = test.map(unknown.row_space().inside)
        audit = ResidualPass(trial.line, None, Errors("classical"), keep=10 * SAMPLE_ROWS / count)
        if findings := test.reduce(audit):
            totals, _, sample, _, _ = findings
            inference = replace(inference, heldout=totals.squares / totals.weight, sample=sample)

    columns, freedom = design.dense, count - inference.parameters
    if null := NullSpace.of(data.moments, spec, solution):
        columns = np.setdiff1d(columns[~null.touched[columns]], null.constant)
    plain = spec.penalty.absent and isinstance(spec.loss, Squared)
    if not (plain and few and freedom and solution.converged):
        return inference
    inverse = _inverse_columns(data, spec, columns, solution.metric)
    if inverse is None:
        return inference
    errors = Errors("hc1") if errors.kind == "robust" else errors
    covariance = inverse[columns] * squares / freedom
    if errors.kind != "classical":
        covariance = _robust_covariance(data, spec, line, inverse, errors)
    covariance *= errors.small_sample(count, freedom)

    root, stderr = np.zeros((design.width + 1, len(columns))), np.full(design.width + 1, np.nan)
    root[columns + 1] = np.eye(len(columns))
    stderr[columns + 1] = standard_errors(
        reported(design, line.anchor, root)[columns + 1], covariance
    )
    return replace(inference, uncertainty=Uncertainty(errors.kind, stderr, errors.freedom(freedom)))


def _inverse_columns(
    data: Data, spec: Specification, columns: Indices, metric: Metric | None
) -> Floats | None:
    """Some columns of (XᵀX)⁻¹, or None if there are none to be had."""
    hessian, width = QuadraticForm.of(data.moments, spec.intercept).hessian, data.rows.width
    forms = (
        QuadraticForm(hessian, -np.eye(1, width, j)[0], 1 / hessian.diagonal()[j]) for j in columns
    )
    runs = [
        minimise_quadratic(form, spec.penalty, np.zeros(width), 0, 1e-7, metric) for form in forms
    ]
    if runs and all(run.status is Status.CONVERGED for run in runs):
        return np.array([run.point.w for run in runs]).T
    return None


def _robust_covariance(
    data: Data, spec: Specification, line: Line, inverse: Floats, errors: Errors
) -> Floats:
    """A row moves those few slopes by its residual times its centred inputs times `inverse`."""
    middle = (data.moments.mean[:-1] * spec.intercept - line.anchor) @ inverse

    def influences(block: Block) -> Block:
        pulls = block.X.times(inverse, line.anchor)
        return replace(block, X=Dense(pulls - beside(middle, pulls)), y=line.residual(block))

    flat = np.zeros(inverse.shape[1])
    basis = Basis(flat, np.diag([0, *(flat + 1)]))
    meat = data.rows.map(influences).reduce(
        ResidualPass(Line(flat, 0.0, flat), basis, errors, keep=0)
    )[3]
    assert meat is not None
    return whitened_layer(meat, basis)[1:, 1:]
