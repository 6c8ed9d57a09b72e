"""The one way in to the solvers."""

from __future__ import annotations

from slopes.losses.squared import Squared
from slopes.solvers.conjugate import fit_wide
from slopes.solvers.lasso import fit_lasso
from slopes.solvers.plateau import with_least_squares_on_plateau
from slopes.solvers.problem import Data, Solution, Specification
from slopes.solvers.robust import fit_robust
from slopes.solvers.rotate import solve_rotated, worth_rotating
from slopes.solvers.squares import fit_squares
from slopes.solvers.textbook import fit_by_method
from slopes.solvers.ties import with_shortest_tie


def solve(data: Data, spec: Specification) -> Solution:
    """The line that minimises the goal."""
    with data.limit_blas():
        if spec.method != "auto":
            return fit_by_method(data, spec)
        if worth_rotating(data, spec):
            return solve_rotated(data, spec, solve)
        if not isinstance(spec.loss, Squared):
            solution = with_shortest_tie(data, spec, fit_robust(data, spec))
            return with_least_squares_on_plateau(data, spec, solution)
        if not spec.penalty.smooth:
            return with_shortest_tie(data, spec, fit_lasso(data, spec))
        return fit_wide(data, spec) if data.wide else fit_squares(data, spec)
