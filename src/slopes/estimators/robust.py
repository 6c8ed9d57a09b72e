"""The estimators whose loss grows only in a straight line far from the fit."""

from __future__ import annotations

from typing import Any

import numpy as np

from slopes.checks import check_range
from slopes.compute.arrays import on_host
from slopes.data.matrices import rows_from
from slopes.estimators.base import LinearModel, keep
from slopes.estimators.inputs import Inputs
from slopes.hessians.data import Data
from slopes.losses.huber import Huber
from slopes.losses.penalty import Penalty
from slopes.losses.quantile import Quantile
from slopes.options import Options
from slopes.solvers.choose import kind_for_coefficients
from slopes.solvers.specification import Solution, Specification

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

    def _specification(self, data: Data, target: int) -> Specification:
        check_range("epsilon", self.epsilon, 1, closed=True)
        check_range("alpha", self.alpha, 0, closed=True)
        penalty = Penalty.uniform(data.rows.width, l2=2 * self.alpha / data.moments.weight)
        return Specification(penalty, Huber(float(self.epsilon)), self.fit_intercept)

    def _described(self, target: int) -> Options:
        if self.alpha <= _FAINT:
            return Options(loss=Huber())
        return Options(loss=Huber(), penalty="ridge", strength=self.alpha)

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

    def _specification(self, data: Data, target: int) -> Specification:
        check_range("quantile", self.quantile, 0, 1)
        check_range("alpha", self.alpha, 0, closed=True)
        penalty = Penalty.uniform(data.rows.width, l1=self.alpha)
        return Specification(penalty, Quantile(float(self.quantile)), self.fit_intercept)

    def _described(self, target: int) -> Options:
        if not self.alpha:
            return Options(loss=Quantile(self.quantile))
        return Options(loss=Quantile(self.quantile), penalty="lasso", strength=self.alpha)

    def _kind(self, inputs: Inputs) -> type[Data]:
        return kind_for_coefficients(inputs.X.shape, Quantile())
