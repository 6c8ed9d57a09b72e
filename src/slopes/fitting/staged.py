"""A small least-squares fit in stages: the coefficients now; their errors, or the rest, on demand.

Degrees of freedom, held-out errors and warnings take most of such a fit's time, and a loop over
thousands of fits seldom reads them.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from slopes.compute.arrays import Floats
from slopes.compute.deferred import Deferred
from slopes.fitting.build_result import coefficients
from slopes.fitting.pipeline import conclude, fit_problem
from slopes.fitting.problem import Problem, with_times
from slopes.inference.covariance import Covariance
from slopes.inference.identify import solve_identified
from slopes.inference.infer import accurate_whitening, sum_of_squares, whitened_fit
from slopes.inference.residual_pass import ResidualPass
from slopes.inference.sandwich import Bread, Errors
from slopes.inference.standard_errors import of_independent_rows
from slopes.inference.uncertainty import BESIDES_STDERR, Uncertainty
from slopes.options import Options
from slopes.results.fit import DIAGNOSED, FitResult
from slopes.rows.block import Block, Rows, collect, hold
from slopes.rows.matrix import Dense
from slopes.rows.source import Held
from slopes.solvers.specification import Solution


def own_copy(rows: Rows, options: Options) -> Rows | None:
    """The rows in memory of our own, if their fit can go in stages. The caller's may change."""
    if options.penalty or not options.loss.quadratic or rows.on_device:
        return None
    if not isinstance(rows.store, Held) or not isinstance(given := rows.store.parts[0], Block):
        return None
    if given.compiled or given.keys or not isinstance(given.X, Dense):
        return None
    block = collect(rows) if rows.steps else given
    X = Dense(np.array(block.X.minus(), order="F"))
    weights = None if block.weights is None else block.weights.copy()
    return hold(Block(X, block.y.astype(np.float64), weights, block.positions, block.place))


def fit_in_stages(problem: Problem) -> FitResult:
    """The problem's rows are an `own_copy`."""
    used, solution, found = solve_identified(problem.data, problem.spec, problem.design)
    if found.row_space:  # Some columns are redundant, which bears on the coefficients.
        return fit_problem(with_times(problem)).result
    timed = Deferred(partial(with_times, problem))
    whole = Deferred(lambda: conclude(timed.get(), timed.get().data, solution, found).result)
    uncertainty: Any = Deferred(lambda: _uncertainty(timed.get(), solution, whole))
    return FitResult(
        design=problem.design,
        options=problem.options.lasting,
        estimates=coefficients(problem.design, solution.line),
        redundant=(),
        uncertainty=uncertainty,
        rows_used=int(used.moments.count),
        dropped=dict(problem.provenance.dropped),
        strength=None,
        scale=None,
        **{name: whole.part(name) for name in DIAGNOSED},
    )


def _uncertainty(
    problem: Problem, solution: Solution, whole: Deferred[FitResult]
) -> Uncertainty | None:
    """Anything out of the ordinary is left to the whole pipeline."""
    count, design = int(problem.data.moments.count), problem.design
    freedom = count - design.width - int(design.intercept)
    errors = of_independent_rows(problem.options.errors, count)
    ordinary = freedom >= 1 and not problem.keys.times
    stderr = _stderr(problem, solution, errors, freedom) if ordinary else None
    if stderr is None or not stderr.max() < np.inf:
        return whole.get().uncertainty
    rest = map(whole.part("uncertainty").part, BESIDES_STDERR)
    return Uncertainty(errors.kind, stderr, float(freedom), *rest)


def _stderr(problem: Problem, solution: Solution, errors: Errors, freedom: int) -> Floats | None:
    """None if a column is redundant, or a row fits itself."""
    data, spec, line = problem.data, problem.spec, solution.line
    whitened = accurate_whitening(data, spec, solution)
    if whitened is None or whitened[0].redundant:
        return None
    fit = whitened_fit(data, spec, line, whitened[0], errors)
    if errors.every_row:
        squares, alone, meat = data.rows.reduce(ResidualPass(fit, errors).for_errors)
    else:
        squares, alone, meat = sum_of_squares(data, solution), 0, None
    if alone:
        return None
    sandwich = errors.covariance(meat, Bread(fit, data.moments.count, freedom, squares / freedom))
    covariance = Covariance(np.arange(data.rows.width + 1), fit.basis.root, sandwich.whitened)
    return covariance.stderr(problem.design, line.anchor)
