"""A family's loss: Newton's steps, from the fit to a sample where there are many rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from slopes.compute.arrays import Floats
from slopes.descent.hessian import Conditioning
from slopes.descent.loop import Run, Status, Stop, minimise
from slopes.descent.newton import Newton
from slopes.errors import InputError
from slopes.hessians.data import Data
from slopes.moments.margins import anchor_of
from slopes.moments.scaling import Scaling
from slopes.moments.whiten import Whitening
from slopes.objectives.deviance import DevianceObjective, DeviancePoint
from slopes.objectives.exact import WithLevel
from slopes.rows.block import Block, collect, hold, settled_if_small
from slopes.rows.line import Line
from slopes.rows.matrix import Mixed
from slopes.solvers.flat import Flat
from slopes.solvers.separation import FAR, Separation, Solve
from slopes.solvers.specification import Solution, Specification

TOLERANCE, _ROUGH_TOLERANCE = 1e-6, 3e-3
"""The step that shows it is then taken too, and leaves a tenth of that or far less."""
_FINE_TOLERANCE, _SMALL = 1e-9, 2**19
"""An unpenalised fit is read to its last digits. On so few numbers they cost next to nothing."""
_FAR_DAMPING, _NEAR_DAMPING = 0.1, 1e-3
_STEPS_A_ROUND, _ROUNDS = 7, 40
"""After each round that has not reached the minimum, it asks whether there is one."""
_SAMPLED = 16
"""One row in so many is in the sample that gives the start."""
_ROWS_A_COLUMN, _FEWEST_SAMPLED, _MOST_SAMPLED = 50, 2000, 2**16


def fit_deviance(
    solve: Solve,
    data: Data,
    spec: Specification,
    whitening: Whitening | None = None,
    found: Conditioning | None = None,
) -> Solution:
    """`solve` fits the rows that are left, if some prove to be separated.

    Wide data comes with what was `found` of its flat directions.
    """
    is_small = spec.penalty.absent and data.moments.count * data.rows.width <= _SMALL
    tolerance = _FINE_TOLERANCE if is_small or spec.fine else TOLERANCE
    tolerance = _ROUGH_TOLERANCE if spec.rough else tolerance
    objective = _objective(data, spec, found, tolerance)
    data, flat, runs = objective.data, Flat.of(objective.data, objective.loss), tuple[Run, ...]()
    null = found.null if found else None
    with np.errstate(all="ignore"):  # A step that overflows is not taken.
        if spec.intercept and flat.on_limit:
            return replace(_on_limit(objective, flat), whitening=whitening)
        for run in _rounds(objective, *_start(objective, spec, flat)):
            runs = (*runs, run)
            solution = Solution(_line_of(objective, run), runs, whitening, null=null, flat=flat)
            if not solution.converged and spec.penalty.absent:
                step = objective.line(_point_of(run).step)
                if separation := Separation.along(step, data, spec, solve):
                    return separation.solution(solution, data, spec, solve, flat.level)
    return solution.uncertified() if found and not found.least_curvature else solution


def deviance_path(data: Data, spec: Specification, strengths: Floats) -> list[Line]:
    """Strongest first. Each descent goes on from the last one's point, and with its Hessian."""
    strongest = replace(spec, penalty=spec.penalty * strengths[0])
    objective, lines = _objective(data, strongest, None, _ROUGH_TOLERANCE), []
    flat = Flat.of(objective.data, objective.loss)
    with np.errstate(all="ignore"):
        if spec.intercept and flat.on_limit:
            return [_on_limit(objective, flat).line] * len(strengths)
        point = objective.at(_flat_point(objective, flat), _NEAR_DAMPING)
        for strength in strengths:
            objective, point = objective.under(spec.penalty * (strength * objective.weight), point)
            *_, run = _rounds(objective, point, _NEAR_DAMPING)
            lines.append(_line_of(objective, run))
            point = _point_of(run)
    return lines


def at_flat_line(data: Data, spec: Specification) -> tuple[Floats, float]:
    """The mean loss's gradient by the slopes there, and its mean curvature."""
    free = replace(spec, penalty=spec.penalty * 0)
    objective = _objective(data, free, None, TOLERANCE)
    with np.errstate(all="ignore"):
        point = objective.at(_flat_point(objective, Flat.of(data, objective.loss)), 0.0)
    gradient = point.gradient[1:] - objective.metric.away * point.gradient[0]
    return gradient / objective.weight, float(point.curvature.moments.weight / objective.weight)


def _objective(
    data: Data, spec: Specification, found: Conditioning | None, tolerance: float
) -> DevianceObjective:
    assert spec.loss.family is not None
    moments, anchor = data.moments, anchor_of(data.moments, spec.intercept)
    if data.rows.steps:
        data = replace(data, rows=settled_if_small(data.rows, moments.count))
    slopes = found.metric if found else Scaling(np.ones_like(anchor))
    metric, penalty = WithLevel.of(slopes, moments, anchor, spec.intercept), spec.penalty
    return DevianceObjective(
        data, penalty * moments.weight, anchor, metric, 0.0, anchor, spec.loss.family, tolerance
    )


def overflow_at_start() -> InputError:
    return InputError(
        "The loss overflows at the start. An offset is on the scale of the link, so an exposure "
        "goes in as offset(log(years))."
    )


def _rounds(objective: DevianceObjective, point: DeviancePoint, damping: float) -> Iterator[Run]:
    if not np.isfinite(point.cost):
        raise overflow_at_start()
    for _ in range(_ROUNDS):
        stop = Stop(objective.tolerance, _STEPS_A_ROUND)
        yield (run := minimise(objective, Newton(damping), point, stop))
        if run.status is not Status.OUT_OF_STEPS:
            return
        point, damping = _point_of(run), _NEAR_DAMPING


def _point_of(run: Run) -> DeviancePoint:
    assert isinstance(run.point, DeviancePoint)
    return run.point


def _line_of(objective: DevianceObjective, run: Run) -> Line:
    point = _point_of(run)
    return objective.line(point.w + point.step if run.status is Status.CONVERGED else point.w)


def _flat_point(objective: DevianceObjective, flat: Flat) -> Floats:
    return np.append(flat.level if objective.intercept else 0.0, np.zeros_like(objective.anchor))


def _on_limit(objective: DevianceObjective, flat: Flat) -> Solution:
    """Every target is the same 0 or 1, as a fold's may be. The intercept alone separates them."""
    w = _flat_point(objective, flat)
    w[0] += (2 * FAR) * (1 if flat.mean > 0 else -1)
    run = minimise(objective, Newton(0.0), objective.at(w, 0.0), Stop(0.0, 0))
    edges = flat.level - FAR, flat.level + FAR
    return Solution(objective.line(w), (run,), flat=flat, edges=edges).ended(Status.SEPARATED)


def _start(
    objective: DevianceObjective, spec: Specification, flat: Flat
) -> tuple[DeviancePoint, float]:
    """With the damping that suits it."""
    w, moments, rows = _flat_point(objective, flat), objective.data.moments, objective.data.rows
    if spec.guess is not None:
        near = objective.line(0 * w).plus(spec.guess)
        return objective.at(np.append(near.level, near.slopes), _NEAR_DAMPING), _NEAR_DAMPING
    size = min(moments.count // _SAMPLED, _MOST_SAMPLED, 8 * rows.grain)
    if size >= max(_FEWEST_SAMPLED, _ROWS_A_COLUMN * rows.width):
        sample = collect(rows.sample(size).cut(2 * size))
        if (point := _fit_to_sample(objective, sample, w)) is not None:
            noise = float(np.sqrt(len(w) / len(sample)))
            start = objective.at(point.w + point.step, _NEAR_DAMPING, point, noise)
            if start.optimality < 1:
                return start, _NEAR_DAMPING
    return objective.at(w, _FAR_DAMPING), _FAR_DAMPING


def _fit_to_sample(whole: DevianceObjective, sample: Block, w: Floats) -> DeviancePoint | None:
    """Its rows are weighted to stand for all. None if it does not soon reach a minimum."""
    weights = sample.weighted(np.ones(len(sample)))
    share = weights.sum() / whole.weight
    rows = hold(replace(sample, weights=weights / share)).cut(whole.data.rows.grain)
    penalty = replace(whole.penalty, l2=whole.penalty.l2 + _prior(sample) * weights.mean() / share)
    data = replace(whole.data, rows=rows)
    objective = replace(whole, data=data, penalty=penalty, tolerance=0.1)
    stop = Stop(objective.tolerance, _STEPS_A_ROUND)
    run = minimise(objective, Newton(_FAR_DAMPING), objective.at(w, _FAR_DAMPING), stop)
    return _point_of(run) if run.status is Status.CONVERGED else None


def _prior(sample: Block) -> Floats:
    """A sample may separate a rare level by chance. This ridge holds its effect to about ±1."""
    if not isinstance(sample.X, Mixed):
        return np.zeros(sample.X.shape[1])
    entries, width = sample.X.sparse, sample.X.shape[1]
    squares = np.bincount(entries.indices, entries.data**2, width)
    return squares / np.maximum(np.bincount(entries.indices, entries.data != 0, width), 1)
