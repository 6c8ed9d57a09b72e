"""Leave-one-out errors of ridge fits, from leverages: no row is ever left out and refitted."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from slopes.arrays import Array, Floats, beside, namespace, widened
from slopes.objectives.quadratic import Bowl
from slopes.rows.block import Block
from slopes.selection.paths import ridge_spectrum
from slopes.solvers.problem import Data


def ridge_residuals(data: Data, intercept: bool, alphas: Floats) -> Callable[[Block], Array]:
    """A function from a block to its held-out residuals, strengths by rows.

    The fits minimise Σ weight residual² + alpha ‖slopes‖².
    """
    bowl, weight = Bowl.of(data.moments, intercept), data.moments.weight
    curvatures, basis = ridge_spectrum(bowl.hessian, np.ones(data.rows.width))
    centre = data.moments.mean * intercept
    inverse = 1 / (curvatures + alphas[:, None])
    slopes = -(bowl.slope @ basis) * inverse

    def residuals(block: Block) -> Array:
        X = block.X.minus(centre[:-1])
        Z = beside(basis.T, X) @ X.T
        residual = (widened(block.y) - float(centre[-1])) - beside(slopes, X) @ Z
        Z *= Z
        leverage = block.weighted(beside(inverse, X) @ Z + float(intercept / weight))
        return residual / namespace(X).clip(1 - leverage, min=1e-15)

    return residuals
