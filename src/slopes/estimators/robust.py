"""The estimators whose loss grows only in a straight line far from the fit."""

from __future__ import annotations

import numpy as np
from sklearn import linear_model

from slopes.checks import check_range
from slopes.compute.arrays import on_host
from slopes.data.matrices import rows_from
from slopes.estimators.base import LinearModel, keep
from slopes.estimators.inputs import Inputs, strength
from slopes.estimators.parameters import ProgramSolver
from slopes.hessians.data import Data
from slopes.losses.corners import resolution_of
from slopes.losses.huber import Huber
from slopes.losses.penalty import Penalty
from slopes.losses.protocol import SampleFit
from slopes.losses.quantile import Quantile
from slopes.options import Options
from slopes.rows.block import collect
from slopes.solvers.choose import kind_for_coefficients
from slopes.solvers.on_rows import START_ROWS
from slopes.solvers.specification import Solution, Specification

_FAINT = 1e-4
"""Huber's default `alpha`, which only steadies scikit-learn's solver and hardly biases the fit."""


class HuberRegressor(LinearModel, linear_model.HuberRegressor):
    """Minimises Σ weight (σ + σ H(residual/σ)) + alpha ‖coef‖², over the line and σ together.

    H(u) is u² within ±epsilon, and goes on straight outside.

    Args:
        epsilon: How many σ from the line a row starts to count as an outlier. At least 1.
        alpha: The strength of the ridge penalty.
        fit_intercept: Whether to fit one. It is never penalised.
        max_iter, warm_start, tol: Accepted as in scikit-learn, and unused.

    Attributes:
        coef_, intercept_: The line, in the units of X and y.
        scale_: σ.
        outliers_: Which training rows lie further than epsilon σ from the line.

    Example:
        >>> from slopes.estimators import HuberRegressor
        >>> X, y = [[0], [1], [2], [3], [4], [5]], [1, 3, 50, 7, 9, 11]
        >>> model = HuberRegressor().fit(X, y)
        >>> model.coef_.round(3), model.outliers_.nonzero()[0]
        (array([2.]), array([2]))
    """

    epsilon: float
    alpha: float
    _keeps_float32 = False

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
        penalty = Penalty.uniform(
            data.rows.width, l2=2 * strength(self.alpha) / data.moments.weight
        )
        return Specification(penalty, Huber(float(self.epsilon)), self.fit_intercept)

    def _described(self, target: int) -> Options:
        if self.alpha <= _FAINT:
            return Options(loss=Huber())
        return Options(loss=Huber(), penalty="ridge", strength=strength(self.alpha))

    def _learn(self, inputs: Inputs, targets: list[Data]) -> list[Solution]:
        (solution,) = super()._learn(inputs, targets)
        assert solution.scale is not None
        self.scale_, line = solution.scale, solution.line
        rows = rows_from(inputs.X, inputs.y, None, inputs.origins)
        sample = collect(targets[0].rows.sample(START_ROWS))
        fit = SampleFit(on_host(sample.y), line.residual(sample), inputs.X.shape[0], self.scale_)
        # Where most rows lie on the line, σ is no larger than their rounding.
        edge = max(self.scale_ * self.epsilon, resolution_of(fit))
        self.outliers_ = np.concatenate(
            rows.reduce(lambda block: [np.abs(on_host(line.residual(block))) > edge])
        )
        return [solution]


class QuantileRegressor(LinearModel, linear_model.QuantileRegressor):
    """Minimises the mean quantile loss + alpha ‖coef‖₁, exactly.

    A row above the line costs quantile × its distance, and one below (1 − quantile) × its distance.

    Args:
        quantile: The share of rows that should lie below the line, between 0 and 1.
        alpha: The strength of the lasso penalty. Pass 0 for plain quantile regression.
        fit_intercept: Whether to fit one. It is never penalised.
        solver, solver_options: Accepted as in scikit-learn, and unused.

    Attributes:
        coef_, intercept_: The line, in the units of X and y.

    Example:
        >>> from slopes.estimators import QuantileRegressor
        >>> X, y = [[0], [1], [2], [3], [4], [5]], [1, 3, 50, 7, 9, 11]
        >>> model = QuantileRegressor(alpha=0).fit(X, y)
        >>> model.coef_.round(3)
        array([2.])
    """

    quantile: float
    alpha: float
    _keeps_float32 = False

    def __init__(
        self,
        *,
        quantile: float = 0.5,
        alpha: float = 1.0,
        fit_intercept: bool = True,
        solver: ProgramSolver = "highs",
        solver_options: dict[str, object] | None = None,
    ) -> None:
        keep(self, locals())

    def _specification(self, data: Data, target: int) -> Specification:
        check_range("quantile", self.quantile, 0, 1)
        penalty = Penalty.uniform(data.rows.width, l1=strength(self.alpha))
        return Specification(penalty, Quantile(float(self.quantile)), self.fit_intercept)

    def _described(self, target: int) -> Options:
        if not self.alpha:
            return Options(loss=Quantile(self.quantile))
        return Options(loss=Quantile(self.quantile), penalty="lasso", strength=strength(self.alpha))

    def _kind(self, inputs: Inputs) -> type[Data]:
        return kind_for_coefficients(inputs.X.shape, Quantile())
