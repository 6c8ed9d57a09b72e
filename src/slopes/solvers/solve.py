"""The one way in to the solvers."""

from __future__ import annotations

from slopes.objectives.losses import Squared
from slopes.solvers.lasso import fit_lasso
from slopes.solvers.plateau import with_least_squares_on_plateau
from slopes.solvers.problem import Data, Goal, Solution
from slopes.solvers.robust import fit_robust
from slopes.solvers.rotate import solve_rotated, worth_rotating
from slopes.solvers.squares import fit_squares
from slopes.solvers.textbook import fit_by_method
from slopes.solvers.ties import with_shortest_tie
from slopes.solvers.wide import fit_wide


def solve(data: Data, goal: Goal) -> Solution:
    """The line that minimises the goal."""
    with data.calm():
        if goal.method != "auto":
            return fit_by_method(data, goal)
        if worth_rotating(data, goal):
            return solve_rotated(data, goal, solve)
        if not isinstance(goal.loss, Squared):
            solution = with_shortest_tie(data, goal, fit_robust(data, goal))
            return with_least_squares_on_plateau(data, goal, solution)
        if not goal.penalty.smooth:
            return with_shortest_tie(data, goal, fit_lasso(data, goal))
        return fit_wide(data, goal) if data.wide else fit_squares(data, goal)
