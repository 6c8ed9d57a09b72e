"""The one pipeline. Every fit that has a summary goes through `fit_problem`."""

from __future__ import annotations

from dataclasses import dataclass

from slopes.fitting.build_result import build_result
from slopes.fitting.problem import Problem
from slopes.inference.findings import Inference
from slopes.inference.identify import solve_identified
from slopes.inference.infer import infer
from slopes.inference.standard_errors import Errors
from slopes.results.fit import FitResult
from slopes.solvers.specification import Solution


@dataclass(frozen=True)
class Fitted:
    """A result, with the stages that led to it."""

    result: FitResult
    solution: Solution
    inference: Inference


def fit_problem(problem: Problem, errors: Errors) -> Fitted:
    """Descend, leaving out what the rows cannot identify; infer; and build the result."""
    # The data that was `used` has zeros in the columns that were left out.
    used, solution, identification = solve_identified(problem.data, problem.spec, problem.design)
    with used.limit_blas():
        inference = infer(used, problem.spec, solution, problem.design, errors)
        result = build_result(problem, solution, inference, identification)
    return Fitted(result, solution, inference)
