"""From a solution and its evidence to a `Model`. No rows are read here."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from slopes.compute.arrays import Floats
from slopes.data.matrices import AnyDesign
from slopes.errors import InputError
from slopes.formula.baselines import against_baselines, baseline_columns
from slopes.formula.design import Design
from slopes.inference.advice import advise
from slopes.inference.findings import Inference, holds_constant
from slopes.inference.identify import Identification
from slopes.inference.intervals import Calibration, calibrate
from slopes.moments.implicit import AnyMoments
from slopes.moments.moments import Moments
from slopes.options import Options
from slopes.results.fit import FitResult, Outcome, Quality
from slopes.results.predictor import Predictor, smearing
from slopes.rows.line import Line
from slopes.solvers.problem import Solution

HISTORY = 100


def build_result(
    design: AnyDesign,
    options: Options,
    moments: AnyMoments,
    solution: Solution,
    inference: Inference,
    found: Identification,
    dropped: Mapping[str, int],
    strength: float | None = None,
) -> FitResult:
    count, weight = int(moments.count), float(moments.weight)
    freedom = count - inference.parameters
    centred = holds_constant(design, moments)
    total = moments.squares[-1] + (0 if centred else weight * moments.mean[-1] ** 2)
    unexplained = float(inference.squares / total) if total else 1.0
    quality = Quality(
        1 - unexplained,
        1 - unexplained * (count - centred) / freedom if freedom >= 1 else None,
        float(np.sqrt(inference.squares / weight)),
        None if inference.heldout is None else float(np.sqrt(inference.heldout)),
        centred and not design.intercept,
    )
    calibration, sample = None, inference.sample
    if sample is not None and len(sample.informative) >= min(
        count / 2, 20 if inference.basis else 2
    ):
        positive = isinstance(design, Design) and design.ranges[design.formula.target][0] >= 0
        left = len(sample) if inference.basis is None else min(freedom, len(sample))
        calibration = calibrate(sample, float(max(left, 1)), positive)
    elif freedom >= 1 and inference.basis:
        calibration = Calibration.textbook(
            quality.rmse * float(np.sqrt(count / freedom)), float(freedom)
        )

    root = None if inference.basis is None else inference.basis.root * np.sqrt(weight / count)
    smear = 0.0 if not options.loss.smeared else smearing(design, sample, quality.rmse)
    estimates = coefficients(design, solution.line)
    redundant = found.dropped
    if isinstance(design, Design) and design.formula.every_level:
        estimates = against_baselines(design, estimates)
        redundant = tuple(sorted({*redundant, *baseline_columns(design)}))
    updatable = isinstance(moments, Moments) and options.loss.quadratic
    return FitResult(
        design,
        options.lasting,
        Predictor(replace(solution.line, low=None), root, calibration, smear, found.row_space),
        estimates,
        tuple(j for j in redundant if estimates[j + 1] == 0),
        inference.uncertainty,
        quality,
        _outcome(solution, weight),
        count,
        dict(dropped),
        advise(design, options, moments, solution, inference, found),
        None if strength is None else float(strength),
        solution.scale,
        replace(moments, count=count, weight=weight) if updatable else None,  # type: ignore[arg-type]
    ).without_estimates(found.unidentified)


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
    points = [
        list(run.trace.points.values())[stage > 0 :] for stage, run in enumerate(solution.runs)
    ]
    costs = np.array([point.cost for stage in points for point in stage], dtype=np.float64)
    if len(costs) > HISTORY:
        costs = costs[np.linspace(0, len(costs) - 1, HISTORY).astype(int)]
    last, history = solution.runs[-1], np.maximum(costs * solution.cost_unit / weight, 0)
    return Outcome(last.status, solution.steps, float(last.point.optimality), history)
