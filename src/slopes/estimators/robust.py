"""The estimators whose loss grows only in a straight line far from the fit."""

from __future__ import annotations

from typing import Any

import numpy as np

from slopes.arrays import on_host
from slopes.estimators.base import LinearModel, keep
from slopes.estimators.inputs import Inputs
from slopes.intake.matrices import rows_from
from slopes.intake.options import Options, check_range
from slopes.moments.gather import MAX_WIDTH
from slopes.objectives.losses import Huber, Quantile
from slopes.objectives.penalty import Penalty
from slopes.solvers.problem import Data, Goal, Solution

_FAINT = 1e-4
"""Huber's default `alpha`, which only steadies scikit-learn's solver and hardly biases the fit."""


class HuberRegressor(LinearModel):
    """Minimises Σ weight (σ + σ H(residual/σ)) + alpha ‖coef‖², over the line and σ together."""

    epsilon: float
    alpha: float

    def __init__(
        self,
        *,
        epsilon: float = 1.35,
        max_iter: int = 100,
        alpha: float = _FAINT,
        warm_start: bool = False,
        fit_intercept: bool = True,
        tol: float = 1e-5,
    ) -> None:
        keep(self, locals())

    def _goal(self, data: Data, target: int) -> Goal:
        check_range("epsilon", self.epsilon, 1, closed=True)
        check_range("alpha", self.alpha, 0, closed=True)
        penalty = Penalty.uniform(data.rows.width, l2=2 * self.alpha / data.moments.weight)
        return Goal(penalty, Huber(float(self.epsilon)), self.fit_intercept)

    def _described(self, target: int) -> Options:
        if self.alpha <= _FAINT:
            return Options(loss="huber")
        return Options(loss="huber", penalty="ridge", strength=self.alpha)

    def _learn(self, inputs: Inputs, targets: list[Data]) -> list[Solution]:
        (solution,) = super()._learn(inputs, targets)
        assert solution.scale is not None
        self.scale_, edge, line = solution.scale, solution.scale * self.epsilon, solution.line
        rows = rows_from(inputs.X, inputs.y, None, inputs.origins)
        self.outliers_ = np.concatenate(
            rows.reduce(lambda b: [np.abs(on_host(line.residual(b))) > edge])
        )
        return [solution]


class QuantileRegressor(LinearModel):
    """Minimises the mean quantile loss + alpha ‖coef‖₁, exactly."""

    quantile: float
    alpha: float

    def __init__(
        self,
        *,
        quantile: float = 0.5,
        alpha: float = 1.0,
        fit_intercept: bool = True,
        solver: str = "highs",
        solver_options: dict[str, Any] | None = None,
    ) -> None:
        keep(self, locals())

    def _goal(self, data: Data, target: int) -> Goal:
        check_range("quantile", self.quantile, 0, 1)
        check_range("alpha", self.alpha, 0, closed=True)
        penalty = Penalty.uniform(data.rows.width, l1=self.alpha)
        return Goal(penalty, Quantile(float(self.quantile)), self.fit_intercept)

    def _described(self, target: int) -> Options:
        penalty, strength = ("lasso", self.alpha) if self.alpha else (None, None)
        return Options(loss="quantile", quantile=self.quantile, penalty=penalty, strength=strength)

    def _is_wide(self, inputs: Inputs) -> bool:
        return inputs.X.shape[1] > MAX_WIDTH
