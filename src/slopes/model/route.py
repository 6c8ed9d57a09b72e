"""The one route from rows and their moments to a model."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from slopes.inference.sandwich import Errors
from slopes.intake.options import Options
from slopes.model.conclude import conclude
from slopes.model.evidence import AnyDesign, Evidence
from slopes.model.examine import examine
from slopes.model.identify import solve_identified
from slopes.model.model import Model
from slopes.solvers.problem import Data, Goal, Solution


@dataclass(frozen=True)
class Fitted:
    model: Model
    solution: Solution
    evidence: Evidence


def fit_data(
    data: Data,
    goal: Goal,
    design: AnyDesign,
    options: Options,
    errors: Errors,
    dropped: Mapping[str, int],
    strength: float | None,
) -> Fitted:
    """Descend, settle what the rows can identify, go over them again, and conclude."""
    used, solution, found = solve_identified(data, goal, design)
    with data.calm():
        evidence = examine(used, goal, solution, design, errors)
        model = conclude(
            design, options, data.moments, solution, evidence, found, dropped, strength
        )
    return Fitted(model, solution, evidence)
