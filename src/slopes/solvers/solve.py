"""The one way in to the solvers."""

from __future__ import annotations

from slopes.objectives.losses import Squared
from slopes.solvers.problem import Data, Goal, Solution
from slopes.solvers.robust import fit_robust
from slopes.solvers.rotate import solve_rotated, solve_whitened, worth_rotating
from slopes.solvers.squares import fit_squares
from slopes.solvers.textbook import fit_by_method


def solve(data: Data, goal: Goal) -> Solution:
    """The line that minimises the goal."""
    with data.calm():
        if goal.method != "auto":
            return fit_by_method(data, goal)
        if worth_rotating(data, goal):
            return solve_rotated(data, goal, solve)
        if solution := solve_whitened(data, goal, solve):
            return solution
        return fit_squares(data, goal) if isinstance(goal.loss, Squared) else fit_robust(data, goal)
