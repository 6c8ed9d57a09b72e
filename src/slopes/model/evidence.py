"""What the rows say of a fitted line: its standard errors, its residuals and its weak points."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from slopes.arrays import Floats, beside
from slopes.descent.bowls import descend_bowl
from slopes.errors import InputError
from slopes.formula.design import Design
from slopes.inference.audit import Audit, Influence, Residuals
from slopes.inference.diagnostics import curved_column
from slopes.inference.leverage import Basis
from slopes.inference.sandwich import (
    derivatives,
    overall_f,
    sandwich,
    standard_errors,
    whitened_layer,
)
from slopes.model.matrices import ArrayDesign
from slopes.moments.moments import Moments
from slopes.moments.whiten import Whitening, whiten
from slopes.objectives.losses import Squared
from slopes.objectives.quadratic import Bowl
from slopes.rows.block import Block, collect, settled
from slopes.rows.line import Line
from slopes.rows.matrix import Dense
from slopes.rows.source import SAMPLE_ROWS
from slopes.selection.folds import mean_errors, only
from slopes.solvers.problem import Data, Goal, Solution
from slopes.solvers.solve import solve
from slopes.solvers.squares import FEW_ROWS, with_level

AnyDesign = Design | ArrayDesign


@dataclass(frozen=True)
class Uncertainty:
    kind: str
    """One of "robust" (HC3), "hc1", "classical" and "cluster"."""
    stderr: Floats
    """The intercept's first. NaN where there is none."""
    freedom: float
    f: float | None = None
    tested: int = 0
    """How many slopes the F statistic tests."""


@dataclass(frozen=True)
class Evidence:
    squares: float
    """Σ weight residual²"""
    parameters: float
    """How many were in effect fitted. A ridge penalty makes each count for less than one."""
    basis: Basis | None
    uncertainty: Uncertainty | None = None
    heldout: float | None = None
    """The mean squared error on rows left out of the fit."""
    sample: Residuals | None = None
    influence: Influence | None = None
    alone: int = 0
    curved: int | None = None


def reported(design: AnyDesign, anchor: Floats, fitted: Floats) -> Floats:
    """From rows that belong to the level and the slopes, to those of the reported coefficients."""
    plain = fitted.copy()
    plain[..., 0, :] -= np.vecmat(anchor, fitted[..., 1:, :])
    result = plain.copy()
    for k, multiples in design.conversion.items():
        result[..., k, :] = sum(float(m) * plain[..., j, :] for j, m in multiples.items())
    return result


def examine(
    data: Data, goal: Goal, solution: Solution, design: AnyDesign, errors: str, clusters: int = 0
) -> Evidence:
    """Go over the rows once more or, where the moments say enough, over a sample of them."""
    moments, line = data.moments, solution.line
    squares = solution.squares
    if squares is None:
        squares = float(mean_errors(data, [line], Squared())[0] * moments.weight)
    if not isinstance(moments, Moments):
        return _examine_wide(data, goal, line, design, errors, clusters, squares)

    whitening, parameters = _whitening(data, moments, goal, solution)
    basis = Basis(
        line.anchor, with_level(moments, whitening, line.anchor, goal.intercept).root(whitening)
    )
    freedom = moments.count - parameters
    evidence = Evidence(squares, parameters, basis)
    if freedom < 1e-6:
        return evidence
    errors = errors if goal.penalty.absent and data.whole else "classical"
    meat = bread = None
    if data.whole:
        sample = data.rows.sample()
        audit = Audit(
            line, basis, 1.0, errors, clusters, whitening.from_rows, pooled=squares / freedom
        )
        if goal.penalty.absent and not isinstance(goal.loss, Squared):
            audit = _for_robust_loss(audit, collect(sample), goal, solution, moments.count)
        # Taken from the moments, a very small sum of squares has lost digits to cancellation.
        cancelled = solution.squares is None and squares < 1e-5 * moments.squares[-1]
        everything = errors != "classical" or cancelled or audit.curvature is not None
        rows = data.rows if everything else sample
        rows = (
            rows.densely_cut()
            if audit.rebase
            else rows.cut(max(rows.grain, 2 * rows.width, 4 * clusters))
        )
        keep = SAMPLE_ROWS / moments.count if everything else 1.0
        totals, influence, residuals, meat, bread = rows.reduce(replace(audit, keep=keep))
        if everything and solution.squares is None:
            squares = totals.squares
        heldout = (
            totals.heldout_squares / totals.heldout_weight if totals.heldout_weight > 0 else None
        )
        if heldout and not everything:  # Scale from the sample's residuals to all the rows'.
            heldout *= squares / moments.weight / (totals.squares / totals.weight)
        straight = goal.penalty.absent and squares > 1e-20 * moments.squares[-1]
        curved = curved_column(sample, moments, line, design.dense) if straight else None
        evidence = Evidence(
            squares, parameters, basis, None, heldout, residuals, influence, totals.alone, curved
        )
    if not goal.penalty.absent:
        return evidence

    frame, identity = basis.plain if whitening.from_rows else basis, np.eye(basis.root.shape[1])
    layer = identity * squares / freedom if meat is None else whitened_layer(meat, frame)
    curvature = None if bread is None else whitened_layer(bread, frame)
    if errors == "classical" and curvature is not None:  # As if every row's noise were alike.
        layer, curvature = identity * audit.pooled, identity * np.trace(curvature) / parameters
    covariance = sandwich(layer, curvature) * small_sample(errors, moments.count, freedom, clusters)
    slopes = whitening.root.T @ (moments.normal_equations(goal.intercept)[0] @ line.slopes)
    uncertainty = Uncertainty(
        errors,
        standard_errors(reported(design, line.anchor, basis.root), covariance),
        clusters - 1 if clusters else freedom,
        overall_f(slopes, covariance[1:, 1:]),
        len(slopes),
    )
    return replace(evidence, uncertainty=uncertainty)


def small_sample(errors: str, count: float, freedom: float, clusters: int) -> float:
    """The factor that makes up for residuals being smaller than the errors behind them."""
    if errors == "cluster":
        return clusters / (clusters - 1) * (count - 1) / freedom
    return count / freedom if errors == "hc1" else 1.0


def check_clusters(clusters: int, width: int) -> int:
    if clusters < 2:
        raise InputError("Clustered errors need at least 2 clusters.")
    if clusters * min(width, 2048) > 2**27:
        raise InputError(
            f"{clusters:,} clusters by {width:,} columns is past the limit of 2²⁷ sums."
        )
    return clusters


def _whitening(
    data: Data, moments: Moments, goal: Goal, solution: Solution
) -> tuple[Whitening, float]:
    """The metric of the slopes that were free to move, and the number of parameters."""
    rows = data.rows if data.whole else None
    if goal.penalty.absent:
        whitening, limit = solution.whitening, 1e3 if moments.count <= FEW_ROWS else 1e5
        assert whitening is not None
        if rows and not whitening.from_rows and whitening.inflation.max(initial=0) > limit:
            whitening = whiten(
                moments, rows, goal.intercept, limit=limit
            )  # A covariance needs more.
        return whitening, goal.intercept + whitening.root.shape[1]

    free = np.flatnonzero((solution.line.slopes != 0) | (goal.penalty.l1 == 0))
    ridge = goal.penalty.l2[free] * moments.weight
    if not isinstance(goal.loss, Squared):  # Such a loss curves by about 1 / the residuals' size.
        ridge *= np.sqrt(mean_errors(data, [solution.line], Squared())[0])
    part = whiten(moments.select(np.append(free, -1)), None, goal.intercept, ridge)
    root = np.zeros((data.rows.width, part.root.shape[1]))
    root[free] = part.root
    parameters = root.shape[1] - float(ridge @ np.vecdot(part.root, part.root))
    return Whitening(root, np.zeros(len(root))), goal.intercept + parameters


def _for_robust_loss(
    audit: Audit, sample: Block, goal: Goal, solution: Solution, count: int
) -> Audit:
    assert not isinstance(goal.loss, Squared)
    residuals = solution.line.residual(sample)
    score, curvature = derivatives(goal.loss, solution.scale, residuals, count)
    pooled = sample.total(score(residuals) ** 2) / len(sample)
    return replace(audit, score=score, curvature=curvature, pooled=pooled)


def _examine_wide(
    data: Data,
    goal: Goal,
    line: Line,
    design: AnyDesign,
    errors: str,
    clusters: int,
    squares: float,
) -> Evidence:
    """With no leverages to go by, refit without a tenth of the rows and try the fit on them."""
    count = data.moments.count
    parameters = min(goal.intercept + int(np.count_nonzero(line.slopes)), count)
    evidence = Evidence(squares, parameters, None)
    if count >= 20:
        most = only(data.rows, 0, 10, inside=False)
        most = settled(most) if len(design.dense) <= 64 else most
        trial = solve(Data.read(most, wide=True), goal).line
        audit = Audit(trial, None, keep=10 * SAMPLE_ROWS / count)
        totals, _, sample, *_ = only(data.rows, 0, 10, inside=True).reduce(audit)
        evidence = replace(evidence, heldout=totals.squares / totals.weight, sample=sample)
    columns = design.dense[data.moments.squares[design.dense] > 0]
    plain = goal.penalty.absent and isinstance(goal.loss, Squared)
    if not plain or not 0 < len(columns) <= 32 or parameters >= count:
        return evidence

    # The few numeric terms get standard errors, from their own columns of the inverse of XᵀX.
    hessian, zeros = Bowl.of(data.moments, goal.intercept).hessian, np.zeros(design.width)
    bowls = (
        Bowl(hessian, -np.eye(1, design.width, j)[0], 1 / hessian.diagonal()[j]) for j in columns
    )
    runs = [descend_bowl(bowl, goal.penalty, zeros, 1e-6) for bowl in bowls]
    if any(run.point.optimality > 1e-6 for run in runs):
        return evidence
    inverse, freedom = np.array([run.point.w for run in runs]).T, count - parameters
    errors, covariance = (
        "hc1" if errors == "robust" else errors,
        inverse[columns] * squares / freedom,
    )
    if errors != "classical":
        middle = (data.moments.mean[:-1] * goal.intercept - line.anchor) @ inverse

        def influences(block: Block) -> Block:
            pulls = block.X.times(inverse, line.anchor)
            return replace(block, X=Dense(pulls - beside(middle, pulls)), y=line.residual(block))

        flat = np.zeros(len(columns))
        basis = Basis(flat, np.diag([0, *np.ones(len(columns))]))
        audit = Audit(Line(flat, 0.0, flat), basis, 0.0, errors, clusters)
        covariance = whitened_layer(data.rows.map(influences).reduce(audit)[3], basis)[1:, 1:]
    root = np.zeros((design.width + 1, len(columns)))
    root[columns + 1, np.arange(len(columns))] = 1
    covariance = covariance * small_sample(errors, count, freedom, clusters)
    stderr = np.full(len(root), np.nan)
    stderr[columns + 1] = standard_errors(reported(design, line.anchor, root), covariance)[
        columns + 1
    ]
    return replace(
        evidence, uncertainty=Uncertainty(errors, stderr, clusters - 1 if clusters else freedom)
    )
