"""The squared-loss estimators with a given penalty."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Self

import numpy as np

from slopes.checks import check_range
from slopes.compute.arrays import Floats
from slopes.errors import InputError
from slopes.estimators.base import LinearModel, keep
from slopes.estimators.inputs import Inputs
from slopes.hessians.data import Data
from slopes.hessians.dense import DenseData
from slopes.hessians.kinds import require_dense
from slopes.losses.penalty import Penalty
from slopes.moments.gather import MAX_WIDTH
from slopes.options import Options, PenaltyName
from slopes.solvers.specification import Solution, Specification


def ridge_specification(
    data: Data, alpha: float, intercept: bool, positive: bool = False
) -> Specification:
    """Σ weight residual² + alpha ‖coef‖²"""
    check_range("alpha", alpha, 0, closed=True)
    penalty = Penalty.uniform(data.rows.width, 0, alpha / data.moments.weight, positive)
    return Specification(penalty, intercept=intercept, minimum_norm=True)


def elastic_specification(
    data: Data, alpha: float, l1_ratio: float, intercept: bool, positive: bool
) -> Specification:
    """½ mean residual² + alpha (l1_ratio ‖coef‖₁ + ½ (1 − l1_ratio) ‖coef‖²)"""
    check_range("alpha", alpha, 0, closed=True)
    check_range("l1_ratio", l1_ratio, 0, 1, closed=True)
    penalty = Penalty.uniform(data.rows.width, alpha * l1_ratio, alpha * (1 - l1_ratio), positive)
    return Specification(penalty, intercept=intercept, minimum_norm=True)


def penalised(name: PenaltyName, alpha: float) -> Options:
    return Options(penalty=name, strength=float(alpha)) if alpha else Options()


def duality_gaps(solutions: list[Solution], targets: list[Data]) -> Any:
    ends = (solution.runs[-1].point for solution in solutions)
    gaps = [
        end.optimality * abs(end.cost) / data.moments.weight
        for end, data in zip(ends, targets, strict=True)
    ]
    return float(gaps[0]) if len(gaps) == 1 else np.array(gaps)


class _Incremental(LinearModel):
    """Keeps the moments, so that more rows can be added exactly."""

    _several_targets = True

    def _learn(self, inputs: Inputs, targets: list[Data]) -> list[Solution]:
        solutions = super()._learn(inputs, targets)
        self._moments = [own for data in targets if (own := data.lasting_moments)]
        self._origins = inputs.origins
        return solutions

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add rows. The coefficients become those of one fit to all the rows so far."""
        earlier = getattr(self, "_moments", None)
        inputs = Inputs.of(self, X, y, sample_weight, reset=earlier is None)
        refusal = (
            f"partial_fit takes up to {MAX_WIDTH:,} columns, and cannot follow a fit that had "
            "more columns than rows. Start with partial_fit."
        )
        require_dense(inputs.X.shape[1], refusal)
        if earlier == []:
            raise InputError(refusal)
        inputs = replace(inputs, origins=self._origins) if earlier else inputs
        targets = inputs.targets(DenseData)
        if earlier:
            if len(earlier) != len(targets):
                raise InputError(f"y has {len(targets)} columns, but it had {len(earlier)} before.")
            pairs = zip(earlier, targets, strict=True)
            targets = [DenseData(new.rows, old + new.moments, whole=False) for old, new in pairs]
        self._learn(inputs, targets)
        return self


class LinearRegression(_Incremental):
    """Minimises Σ weight residual². Of equally good fits, it gives the shortest."""

    positive: bool

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:
        keep(self, locals())

    def _specification(self, data: Data, target: int) -> Specification:
        return ridge_specification(data, 0, self.fit_intercept, self.positive)

    def _described(self, target: int) -> Options:
        return Options()

    def _learn(self, inputs: Inputs, targets: list[Data]) -> list[Solution]:
        solutions = super()._learn(inputs, targets)
        if solutions[0].whitening:
            self.rank_ = solutions[0].whitening.root.shape[1]
        return solutions

    def _flattens_one_column(self) -> bool:
        return False

    @property
    def singular_(self) -> Floats:
        """The singular values of the centred X. From its moments, so small ones are rough."""
        if not getattr(self, "_moments", None):
            raise AttributeError("singular_ needs a fit whose moments were written out.")
        moments = self._moments[0]
        squares = np.linalg.eigvalsh(moments.normal_equations(self.fit_intercept)[0])
        return np.sqrt(np.maximum(squares[::-1], 0))[: moments.count]


class Ridge(_Incremental):
    """Minimises Σ weight residual² + alpha ‖coef‖². `alpha` may have a value for each target."""

    alpha: Any
    positive: bool

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
    ) -> None:
        keep(self, locals())

    def _alpha(self, target: int) -> Any:
        return (
            self.alpha
            if np.isscalar(self.alpha)
            else np.ravel(self.alpha)[target % np.size(self.alpha)]
        )

    def _specification(self, data: Data, target: int) -> Specification:
        return ridge_specification(data, self._alpha(target), self.fit_intercept, self.positive)

    def _described(self, target: int) -> Options:
        return penalised("ridge", self._alpha(target))

    def _learn(self, inputs: Inputs, targets: list[Data]) -> list[Solution]:
        if np.size(self.alpha) not in (1, len(targets)):
            raise InputError(f"alpha has {np.size(self.alpha)} values for {len(targets)} targets.")
        self.solver_ = "descent"
        return super()._learn(inputs, targets)


class ElasticNet(_Incremental):
    """Minimises ½ mean residual² + alpha (l1_ratio ‖coef‖₁ + ½ (1 − l1_ratio) ‖coef‖²)."""

    alpha: float
    l1_ratio: float
    positive: bool

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Any = False,
        max_iter: int = 1000,
        copy_X: bool = True,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        keep(self, locals())

    def _specification(self, data: Data, target: int) -> Specification:
        return elastic_specification(
            data, self.alpha, self.l1_ratio, self.fit_intercept, self.positive
        )

    def _described(self, target: int) -> Options:
        return penalised("lasso" if self.l1_ratio == 1 else "elasticnet", self.alpha)

    def _learn(self, inputs: Inputs, targets: list[Data]) -> list[Solution]:
        solutions = super()._learn(inputs, targets)
        self.dual_gap_ = duality_gaps(solutions, targets)
        return solutions

    @property
    def sparse_coef_(self) -> Any:
        from scipy.sparse import csr_matrix

        return csr_matrix(self.coef_)


class Lasso(ElasticNet):
    """Minimises ½ mean residual² + alpha ‖coef‖₁."""

    l1_ratio = 1.0

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Any = False,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        keep(self, locals())
