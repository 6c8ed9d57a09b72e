"""The one pipeline. Every fit that has a summary goes through `fit_problem`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from slopes.descent.loop import Status
from slopes.errors import InputError, quoted
from slopes.fitting.build_result import build_result
from slopes.fitting.problem import Problem, pose
from slopes.hessians.data import Data
from slopes.inference.clustered import NeweyWest
from slopes.inference.diagnostics import is_exact
from slopes.inference.findings import Inference
from slopes.inference.identify import Identification, solve_identified
from slopes.inference.infer import derivatives_at, infer, sum_of_squares
from slopes.inference.separated import Separated
from slopes.inference.serial import Serial, serial_along
from slopes.inference.standard_errors import errors_for
from slopes.inference.working import Working
from slopes.losses.squared import OF_SQUARES
from slopes.results.fit import FitResult
from slopes.rows.keys import Keys
from slopes.rows.timeline import Timeline
from slopes.selection.folds import Folding
from slopes.solvers.specification import Solution


@dataclass(frozen=True)
class Fitted:
    """A result, with the stages that led to it."""

    result: FitResult
    solution: Solution
    inference: Inference
    working: Working | None


def fit_problem(problem: Problem) -> Fitted:
    """Descend, leaving out what the rows cannot identify; infer; and build the result."""
    return conclude(problem, *solve_identified(problem.data, problem.spec, problem.design))


def conclude(
    problem: Problem, used: Data, solution: Solution, identification: Identification
) -> Fitted:
    """All that follows the descent. The data that was `used` has zeros in the columns left out."""
    design, options, keys, spec = problem.design, problem.options, problem.keys, problem.spec
    if spec.intercept and solution.flat and solution.flat.on_limit:
        raise InputError(
            f"{quoted(design.target)} is the same in every row used, so {spec.loss.name} loss has "
            "nothing to tell apart. Check the column and any filter."
        )
    if absorbed := problem.absorbed:
        gone = np.flatnonzero(absorbed.explained.absorbed[:-1])
        identification = identification.beside_effects(gone)
        solution = (
            solution if absorbed.status is Status.CONVERGED else solution.ended(absorbed.status)
        )
    folding, clusters, serial = problem.folding, keys.clusters, None
    with used.limit_blas():
        working = Working.of(used, spec, solution, absorbed)
        if solution.edges is not None:
            left_out = (*identification.dropped, *identification.left_out.tolist())
            separated = Separated.of(used, working, design, left_out)
            identification = replace(identification, separated=separated)
        if options.errors == "robust" and working and (found := serial_in(problem, working)):
            timeline, serial = found
            if serial.stretches and problem.validation and keys.time is None:
                # The strength was chosen on folds that had their neighbours in time to go by.
                keys = Keys(time=timeline.column)
                return fit_problem(
                    pose(problem.data.rows, design, options, problem.provenance, keys=keys)
                )
            if serial.stretches:
                folding, clusters = Folding(timeline=timeline), (*clusters, serial.clusters)
                keyed = partial(serial.keyed, timeline)
                used = replace(used, rows=used.rows.map(keyed))
                own = replace(working.data, rows=working.data.rows.map(keyed))
                working = replace(working, data=own)
        errors = errors_for(options, used.rows, used.moments.count, clusters, keys)
        if isinstance(errors, NeweyWest):
            problem = replace(problem, options=replace(options, lags=errors.lags))
        # Where each time has many rows, they may also come in groups that nobody named.
        in_series = folding.timeline is not None and not folding.timeline.repeats
        streaks = options.errors == "robust" and not keys.clusters and not in_series
        inference = infer(used, spec, solution, working, design, errors, folding, streaks)
        result = build_result(problem, solution, replace(inference, serial=serial), identification)
    return Fitted(result, solution, inference, working)


def serial_in(problem: Problem, working: Working) -> tuple[Timeline, Serial] | None:
    """Along the first time in which the noise runs on, or else the first that is a time at all."""
    data, solution, first = working.data, working.solution, None
    if not problem.keys.times or is_exact(sum_of_squares(data, solution), data.moments):
        return None
    derivatives = derivatives_at(data, working.spec, solution) or OF_SQUARES
    for column in problem.keys.times:
        timeline = problem.folding.timeline or Timeline.of(problem.data.rows, column)
        if timeline.is_even(problem.data.moments.count) if column.guessed else len(timeline) > 1:
            serial = serial_along(timeline, data.rows, solution.line, derivatives, problem.keys)
            if serial.stretches:
                return timeline, serial
            first = first or (timeline, serial)
    return first
