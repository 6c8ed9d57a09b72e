"""The one route from rows and their moments to a model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from slopes.data.matrices import AnyDesign
from slopes.fitting.build_result import build_result
from slopes.inference.findings import Inference
from slopes.inference.identify import solve_identified
from slopes.inference.infer import infer
from slopes.inference.sandwich import Errors
from slopes.options import Options
from slopes.results.fit import FitResult
from slopes.solvers.problem import Data, Solution, Specification


@dataclass(frozen=True)
class Fitted:
    model: FitResult
    solution: Solution
    inference: Inference


def fit_data(
    data: Data,
    spec: Specification,
    design: AnyDesign,
    options: Options,
    errors: Errors,
    dropped: Mapping[str, int],
    strength: float | None,
) -> Fitted:
    """Descend, settle what the rows can identify, go over them again, and conclude."""
    used, solution, found = solve_identified(data, spec, design)
    with data.limit_blas():
        inference = infer(used, spec, solution, design, errors)
        model = build_result(
            design, options, data.moments, solution, inference, found, dropped, strength
        )
    return Fitted(model, solution, inference)
