"""From a solution and the inference on it to a result. No rows are read here."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from slopes.compute.arrays import Floats
from slopes.compute.deferred import Deferred
from slopes.data.matrices import AnyDesign
from slopes.errors import InputError
from slopes.fitting.problem import Problem
from slopes.formula.baselines import against_baselines, baseline_columns
from slopes.formula.design import Design
from slopes.inference.advice import advise
from slopes.inference.calibrate import calibrate
from slopes.inference.findings import Inference, holds_constant
from slopes.inference.identify import Identification
from slopes.inference.intervals import Calibration
from slopes.results.fit import FitResult, Outcome, Quality
from slopes.results.predictor import Predictor, smearing, smearing_error
from slopes.rows.line import Line
from slopes.solvers.specification import Solution

HISTORY = 100
"""A result keeps the cost at so many steps."""


def build_result(
    problem: Problem, solution: Solution, inference: Inference, found: Identification
) -> FitResult:
    data, design, options = problem.data, problem.design, problem.options
    count, weight = int(data.moments.count), float(data.moments.weight)
    estimates, redundant = coefficients(design, solution.line), found.dropped
    if isinstance(design, Design) and design.formula.every_level:
        estimates = against_baselines(design, estimates)
        redundant = tuple(sorted({*redundant, *baseline_columns(design)}))

    # A result's roots are those of a row of average weight, so that its leverage can be had.
    average, uncertainty = np.sqrt(weight / count), inference.uncertainty
    if uncertainty and uncertainty.covariance:
        uncertainty = replace(uncertainty, covariance=uncertainty.covariance.rescaled(average))
    quality = _quality(problem, inference)
    basis = inference.basis if inference.trials is None or inference.trials.widens else None
    smear = smearing(design, inference.sample, quality.rmse) if options.loss.smeared else 0.0
    predictor = Predictor(
        line=replace(solution.line, low=None),
        root=None if basis is None else basis.root * average,
        calibrating=_calibration(design, inference, count, quality.rmse),
        smear=smear,
        row_space=found.row_space,
        smear_error=smearing_error(design, inference.sample, smear),
    )

    moments = data.lasting_moments if options.loss.quadratic else None
    provenance = problem.provenance
    advice = advise(
        design, options, data, solution, inference, found, provenance, problem.keys.clusters
    )
    result = FitResult(
        design=design,
        options=options.lasting,
        predictor=predictor,
        estimates=estimates,
        redundant=tuple(j for j in redundant if estimates[j + 1] == 0),
        uncertainty=uncertainty,
        quality=quality,
        outcome=_outcome(solution, weight),
        rows_used=count,
        dropped=dict(provenance.dropped),
        warnings=provenance.account.warnings + advice,  # A misread comes before all else.
        strength=None if problem.strength is None else float(problem.strength),
        scale=solution.scale,
        moments=None if moments is None else replace(moments, count=count, weight=weight),
        skipped=dict(provenance.account.skipped),
        notes=provenance.account.notes,
        validation=problem.validation,
        clusters=problem.keys.clusters,
        serial=inference.serial,
    )
    return result.without_estimates(found.unidentified)


def _quality(problem: Problem, inference: Inference) -> Quality:
    moments, centred = problem.data.moments, holds_constant(problem.design, problem.data)
    total, total_freedom = moments.squares[-1], int(moments.count) - 1
    if not centred:
        total, total_freedom = total + moments.weight * moments.mean[-1] ** 2, int(moments.count)
    unexplained = float(inference.squares / total) if total else 1.0
    freedom = int(moments.count) - inference.parameters
    return Quality(
        r2=1 - unexplained,
        adjusted_r2=1 - unexplained * total_freedom / freedom if freedom >= 1 else None,
        rmse=float(np.sqrt(inference.squares / moments.weight)),
        heldout_rmse=None if inference.heldout is None else float(np.sqrt(inference.heldout)),
        implied_constant=centred and not problem.design.intercept,
        heldout_by=inference.heldout_by,
        mean_log_weight=float(inference.mean_log_weight),
    )


def _calibration(
    design: AnyDesign, inference: Inference, count: int, rmse: float
) -> Deferred[Calibration] | None:
    """From the trials if there are enough to go by, and otherwise the textbook's.

    Most fits are never asked for an interval, so the work waits until one is.
    """
    trials, freedom = inference.trials, float(count - inference.parameters)
    deviation = rmse * float(np.sqrt(count / max(freedom, 1)))
    if trials is not None and len(trials) >= (2 if trials.draws else min(count / 2, 20)):
        return Deferred(partial(calibrate, trials, design, freedom, deviation))
    if freedom >= 1 and inference.basis:
        return Deferred.of(Calibration.textbook(deviation, freedom))
    return None


def coefficients(design: AnyDesign, line: Line) -> Floats:
    """The intercept and the slopes in the user's terms. A conversion rounds only once."""
    estimates = np.append(line.intercept, line.slopes)
    if design.conversion:
        exact = line.exact()
        try:
            for k, multiples in design.conversion.items():
                estimates[k] = sum(multiple * exact[j] for j, multiple in multiples.items())
        except OverflowError:
            raise InputError(
                "A coefficient is too large to hold. Lower the degree, or rescale."
            ) from None
    return estimates


def _outcome(solution: Solution, weight: float) -> Outcome:
    first, *later = (list(run.trace.points.values()) for run in solution.runs)
    # Each stage goes on from the last point of the one before.
    points = first + [point for stage in later for point in stage[1:]]
    costs = np.array([point.cost for point in points], dtype=np.float64)
    if len(costs) > HISTORY:
        costs = costs[np.linspace(0, len(costs) - 1, HISTORY).astype(int)]
    last, history = solution.runs[-1], np.maximum(costs * solution.cost_unit / weight, 0)
    return Outcome(last.status, solution.steps, float(last.point.optimality), history)
