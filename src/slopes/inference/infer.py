"""Gathering the evidence on a fit: one more pass, or a sample where the moments say enough."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from slopes.compute.arrays import EPSILON, Floats
from slopes.data.matrices import AnyDesign
from slopes.inference.covariance import Uncertainty, reported
from slopes.inference.diagnostics import curved_column
from slopes.inference.findings import Inference, tested_slopes
from slopes.inference.leverage import Basis
from slopes.inference.residual_pass import Findings, ResidualPass
from slopes.inference.sandwich import (
    Errors,
    derivatives,
    sandwich,
    standard_errors,
    whitened_layer,
)
from slopes.inference.without_leverage import examine_wide
from slopes.losses.squared import Squared
from slopes.moments.moments import Moments
from slopes.moments.whiten import Whitening, whiten
from slopes.rows.block import collect
from slopes.rows.line import Line
from slopes.rows.source import SAMPLE_ROWS
from slopes.selection.folds import mean_errors
from slopes.solvers.problem import Data, Solution, Specification
from slopes.solvers.squares import FEW_ROWS, with_level


def infer(
    data: Data, spec: Specification, solution: Solution, design: AnyDesign, errors: Errors
) -> Inference:
    moments, line, squares = data.moments, solution.line, solution.squares
    if squares is None:
        squares = _sum_of_squares(data, line)
    if not isinstance(moments, Moments):
        return examine_wide(data, spec, solution, design, errors, squares)

    if spec.penalty.absent:
        whitening = _accurate_whitening(data, moments, spec, solution)
        slopes_fitted: float = whitening.root.shape[1]
    else:
        whitening, slopes_fitted = _penalised_whitening(moments, spec, solution, squares)
        errors = Errors("classical")  # None are reported, so none are gathered.
    root = with_level(moments, whitening, line.anchor, spec.intercept).root(whitening)
    basis = Basis(line.anchor, root)
    inference = Inference(squares, spec.intercept + slopes_fitted, basis)
    freedom = moments.count - inference.parameters
    if freedom < 1e-6:
        return inference

    audit = ResidualPass(line, basis, errors, rebase=whitening.from_rows, pooled=squares / freedom)
    findings = None
    if data.whole:
        fitting = _for_loss(audit, data, spec, solution)
        audit = fitting or replace(audit, errors=Errors("classical"))
        inference, findings = _audited(inference, audit, data, solution)
        if fitting is None:
            return replace(inference, tied=True)
    if not spec.penalty.absent:
        return inference

    covariance = _covariance(inference, audit, findings, freedom)
    covariance *= errors.small_sample(moments.count, freedom)
    stderr = standard_errors(reported(design, line.anchor, root), covariance)
    f, tested = tested_slopes(design, moments, whitening, line.slopes, covariance[1:, 1:])
    uncertainty = Uncertainty(errors.kind, stderr, errors.freedom(freedom), f, tested)
    curved = None
    if data.whole and squares > 1e-20 * moments.squares[-1]:
        curved = curved_column(data.sample, moments, line, design.dense)
    return replace(inference, uncertainty=uncertainty, curved=curved)


def _sum_of_squares(data: Data, line: Line) -> float:
    """From the moments, unless it is so small a difference of them as to have lost its digits."""
    moments = data.moments
    squares = float(mean_errors(data, [line], Squared())[0] * moments.weight)
    sums = moments.squares @ np.append(line.slopes, 1) ** 2
    if data.whole and squares < 1e-7 * sums:
        return data.rows.reduce(lambda block: block.total(line.residual(block) ** 2))
    return squares


def _accurate_whitening(
    data: Data, moments: Moments, spec: Specification, solution: Solution
) -> Whitening:
    """A preconditioner may be rough, but a covariance may not."""
    whitening, limit = solution.whitening, 1e3 if moments.count <= FEW_ROWS else 1e5
    assert whitening is not None
    if data.whole and not whitening.from_rows and whitening.inflation.max(initial=0) > limit:
        return whiten(moments, data.rows, spec.intercept, limit=limit)
    return whitening


def _penalised_whitening(
    moments: Moments, spec: Specification, solution: Solution, squares: float
) -> tuple[Whitening, float]:
    """The metric of the slopes that were free to move, and how many they amount to."""
    free = np.flatnonzero((solution.line.slopes != 0) | (spec.penalty.l1 == 0))
    ridge = spec.penalty.l2[free] * moments.weight
    if not isinstance(spec.loss, Squared):  # Such a loss curves by about 1 / the residuals' size.
        ridge *= np.sqrt(squares / moments.weight)
    part = whiten(moments.select(np.append(free, -1)), None, spec.intercept, ridge).root
    root = np.zeros((len(solution.line.slopes), part.shape[1]))
    root[free] = part
    return Whitening(root, np.zeros(len(root))), root.shape[1] - float(
        ridge @ np.vecdot(part, part)
    )


def _for_loss(
    audit: ResidualPass, data: Data, spec: Specification, solution: Solution
) -> ResidualPass | None:
    if isinstance(spec.loss, Squared) or not spec.penalty.absent:
        return audit
    sample = collect(data.sample)
    residuals = solution.line.residual(sample)
    resolution = EPSILON * float(np.median(np.abs(sample.y)) or np.abs(sample.y).mean() or 1)
    found = derivatives(spec.loss, solution.scale, residuals, data.moments.count, resolution)
    if found is None:
        return None
    score, curvature = found
    pooled = sample.total(score(residuals) ** 2) / len(sample)
    return replace(audit, score=score, curvature=curvature, pooled=pooled)


def _audited(
    inference: Inference, audit: ResidualPass, data: Data, solution: Solution
) -> tuple[Inference, Findings]:
    moments, squares = data.moments, inference.squares
    everything = audit.errors.kind != "classical" or audit.curvature is not None
    rows = data.rows if everything else data.sample
    grain = max(rows.grain, 2 * rows.width, 4 * audit.errors.clusters)
    rows = rows.densely_cut() if audit.rebase else rows.cut(grain)
    findings = rows.reduce(replace(audit, keep=SAMPLE_ROWS / moments.count if everything else 1))

    totals, influence, sample, _, _ = findings
    if everything and solution.squares is None:
        squares = totals.squares
    heldout = totals.heldout_squares / totals.heldout_weight if totals.heldout_weight > 0 else None
    if heldout and not everything:  # Scale from the sample's residuals to all the rows'.
        heldout *= squares / moments.weight / (totals.squares / totals.weight)
    found = replace(inference, squares=squares, heldout=heldout, sample=sample)
    return replace(found, influence=influence, alone=totals.alone), findings


def _covariance(
    inference: Inference, audit: ResidualPass, findings: Findings | None, freedom: float
) -> Floats:
    """In whitened variables."""
    assert audit.basis is not None
    basis = audit.basis.plain if audit.rebase else audit.basis
    layers = findings[3:] if findings else (None, None)
    meat, bread = (None if layer is None else whitened_layer(layer, basis) for layer in layers)
    if meat is not None:
        return sandwich(meat, bread)
    identity = np.eye(basis.root.shape[1])  # Classical errors take every row's noise to be alike.
    if bread is None:
        return identity * inference.squares / freedom
    return identity * audit.pooled / (np.trace(bread) / inference.parameters) ** 2
