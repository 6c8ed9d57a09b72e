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
from slopes.inference.calibrate import calibrate, calibrate_outcomes
from slopes.inference.deviance import Deviance
from slopes.inference.findings import Inference, holds_constant
from slopes.inference.identify import Identification
from slopes.inference.intervals import Calibration
from slopes.results.fit import FitResult, Outcome, Quality
from slopes.results.predictor import Predictor, smearing, smearing_error
from slopes.rows.line import Line
from slopes.solvers.specification import Solution

HISTORY = 100
"""A result keeps the cost at so many steps."""
_FEWEST_OUTCOMES = 3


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
    if uncertainty and found.separated:
        uncertainty = replace(uncertainty, f=None, tested=0)
    if uncertainty and uncertainty.covariance:
        uncertainty = replace(uncertainty, covariance=uncertainty.covariance.rescaled(average))
    quality = _quality(problem, inference)
    basis = inference.basis if inference.trials is None or inference.trials.widens else None
    smear = smearing(design, inference.sample, quality.rmse) if options.loss.smeared else 0.0
    predictor = Predictor(
        line=replace(solution.line, low=None),
        root=None if basis is None else basis.root * average,
        calibrating=_calibration(problem, inference, quality.rmse),
        smear=smear,
        row_space=found.row_space,
        smear_error=smearing_error(design, inference.sample, smear),
        family=options.loss.family,
        finite_space=found.separated.finite_space if found.separated else None,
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
        outcome=_outcome(problem, solution, inference.deviance),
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
    absorbed = problem.absorbed
    moments = (absorbed.target if absorbed else problem.data).moments
    centred = bool(absorbed) or holds_constant(problem.design, problem.data)
    within = problem.data.moments.squares[-1] if absorbed and not inference.deviance else 0
    total, total_freedom = moments.squares[-1], int(moments.count) - 1
    if not centred:
        total, total_freedom = total + moments.weight * moments.mean[-1] ** 2, int(moments.count)
    unexplained = float(inference.squares / total) if total else 1.0
    if deviance := inference.deviance:
        unexplained = deviance.total / deviance.null if deviance.null > 0 else 1.0
    freedom = int(moments.count) - inference.parameters
    return Quality(
        r2=1 - unexplained,
        adjusted_r2=1 - unexplained * total_freedom / freedom
        if freedom >= 1 and not deviance
        else None,
        rmse=float(np.sqrt(inference.squares / moments.weight)),
        heldout_rmse=None if inference.heldout is None else float(np.sqrt(inference.heldout)),
        implied_constant=centred and not problem.design.intercept,
        heldout_by=inference.heldout_by,
        mean_log_weight=float(inference.mean_log_weight),
        deviance=deviance,
        within_r2=float(1 - inference.squares / within) if within else None,
        parameters=int(inference.parameters) if absorbed else None,
        weight=float(moments.weight),
    )


def _calibration(
    problem: Problem, inference: Inference, rmse: float
) -> Deferred[Calibration] | None:
    """From the trials if there are enough to go by, and otherwise the textbook's.

    Most fits are never asked for an interval, so the work waits until one is.
    """
    design, moments = problem.design, problem.data.moments
    count = int(moments.count)
    trials, freedom = inference.trials, float(count - inference.parameters)
    if family := problem.options.loss.family:
        assert inference.deviance is not None
        power, dispersion = family.variance_power, inference.deviance.dispersion
        if power is None or not dispersion or trials is None or len(trials) < _FEWEST_OUTCOMES:
            return None
        dispersion *= count / moments.weight
        return Deferred(partial(calibrate_outcomes, trials, design, freedom, power, dispersion))
    deviation = rmse * float(np.sqrt(count / max(freedom, 1)))
    if trials is not None and len(trials) >= (2 if trials.draws else min(count / 2, 20)):
        return Deferred(partial(calibrate, trials, design, freedom, deviation))
    if freedom >= 1 and inference.basis and not problem.absorbed:
        return Deferred.of(Calibration.textbook(deviation, freedom))
    return None


def coefficients(design: AnyDesign, line: Line) -> Floats:
    """The intercept and the slopes in the user's terms. A conversion rounds only once."""
    estimates = np.concatenate([[line.intercept], line.slopes])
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


def _outcome(problem: Problem, solution: Solution, deviance: Deviance | None) -> Outcome:
    weight = float(problem.data.moments.weight)
    runs = (*(problem.absorbed.runs if problem.absorbed else ()), *solution.runs)
    first, *later = (list(run.trace.points.values()) for run in runs)
    # Each stage goes on from the last point of the one before.
    points = first + [point for stage in later for point in stage[1:]]
    costs = np.array([point.cost for point in points], dtype=np.float64)
    if deviance:  # Descent leaves out the part of the loss that no line changes.
        penalty = weight * problem.spec.penalty.value(solution.line.slopes)
        costs += deviance.total / 2 + penalty - costs[-1]
    if len(costs) > HISTORY:
        costs = costs[np.linspace(0, len(costs) - 1, HISTORY).astype(int)]
    last, history = solution.runs[-1], np.maximum(costs * solution.cost_unit / weight, 0)
    return Outcome(
        last.status, sum(run.steps for run in runs), float(last.point.optimality), history
    )
