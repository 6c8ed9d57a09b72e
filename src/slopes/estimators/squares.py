"""The squared-loss estimators with a given penalty."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn import linear_model

from slopes.checks import check_range
from slopes.compute.arrays import Floats, is_sparse
from slopes.errors import InputError
from slopes.estimators.base import LinearModel, keep
from slopes.estimators.inputs import Inputs, number
from slopes.estimators.parameters import Numbers, Precompute, RidgeSolver, Seed, Selection
from slopes.hessians.data import Data
from slopes.hessians.dense import DenseData
from slopes.hessians.kinds import as_dense, require_dense
from slopes.losses.penalty import Penalty
from slopes.moments.gather import MAX_WIDTH
from slopes.options import Options, PenaltyName
from slopes.solvers.choose import NARROW, kind_for_float32_ridge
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
    return Options(penalty=name, strength=float(number(alpha))) if alpha else Options()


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
    positive: bool

    def _kind(self, inputs: Inputs) -> type[Data]:
        smooth = not (self.positive or getattr(self, "l1_ratio", False))
        if smooth and inputs.is_float32 and inputs.y.ndim == 1 and not is_sparse(inputs.X):
            return kind_for_float32_ridge(inputs.X.shape) or super()._kind(inputs)
        return super()._kind(inputs)

    def _learn(self, inputs: Inputs, targets: list[Data]) -> list[Solution]:
        solutions = super()._learn(inputs, targets)
        # Megabytes of moments would dwarf a sparse fit, unless partial_fit has asked for them.
        wanted = inputs.in_parts or not (is_sparse(inputs.X) and inputs.X.shape[1] > NARROW)
        self._moments = [own for data in targets if wanted and (own := data.lasting_moments)]
        self._origins = inputs.origins
        return solutions

    def partial_fit(self, X: object, y: object, sample_weight: object = None) -> Self:
        """Add rows. The coefficients become those of one fit to all the rows so far.

        Args:
            X, y, sample_weight: The new rows, as in `fit`.
        """
        earlier = getattr(self, "_moments", None)
        inputs = Inputs.of(self, X, y, sample_weight, reset=earlier is None)
        width = inputs.X.shape[1]
        refusal = (
            f"partial_fit takes at most {MAX_WIDTH:,} columns, and X has {width:,}. Give all the "
            "rows to fit, as a sparse matrix or a Dask array if they are many."
        )
        require_dense(width, refusal)
        if earlier == []:
            raise InputError(
                f"partial_fit cannot follow a fit to over {NARROW} columns that were sparse, were "
                "float32, or were more than its rows. Give the first rows to partial_fit too."
            )
        inputs = replace(
            inputs, in_parts=True, origins=self._origins if earlier else inputs.origins
        )
        targets = inputs.targets(DenseData)
        if earlier:
            if len(earlier) != len(targets):
                raise InputError(f"y has {len(targets)} columns, but it had {len(earlier)} before.")
            pairs = zip(earlier, targets, strict=True)
            targets = [as_dense(new, "partial_fit takes").after(old) for old, new in pairs]
        self._learn(inputs, targets)
        return self


class LinearRegression(_Incremental, linear_model.LinearRegression):
    """Minimises Σ weight residual². Of equally good fits, it gives the shortest.

    Args:
        fit_intercept: Whether to fit one.
        positive: Whether to keep every coefficient at or above zero.
        copy_X, tol, n_jobs: Accepted as in scikit-learn, and unused.

    Attributes:
        coef_, intercept_: The line, in the units of X and y.
        rank_, singular_: The rank and the singular values of the centred X.

    Example:
        >>> from slopes.estimators import LinearRegression
        >>> model = LinearRegression().fit([[0], [1], [2], [3]], [1, 3, 5, 7])
        >>> model.coef_.round(3)
        array([2.])
    """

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
        self.__dict__.pop("rank_", None)
        if solutions[0].whitening:
            self.rank_ = solutions[0].whitening.root.shape[1]
        return solutions

    def _shaped(self, fits: Floats, inputs: Inputs) -> tuple[Any, Any]:
        return super()._shaped(fits, inputs) if inputs.y.ndim == 1 else (fits[:, 1:], fits[:, 0])

    def to_sklearn(self) -> Any:
        """A fitted estimator of scikit-learn's own class, with the same coefficients."""
        twin = super().to_sklearn()
        if hasattr(self, "singular_"):
            twin.singular_ = self.singular_
        return twin

    @property
    def singular_(self) -> Floats:
        """The singular values of the centred X. From its moments, so small ones are rough."""
        if not getattr(self, "_moments", None):
            raise AttributeError("singular_ needs a fit whose moments were written out.")
        moments = self._moments[0]
        squares = np.linalg.eigvalsh(moments.normal_equations(self.fit_intercept)[0])
        return np.sqrt(np.maximum(squares[::-1], 0))[: moments.count]


class Ridge(_Incremental, linear_model.Ridge):
    """Minimises Σ weight residual² + alpha ‖coef‖².

    Args:
        alpha: The penalty's strength, or one for each target.
        fit_intercept: Whether to fit one. It is never penalised.
        positive: Whether to keep every coefficient at or above zero.
        copy_X, max_iter, tol, solver, random_state: Accepted as in scikit-learn, and unused.

    Attributes:
        coef_, intercept_: The line, in the units of X and y.

    Example:
        >>> from slopes.estimators import Ridge
        >>> model = Ridge(alpha=5).fit([[0], [1], [2], [3]], [1, 3, 5, 7])
        >>> model.coef_.round(3)
        array([1.])
    """

    alpha: Any
    positive: bool

    def __init__(
        self,
        alpha: Numbers = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: RidgeSolver = "auto",
        positive: bool = False,
        random_state: Seed = None,
    ) -> None:
        keep(self, locals())

    def _alpha(self, target: int) -> Any:
        if np.isscalar(alpha := number(self.alpha)):
            return alpha
        return np.ravel(alpha)[target % np.size(alpha)]

    def _specification(self, data: Data, target: int) -> Specification:
        return ridge_specification(data, self._alpha(target), self.fit_intercept, self.positive)

    def _described(self, target: int) -> Options:
        return penalised("ridge", self._alpha(target))

    def _learn(self, inputs: Inputs, targets: list[Data]) -> list[Solution]:
        if (count := np.size(number(self.alpha))) not in (1, len(targets)):
            raise InputError(f"alpha has {count} values for {len(targets)} targets.")
        self.solver_ = "descent"
        return super()._learn(inputs, targets)


class ElasticNet(_Incremental, linear_model.ElasticNet):
    """Minimises ½ mean residual² + alpha (l1_ratio ‖coef‖₁ + ½ (1 − l1_ratio) ‖coef‖²).

    Args:
        alpha: The penalty's strength.
        l1_ratio: The lasso's share of it, from 0 to 1.
        fit_intercept: Whether to fit one. It is never penalised.
        positive: Whether to keep every coefficient at or above zero.
        precompute, max_iter, copy_X, tol, warm_start, random_state, selection: Accepted as in
            scikit-learn, and unused.

    Attributes:
        coef_, intercept_: The line, in the units of X and y.
        dual_gap_: A bound on how far the objective is above its minimum.

    Example:
        >>> from slopes.estimators import ElasticNet
        >>> model = ElasticNet(alpha=1.25).fit([[0], [1], [2], [3]], [1, 3, 5, 7])
        >>> model.coef_.round(3)
        array([1.])
    """

    alpha: float
    l1_ratio: float
    positive: bool

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Precompute = False,
        max_iter: int = 1000,
        copy_X: bool = True,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Seed = None,
        selection: Selection = "cyclic",
    ) -> None:
        keep(self, locals())

    def fit(
        self, X: object, y: object, sample_weight: object = None, check_input: bool = True
    ) -> Self:
        """Find the coefficients at the objective's minimum.

        Args:
            X, y, sample_weight: As for the other estimators.
            check_input: Accepted as in scikit-learn. The checks cost no pass, so they always run.
        """
        return super().fit(X, y, sample_weight)

    def _specification(self, data: Data, target: int) -> Specification:
        return elastic_specification(
            data, number(self.alpha), number(self.l1_ratio), self.fit_intercept, self.positive
        )

    def _suits_passes(self, inputs: Inputs) -> bool:
        """A lasso writes out the moments of the columns that it tries, and may try hundreds."""
        return inputs.X.shape[1] > 4 * NARROW or self.l1_ratio == 0

    def _described(self, target: int) -> Options:
        return penalised("lasso" if self.l1_ratio == 1 else "elasticnet", self.alpha)

    def _learn(self, inputs: Inputs, targets: list[Data]) -> list[Solution]:
        solutions = super()._learn(inputs, targets)
        self.dual_gap_ = duality_gaps(solutions, targets)
        return solutions


class Lasso(ElasticNet, linear_model.Lasso):
    """Minimises ½ mean residual² + alpha ‖coef‖₁.

    Args:
        alpha: The penalty's strength. The larger it is, the more coefficients are exactly zero.
        fit_intercept: Whether to fit one. It is never penalised.
        positive: Whether to keep every coefficient at or above zero.
        precompute, max_iter, copy_X, tol, warm_start, random_state, selection: Accepted as in
            scikit-learn, and unused.

    Attributes:
        coef_, intercept_: The line, in the units of X and y.
        dual_gap_: A bound on how far the objective is above its minimum.

    Example:
        >>> from slopes.estimators import Lasso
        >>> model = Lasso(alpha=1.25).fit([[0], [1], [2], [3]], [1, 3, 5, 7])
        >>> model.coef_.round(3)
        array([1.])
    """

    l1_ratio = 1.0

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Precompute = False,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Seed = None,
        selection: Selection = "cyclic",
    ) -> None:
        keep(self, locals())
