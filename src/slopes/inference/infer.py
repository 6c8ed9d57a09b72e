"""Inference on a fit: one more pass over its rows, or a sample where the moments say enough."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from slopes.compute.arrays import Floats, on_host
from slopes.data.matrices import AnyDesign
from slopes.hessians.data import Data
from slopes.inference.calibrate import Trials
from slopes.inference.deviance import LeftOut, OnMeanScale, deviance_of, null_deviance
from slopes.inference.diagnostics import curved_column, is_exact
from slopes.inference.findings import Estimands, Inference
from slopes.inference.heldout import nested_columns, refitted
from slopes.inference.independent import Classical
from slopes.inference.leverage import Basis
from slopes.inference.residual_pass import ResidualPass, ResidualSums
from slopes.inference.residuals import KEPT_COLUMNS, Residuals, rows_with_inputs
from slopes.inference.sandwich import Bread, Errors, Sandwich, usable
from slopes.inference.whitened import RebasedFit, SingleFit
from slopes.inference.working import Working
from slopes.losses.protocol import Derivatives, Family, SampleFit
from slopes.losses.squared import OF_SQUARES
from slopes.moments.keyed import least_slice
from slopes.moments.whiten import Whitening, factor
from slopes.objectives.exact import WithLevel
from slopes.rows.block import Block, collect
from slopes.rows.line import Line
from slopes.rows.source import SAMPLE_ROWS
from slopes.selection.folds import BY_ROWS, FOLDS, Folding
from slopes.solvers.flat import Flat
from slopes.solvers.specification import Solution, Specification
from slopes.solvers.squares import FEW_ROWS

if TYPE_CHECKING:
    from slopes.absorb.within import Absorbed

_CANCELLED = 1e-7
"""A sum of squares under this share of the sums that cancel to give it has lost its digits."""
_FELT = 0.003
"""With less leverage, a row's among the few that curve is not worth another pass."""
_LITTLE_LEVERAGE = 0.02
"""A cluster with less is hardly harder to predict without it than its rows are, one by one."""
_MOST_REFITS = 50
"""So many clusters are each held out in turn, where a refit is only a merge of small moments."""
_FEW_COLUMNS = 64
_FEW_NUMBERS = 2**18


def infer(
    data: Data,
    spec: Specification,
    solution: Solution,
    working: Working | None,
    design: AnyDesign,
    errors: Errors,
    folding: Folding,
    streaks: bool,
) -> Inference:
    """`streaks` asks whether the residuals run in streaks down the rows."""
    inference, family = Inference(0.0, 0, None), spec.loss.family
    deviance = own = None
    if family and solution.flat:
        plain, level = data, solution.flat.level if design.intercept else None
        if working and working.absorbed:
            plain, level = working.absorbed.target, Flat.of(working.absorbed.target, family).level
        deviance, own = deviance_of(
            data, family, solution.line, null_deviance(plain, family, level)
        )
    if working is not None:
        inference = _of_working(working, design, errors, streaks, own)
    if family and deviance and own:
        inference = replace(inference, deviance=deviance)
        inference = _on_mean_scale(inference, own, data, family, solution, design, working)
    if working is None:
        return inference
    if working.absorbed:
        return _beside_effects(inference, working.absorbed, data, family, solution.line, design)
    inference = _with_refits(inference, data, spec, solution, design, folding)
    if spec.loss.share_below not in (None, 0.5) and inference.trials and inference.basis:
        shift = _to_least_squares(data, solution.line, inference.basis)
        inference = replace(inference, trials=replace(inference.trials, shift=shift))
    return inference


def _beside_effects(
    inference: Inference,
    absorbed: Absorbed,
    data: Data,
    family: Family | None,
    line: Line,
    design: AnyDesign,
) -> Inference:
    from slopes.inference.effects import trials_beside

    if inference.trials is None or inference.basis is None:
        return inference
    trials = trials_beside(absorbed, data, family, line, inference.basis, design.dense)
    return replace(inference, trials=trials)


def _of_working(
    working: Working, design: AnyDesign, errors: Errors, streaks: bool, linked: OnMeanScale | None
) -> Inference:
    data, spec, solution = working.data, working.spec, working.solution
    moments, squares = data.moments, sum_of_squares(data, solution)
    if spec.penalty.absent:
        whitened = accurate_whitening(data, spec, solution)
    else:
        whitened = _penalised_whitening(data, spec, solution, squares)
    if whitened is None:
        used = int(spec.intercept) + int(np.count_nonzero(solution.line.slopes))
        return Inference(squares, min(used, moments.count), None)
    (whitening, slopes_fitted), line = whitened, solution.line
    fit = whitened_fit(data, spec, line, whitening, errors)
    constants = working.absorbed.rank if working.absorbed else int(spec.intercept)
    inference = Inference(squares, constants + slopes_fitted, fit.basis)
    if moments.count - inference.parameters < 1e-6:
        return _saturated(inference, working, design, errors, fit)
    return _with_errors(inference, working, design, errors, fit, streaks, linked)


def whitened_fit(
    data: Data, spec: Specification, line: Line, whitening: Whitening, errors: Errors
) -> SingleFit:
    root = WithLevel.of(whitening, data.moments, line.anchor, spec.intercept).root(whitening)
    # A cluster's matrices are small only in the columns as they are given.
    few = data.moments.count * data.rows.width <= _FEW_NUMBERS and not errors.clusters
    return (RebasedFit if whitening.from_rows or few else SingleFit)(line, Basis(line.anchor, root))


def _saturated(
    inference: Inference, working: Working, design: AnyDesign, errors: Errors, fit: SingleFit
) -> Inference:
    """No row is left to measure the noise by. Only a dispersion that is known gives errors."""
    if not (isinstance(errors, Classical) and errors.dispersion and working.spec.penalty.absent):
        return inference
    sandwich = errors.covariance(None, Bread(fit, working.data.moments.count, 0, errors.dispersion))
    estimands = Estimands.of(design, fit.anchor, fit.basis.root)
    sure = estimands.uncertainty(errors.kind, sandwich, working.data, fit.line)
    return replace(inference, uncertainty=sure)


def _on_mean_scale(
    inference: Inference,
    own: OnMeanScale,
    data: Data,
    family: Family,
    solution: Solution,
    design: AnyDesign,
    working: Working | None,
) -> Inference:
    """With all that was found on the working rows' scale put on that of the mean."""
    line, weight = solution.line, data.moments.weight
    freedom = working.data.moments.count - inference.parameters if working else 0
    dispersion = inference.squares / freedom if freedom >= 1 else None
    deviance = inference.deviance
    assert deviance is not None
    left_out = LeftOut.of(data, family, line, inference.basis, len(design.dense))
    heldout = left_out.deviance_ratio and left_out.deviance_ratio * deviance.total / weight
    trials = left_out.sample
    if solution.edges is not None:  # Separated rows have no noise to go by.
        trials = trials[np.flatnonzero(trials.fitted > family.mean(np.array(solution.edges[0])))]
    return replace(
        inference,
        squares=own.squares,
        heldout=left_out.squares_ratio and left_out.squares_ratio * own.squares / weight,
        sample=left_out.sample,
        trials=Trials([trials]) if dispersion and inference.basis else None,
        mean_log_weight=own.mean_log_weight,
        deviance=replace(deviance, dispersion=dispersion, heldout=heldout),
        events=own.events,
    )


def _to_least_squares(data: Data, line: Line, basis: Basis) -> Line | None:
    """One whitened step on squared loss. None where the trials do not keep every column."""
    if data.rows.width > KEPT_COLUMNS:
        return None

    def pulls(block: Block) -> Floats:
        weighted = block.weighted(line.residual(block))
        return np.append(on_host(weighted).sum(), block.X.transposed_times(weighted, line.anchor))

    step = basis.root @ (data.rows.reduce(pulls) @ basis.root)
    return Line(line.anchor, float(step[0]), step[1:])


def _with_errors(
    inference: Inference,
    working: Working,
    design: AnyDesign,
    errors: Errors,
    fit: SingleFit,
    streaks: bool,
    linked: OnMeanScale | None,
) -> Inference:
    data, spec, solution = working.data, working.spec, working.solution
    moments, line = data.moments, solution.line
    freedom = moments.count - inference.parameters
    estimands = Estimands.of(design, line.anchor, fit.basis.root)
    errors = errors.along(estimands.directions, fit)
    full = _full_pass(data, spec, solution, fit, errors)
    # A penalty biases the coefficients, so they get no standard errors.
    for_errors = full if spec.penalty.absent else None
    sums = None
    if data.whole:
        # Intervals and warnings need the residuals, even where there are no errors to gather.
        pull = full.strongest_pull if full else None
        planned = for_errors or ResidualPass(fit, Classical(), strongest_pull=pull)
        if planned.derivatives.curvature is None:
            planned = replace(planned, dispersion=inference.squares / freedom)
        planned = replace(planned, streaks=streaks and for_errors is not None)
        inference, sums = _after_pass(inference, planned, data, solution, design, fit)
    if for_errors is None:
        return replace(inference, tied=spec.penalty.absent)

    rows = fit.slices(data.rows, data.rows.grain)
    variance = inference.squares / freedom
    bread = Bread(fit, moments.count, freedom, variance, rows=rows.map(fit.as_read))
    meat = sums.meat if sums else None
    if sums and sums.curvature is not None:
        curvature, informative = fit.whitened(sums.curvature), for_errors.derivatives.informative
        bread = replace(
            bread, dispersion=for_errors.dispersion, curvature=curvature, informative=informative
        )
        if errors.needs_leverage and max(sums.most_leverage) > _FELT * informative:
            curved = Basis(fit.anchor, fit.root @ factor(curvature).root)
            again = replace(for_errors, keep=0, curved=curved)
            meat = rows.reduce(again).meat
    if working.absorbed:
        from slopes.inference.effects import sandwich_beside

        sandwich = sandwich_beside(working.absorbed, errors, meat, bread)
    else:
        sandwich = errors.covariance(meat, bread)
    if linked and sandwich.own_freedom is not None:
        capped = usable(np.minimum(sandwich.own_freedom, linked.most_freedom))
        sandwich = replace(sandwich, own_freedom=capped)
    bent = None
    if data.whole and not is_exact(inference.squares, moments):
        repeats = _design_effect(sandwich, bread) * min(SAMPLE_ROWS / moments.count, 1)
        bent = curved_column(
            data.sample, moments, line, design.dense, max(repeats, 1), bool(linked)
        )
    return replace(
        inference,
        uncertainty=estimands.uncertainty(errors.kind, sandwich, data, line),
        curved=bent,
        cluster_leverage=sandwich.cluster_leverage,
    )


def _design_effect(sandwich: Sandwich, bread: Bread) -> float:
    """About how many times larger the variances are for the rows sharing their noise."""
    if sandwich.clusters is None:
        return 1.0
    independent = np.trace(Classical().covariance(None, bread).whitened) / len(sandwich.whitened)
    expected = len(sandwich.whitened) if sandwich.bias is None else np.trace(sandwich.bias)
    return float(np.trace(sandwich.whitened) / (independent * expected or np.inf))


def _with_refits(
    inference: Inference,
    data: Data,
    spec: Specification,
    solution: Solution,
    design: AnyDesign,
    folding: Folding,
) -> Inference:
    """The held-out error from folds, wherever leaving out one row at a time would mislead."""
    count, numeric = data.moments.count, len(design.dense)
    if not data.whole or (spec.penalty.absent and inference.basis and inference.heldout is None):
        return inference
    # A penalised fit that nearly interpolates moves, without a row, further than its leverage says.
    crowded = inference.parameters > count / 4 or (
        spec.penalty.l1.any() and design.width > count / 2
    )
    by_leverage = inference.basis is not None and (spec.penalty.absent or not crowded)
    if not spec.loss.quadratic and solution.edges is None:
        spec = replace(spec, guess=solution.line)
    if way := folding.clusters:
        # A fit with an effect for each cluster can predict no other cluster.
        has_own_effects = 2 * nested_columns(data.rows, way) >= way.count - 1
        if has_own_effects or inference.cluster_leverage < _LITTLE_LEVERAGE:
            folding = BY_ROWS
        elif spec.loss.quadratic and spec.penalty.smooth and design.width <= _FEW_COLUMNS:
            folding = replace(folding, most=_MOST_REFITS) if way.count <= _MOST_REFITS else folding
    refits = None if folding.by == "folds" else refitted(data, spec, folding, numeric)
    if refits is None and not by_leverage:
        if count < 2 * FOLDS and inference.basis is None:
            return inference
        refits = refitted(data, spec, BY_ROWS, numeric)
    return inference.after(refits, widens=by_leverage)


def sum_of_squares(data: Data, solution: Solution) -> float:
    if solution.squares is not None:
        return solution.squares
    line, moments = solution.line, data.moments
    squares = float(data.mean_squared_errors([line])[0] * moments.weight)
    if data.whole and squares < _CANCELLED * (moments.squares @ np.append(line.slopes, 1) ** 2):
        return data.rows.reduce(line.squares)
    return squares


def accurate_whitening(
    data: Data, spec: Specification, solution: Solution
) -> tuple[Whitening, float] | None:
    """A metric and its rank. The solver's may be rough, but a covariance's may not."""
    whitening, limit = solution.whitening, 1e3 if data.moments.count <= FEW_ROWS else 1e5
    rough = whitening and not whitening.from_rows and not whitening.is_within(limit)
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


def derivatives_at(data: Data, spec: Specification, solution: Solution) -> Derivatives | None:
    """Those that the standard errors need. None if the loss can give none for this fit."""
    if spec.loss.quadratic:
        return OF_SQUARES
    return spec.loss.derivatives(_sample_fit(collect(data.sample), data, solution))


def _sample_fit(sample: Block, data: Data, solution: Solution) -> SampleFit:
    residual = solution.line.residual(sample)
    return SampleFit(on_host(sample.y), residual, data.moments.count, solution.scale)


def _full_pass(
    data: Data, spec: Specification, solution: Solution, fit: SingleFit, errors: Errors
) -> ResidualPass | None:
    """The pass that gathers the standard errors. None if the loss can give none for this fit."""
    if spec.loss.quadratic:
        return ResidualPass(fit, errors)
    sample = collect(data.sample)
    lying = _sample_fit(sample, data, solution)
    y, residual, derivatives = lying.y, lying.residual, spec.loss.derivatives(lying)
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
    inference: Inference,
    planned: ResidualPass,
    data: Data,
    solution: Solution,
    design: AnyDesign,
    fit: SingleFit,
) -> tuple[Inference, ResidualSums]:
    moments, squares = data.moments, inference.squares
    every_row = planned.errors.every_row or planned.derivatives.curvature is not None
    rows = data.rows if every_row else data.sample
    counts = {way.key: way.count for way in planned.errors.clusters}
    grain = max(rows.grain, 2 * rows.width, least_slice(data.sample, counts))
    rows = fit.slices(rows, grain)
    keep = SAMPLE_ROWS / moments.count if every_row else 1
    whole_rows = rows_with_inputs(len(design.dense))
    thinner = whole_rows / moments.count if whole_rows < min(moments.count, SAMPLE_ROWS) else None
    sums = rows.reduce(replace(planned, keep=keep, keep_inputs=thinner))

    if every_row and solution.squares is None:
        squares = sums.squares
    informative = sums.weight - sums.alone_weight
    heldout = sums.heldout_squares / informative if informative > 0 else None
    if heldout and not every_row:  # Scale from the sample's residuals to all the rows'.
        heldout *= squares / moments.weight / (sums.squares / sums.weight)
    sample = Residuals.joined(sums.sample)
    found = replace(
        inference,
        squares=squares,
        heldout=heldout,
        sample=sample,
        trials=Trials(sums.with_inputs),
        mean_log_weight=sums.mean_log_weight(moments.count if every_row else len(sample)),
        streak=0.0 if sums.streak is None else float(sums.streak[0] / (sums.streak[1] or 1)),
        influence=sums.influence,
        alone=int(sums.alone),
    )
    return found, sums
