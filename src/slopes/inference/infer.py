"""Inference on a fit: one more pass over its rows, or a sample where the moments say enough."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from slopes.compute.arrays import on_host
from slopes.data.matrices import AnyDesign
from slopes.hessians.data import Data
from slopes.inference.covariance import Covariance
from slopes.inference.diagnostics import curved_column, is_exact
from slopes.inference.findings import Inference, uncertainty_of
from slopes.inference.leverage import Basis
from slopes.inference.residual_pass import ResidualPass, Residuals, ResidualSums
from slopes.inference.standard_errors import Bread, Classical, Errors
from slopes.inference.whitened import SingleFit
from slopes.inference.without_leverage import infer_without_leverage
from slopes.losses.protocol import SampleFit
from slopes.moments.whiten import Whitening
from slopes.objectives.exact import WithLevel
from slopes.rows.block import collect
from slopes.rows.source import SAMPLE_ROWS
from slopes.solvers.specification import Solution, Specification
from slopes.solvers.squares import FEW_ROWS

_CANCELLED = 1e-7
"""A sum of squares under this share of the sums that cancel to give it has lost its digits."""


def infer(
    data: Data, spec: Specification, solution: Solution, design: AnyDesign, errors: Errors
) -> Inference:
    moments, line, squares = data.moments, solution.line, _sum_of_squares(data, solution)
    if spec.penalty.absent:
        whitened = _accurate_whitening(data, spec, solution)
    else:
        whitened = _penalised_whitening(data, spec, solution, squares)
    if whitened is None:
        return infer_without_leverage(data, spec, solution, design, errors, squares)

    whitening, slopes_fitted = whitened
    root = WithLevel.of(whitening, moments, line.anchor, spec.intercept).root(whitening)
    fit = SingleFit(line, Basis(line.anchor, root), rebase=whitening.from_rows)
    inference = Inference(squares, int(spec.intercept) + slopes_fitted, fit.basis)
    freedom = moments.count - inference.parameters
    if freedom < 1e-6:
        return inference

    full = _full_pass(data, spec, solution, fit, errors)
    # A penalty biases the coefficients, so they get no standard errors.
    for_errors = full if spec.penalty.absent else None
    sums = None
    if data.whole:
        # Intervals and warnings need the residuals, even where there are no errors to gather.
        pull = full.strongest_pull if full else None
        planned = for_errors or ResidualPass(fit, Classical(), strongest_pull=pull)
        if planned.derivatives.curvature is None:
            planned = replace(planned, dispersion=squares / freedom)
        inference, sums = _after_pass(inference, planned, data, solution, fit.rebase)
    if for_errors is None:
        return replace(inference, tied=spec.penalty.absent)

    bread = Bread(fit, moments.count, freedom, inference.squares / freedom)
    if sums and sums.curvature is not None:
        curvature = fit.whitened(sums.curvature)
        bread = replace(bread, dispersion=for_errors.dispersion, curvature=curvature)
    meat = sums.meat if sums else None
    covariance = Covariance.of(root, errors.covariance(meat, bread))
    curved = None
    if data.whole and not is_exact(squares, moments):
        curved = curved_column(data.sample, moments, line, design.dense)
    uncertainty = uncertainty_of(covariance, errors, freedom, design, data, line)
    return replace(inference, uncertainty=uncertainty, curved=curved)


def _sum_of_squares(data: Data, solution: Solution) -> float:
    if solution.squares is not None:
        return solution.squares
    line, moments = solution.line, data.moments
    squares = float(data.mean_squared_errors([line])[0] * moments.weight)
    if data.whole and squares < _CANCELLED * (moments.squares @ np.append(line.slopes, 1) ** 2):
        return data.rows.reduce(line.squares)
    return squares


def _accurate_whitening(
    data: Data, spec: Specification, solution: Solution
) -> tuple[Whitening, float] | None:
    """A metric and its rank. The solver's may be rough, but a covariance's may not."""
    whitening, limit = solution.whitening, 1e3 if data.moments.count <= FEW_ROWS else 1e5
    rough = whitening and not whitening.from_rows and whitening.inflation.max(initial=0) > limit
    if rough and data.whole:
        whitening = data.whitening(spec.intercept, limit)
    return None if whitening is None else (whitening, whitening.root.shape[1])


def _penalised_whitening(
    data: Data, spec: Specification, solution: Solution, squares: float
) -> tuple[Whitening, float] | None:
    """The metric of the slopes that were free to move, and how many they amount to."""
    free = np.flatnonzero((solution.line.slopes != 0) | (spec.penalty.l1 == 0))
    ridge = spec.penalty.l2[free] * data.moments.weight
    if not spec.loss.quadratic:  # Such a loss curves by about 1 / the residuals' size.
        ridge *= np.sqrt(squares / data.moments.weight)
    part = data.whitening_among(free, spec.intercept, ridge)
    if part is None:
        return None
    root = np.zeros((data.rows.width, part.root.shape[1]))
    root[free] = part.root
    shrunk = float(ridge @ np.vecdot(part.root, part.root))
    return Whitening(root, np.zeros(len(root))), root.shape[1] - shrunk


def _full_pass(
    data: Data, spec: Specification, solution: Solution, fit: SingleFit, errors: Errors
) -> ResidualPass | None:
    """The pass that gathers the standard errors. None if the loss can give none for this fit."""
    if spec.loss.quadratic:
        return ResidualPass(fit, errors)
    sample = collect(data.sample)
    y, residual = on_host(sample.y), solution.line.residual(sample)
    derivatives = spec.loss.derivatives(SampleFit(y, residual, data.moments.count, solution.scale))
    if derivatives is None:
        return None
    score, pull = derivatives.score(y, residual), None
    if derivatives.curvature is not None:
        with np.errstate(all="ignore"):  # As in any pass, a far row's curvature may underflow.
            pull = float(np.abs(score).max() / derivatives.curvature(y, residual, 0 * y).mean())
    dispersion = sample.total(score**2) / len(sample)
    return ResidualPass(
        fit, errors, derivatives=derivatives, dispersion=dispersion, strongest_pull=pull
    )


def _after_pass(
    inference: Inference, planned: ResidualPass, data: Data, solution: Solution, densely: bool
) -> tuple[Inference, ResidualSums]:
    moments, squares = data.moments, inference.squares
    every_row = planned.errors.every_row or planned.derivatives.curvature is not None
    rows = data.rows if every_row else data.sample
    grain = max(rows.grain, 2 * rows.width, planned.errors.least_slice)
    rows = rows.densely_cut() if densely else rows.cut(grain)
    sums = rows.reduce(replace(planned, keep=SAMPLE_ROWS / moments.count if every_row else 1))

    if every_row and solution.squares is None:
        squares = sums.squares
    informative = sums.weight - sums.alone_weight
    heldout = sums.heldout_squares / informative if informative > 0 else None
    if heldout and not every_row:  # Scale from the sample's residuals to all the rows'.
        heldout *= squares / moments.weight / (sums.squares / sums.weight)
    found = replace(
        inference,
        squares=squares,
        heldout=heldout,
        sample=Residuals.joined(sums.sample),
        influence=sums.influence,
        alone=int(sums.alone),
    )
    return found, sums
