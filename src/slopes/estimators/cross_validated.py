"""The estimators that choose their own penalty."""

from __future__ import annotations

from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from sklearn import get_config, linear_model
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.utils.metadata_routing import process_routing

from slopes import progress
from slopes.checks import check_range
from slopes.compute.arrays import Floats, on_host
from slopes.errors import InputError
from slopes.estimators.base import LinearModel, keep
from slopes.estimators.inputs import Inputs, fetched, number
from slopes.estimators.parameters import Folds, Numbers, Precompute, Scoring, Seed, Selection
from slopes.estimators.splits import folds_for, splits_of
from slopes.estimators.squares import (
    Ridge,
    duality_gaps,
    elastic_specification,
    penalised,
    ridge_specification,
)
from slopes.hessians.data import Data
from slopes.moments.gather import MAX_WIDTH
from slopes.options import Options
from slopes.selection.folds import Fold
from slopes.selection.leave_one_out import leave_one_out
from slopes.selection.strengths import heldout_errors
from slopes.solvers.choose import dense_for_ridge
from slopes.solvers.path import flattening_strength
from slopes.solvers.specification import Specification


def _strengths(alphas: Any, zero: bool = True) -> Floats:
    values = np.atleast_1d(np.asarray(number(alphas)))
    if values.dtype.kind not in "fiu":
        raise InputError(f"alphas must be numbers, not {alphas!r}.")
    values = values.astype(np.float64)
    check_range("Each of alphas", float(values.min()) if values.size else None, 0, closed=zero)
    return values


def _routed(estimator: Any, sample_weight: object, params: dict[str, object]) -> dict[str, Any]:
    """What scikit-learn's metadata routing sends to the splitter and to the scorer."""
    if get_config()["enable_metadata_routing"]:
        routed = process_routing(estimator, "fit", sample_weight=sample_weight, **params)
        scored = routed["scorer"].score if "scorer" in routed else {}
        return {"split": routed["splitter"].split if "splitter" in routed else {}, "score": scored}
    for name in params:
        if name != "groups" or not isinstance(estimator, RidgeCV):
            raise InputError(
                f"Passing {name} to fit is only supported if enable_metadata_routing=True, which "
                "sklearn.set_config sets. Or pass cv=list(splitter.split(X, y, groups))."
            )
    weighted = {} if sample_weight is None else {"sample_weight": sample_weight}
    return {"split": params, "score": weighted}


class _AlongPath(LinearModel):
    """Chooses a lasso or an elastic net from a path of fits to each fold."""

    l1_ratio: Any
    eps: float
    alphas: Any
    cv: Any
    positive: bool

    @progress.with_bar
    def fit(self, X: object, y: object, sample_weight: object = None, **params: object) -> Self:
        """Choose the penalty, and fit all the rows under it.

        Args:
            X, y, sample_weight: As for the other estimators.
            params: Such as `groups`, which scikit-learn's metadata routing sends to the splitter.
        """
        routed = _routed(self, sample_weight, params)
        inputs = Inputs.of(self, X, y, sample_weight)
        data, folds = folds_for(
            inputs, splits_of(self.cv, inputs, routed["split"]), self._kind(inputs)
        )
        ratios = np.atleast_1d(number(self.l1_ratio)).tolist()
        specs = [
            elastic_specification(data, 1, ratio, self.fit_intercept, self.positive)
            for ratio in ratios
        ]
        grids = np.array([self._grid(data, spec) for spec in specs])
        errors = np.array([heldout_errors(folds, *pair) for pair in zip(specs, grids, strict=True)])
        which, best = np.unravel_index(errors.mean(axis=2).argmin(), grids.shape)
        self.alpha_, self.l1_ratio_ = float(grids[which, best]), ratios[which]
        self.alphas_ = grids if len(grids) > 1 and isinstance(self.alphas, Integral) else grids[0]
        self.mse_path_ = np.squeeze(errors)
        self.dual_gap_ = duality_gaps(self._learn(inputs, [data]), [data])
        return self

    def _suits_passes(self, inputs: Inputs) -> bool:
        return False

    def _grid(self, data: Data, spec: Specification) -> Floats:
        if not isinstance(self.alphas, Integral):
            return np.sort(_strengths(self.alphas))[::-1]
        check_range("alphas", self.alphas, 1, closed=True)
        check_range("eps", self.eps, 0)
        if not spec.penalty.l1.any():
            raise InputError("With an l1_ratio of 0, give the alphas to try.")
        if not (strongest := flattening_strength(data, spec)):  # Every alpha gives a flat line.
            return np.full(int(self.alphas), np.finfo(np.float64).resolution)
        return np.geomspace(strongest, strongest * self.eps, int(self.alphas))

    def _specification(self, data: Data, target: int) -> Specification:
        return elastic_specification(
            data, self.alpha_, self.l1_ratio_, self.fit_intercept, self.positive
        )

    def _described(self, target: int) -> Options:
        return penalised("lasso" if self.l1_ratio_ == 1 else "elasticnet", self.alpha_)


class ElasticNetCV(_AlongPath, linear_model.ElasticNetCV):
    """`ElasticNet` at the `alpha` and `l1_ratio` with the least held-out squared error.

    Args:
        l1_ratio: The lasso's share of the penalty, or several to choose among.
        eps: The weakest alpha to try, as a share of the one that makes every coefficient zero.
        alphas: How many to try, evenly spaced in their logarithm; or the values themselves.
        cv: A number of folds (5 if not given), a splitter, or pairs of training and test rows.
        fit_intercept: Whether to fit one. It is never penalised.
        positive: Whether to keep every coefficient at or above zero.
        precompute, max_iter, tol, copy_X, verbose, n_jobs, random_state, selection: Accepted as in
            scikit-learn, and unused.

    Attributes:
        coef_, intercept_: The line, in the units of X and y.
        alpha_, l1_ratio_: Those that were chosen.
        alphas_, mse_path_: The alphas that were tried, and the error of each in each fold.

    Example:
        >>> from slopes.estimators import ElasticNetCV
        >>> X, y = [[0], [1], [2], [3], [4], [5]], [1, 3, 5, 7, 9, 11]
        >>> model = ElasticNetCV(alphas=[0.1, 1], cv=3).fit(X, y)
        >>> model.alpha_
        0.1
    """

    def __init__(
        self,
        *,
        l1_ratio: Numbers = 0.5,
        eps: float = 1e-3,
        alphas: Numbers = 100,
        fit_intercept: bool = True,
        precompute: Precompute = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        cv: Folds = None,
        copy_X: bool = True,
        verbose: int = 0,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Seed = None,
        selection: Selection = "cyclic",
    ) -> None:
        keep(self, locals())


class LassoCV(_AlongPath, linear_model.LassoCV):
    """`Lasso` at the `alpha` with the least held-out squared error.

    Args:
        eps: The weakest alpha to try, as a share of the one that makes every coefficient zero.
        alphas: How many to try, evenly spaced in their logarithm; or the values themselves.
        cv: A number of folds (5 if not given), a splitter, or pairs of training and test rows.
        fit_intercept: Whether to fit one. It is never penalised.
        positive: Whether to keep every coefficient at or above zero.
        precompute, max_iter, tol, copy_X, verbose, n_jobs, random_state, selection: Accepted as in
            scikit-learn, and unused.

    Attributes:
        coef_, intercept_: The line, in the units of X and y.
        alpha_: The one that was chosen.
        alphas_, mse_path_: The alphas that were tried, and the error of each in each fold.

    Example:
        >>> from slopes.estimators import LassoCV
        >>> X, y = [[0], [1], [2], [3], [4], [5]], [1, 3, 5, 7, 9, 11]
        >>> model = LassoCV(alphas=[0.1, 1], cv=3).fit(X, y)
        >>> model.alpha_
        0.1
    """

    l1_ratio = 1.0

    def __init__(
        self,
        *,
        eps: float = 1e-3,
        alphas: Numbers = 100,
        fit_intercept: bool = True,
        precompute: Precompute = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        copy_X: bool = True,
        cv: Folds = None,
        verbose: bool = False,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Seed = None,
        selection: Selection = "cyclic",
    ) -> None:
        keep(self, locals())


class RidgeCV(LinearModel, linear_model.RidgeCV):
    """`Ridge` at the best of `alphas`: by leaving out each row, or by R² on the folds of `cv`.

    Args:
        alphas: The strengths to try.
        fit_intercept: Whether to fit one. It is never penalised.
        scoring: A scikit-learn scorer or its name, to choose by in place of those.
        cv: A number of folds, a splitter, or pairs of training and test rows. If it is not given,
            each row is left out in turn.
        store_cv_results: Whether to keep each row's result under each alpha. It needs cv=None.
        alpha_per_target: Whether each target chooses its own. It needs cv=None.
        gcv_mode: Accepted as in scikit-learn, and unused.

    Attributes:
        coef_, intercept_: The line, in the units of X and y.
        alpha_, best_score_: The one that was chosen, and its score.
        cv_results_: Each left-out row's squared error or, with `scoring`, its prediction.

    Example:
        >>> from slopes.estimators import RidgeCV
        >>> X, y = [[0], [1], [2], [3], [4], [5]], [1, 3, 5, 7, 9, 11]
        >>> model = RidgeCV(alphas=[0.1, 1]).fit(X, y)
        >>> float(model.alpha_)
        0.1
    """

    _several_targets = True
    alphas: Any
    scoring: Any
    cv: Any
    store_cv_results: bool
    alpha_per_target: bool

    def __init__(
        self,
        alphas: Numbers = (0.1, 1.0, 10.0),
        *,
        fit_intercept: bool = True,
        scoring: Scoring = None,
        cv: Folds = None,
        gcv_mode: Literal["auto", "svd", "eigen"] | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
    ) -> None:
        keep(self, locals())

    @progress.with_bar
    def fit(self, X: object, y: object, sample_weight: object = None, **params: object) -> Self:
        """Choose the penalty, and fit all the rows under it.

        Args:
            X, y, sample_weight: As for the other estimators.
            params: What scikit-learn's metadata routing sends to the splitter and the scorer.
        """
        routed = _routed(self, sample_weight, params)
        if self.cv is not None and (self.store_cv_results or self.alpha_per_target):
            raise InputError("store_cv_results and alpha_per_target need cv=None.")
        inputs = Inputs.of(self, X, y, sample_weight)
        alphas = _strengths(self.alphas, zero=self.cv is not None)
        if inputs.X.shape[0] < 2:
            raise InputError("Cross-validation needs at least 2 rows, and X has n_samples=1.")
        if self.cv is None:
            targets, scores = self._leave_one_out(inputs, alphas, routed["score"])
        elif self.scoring is None:
            targets, scores = self._by_r2(
                inputs, alphas, splits_of(self.cv, inputs, routed["split"])
            )
        else:
            targets = inputs.targets(self._kind(inputs))
            scores = self._by_scorer(inputs, alphas, params)
        scores = scores if self.alpha_per_target and len(scores) > 1 else scores.mean(axis=0)
        if np.isnan(scores).all():
            raise InputError("scoring gave NaN for every alpha, so none can be chosen.")
        scores = np.nan_to_num(scores, nan=-np.inf, posinf=np.inf, neginf=-np.inf)
        self.alpha_, self.best_score_ = alphas[scores.argmax(axis=-1)], scores.max(axis=-1)
        self._learn(inputs, targets)
        return self

    def _suits_passes(self, inputs: Inputs) -> bool:
        return self.cv is not None

    def _by_scorer(self, inputs: Inputs, alphas: Floats, params: dict[str, object]) -> Floats:
        """Scorers work on the host, so the rows are brought there."""
        ridge = Ridge(fit_intercept=self.fit_intercept)
        if get_config()["enable_metadata_routing"]:
            ridge.set_fit_request(sample_weight=True)
        search = GridSearchCV(
            ridge,
            {"alpha": alphas},
            scoring=self.scoring,
            cv=self.cv,
            refit=False,
            error_score="raise",
        )
        params = params if inputs.weights is None else params | {"sample_weight": inputs.weights}
        given = {name: fetched(value) for name, value in params.items()}
        search.fit(fetched(inputs.X), fetched(inputs.y), **given)
        return search.cv_results_["mean_test_score"][None]

    def _by_r2(self, inputs: Inputs, alphas: Floats, cv: Any) -> tuple[list[Data], Floats]:
        targets, scores = [], []
        for data, folds in (folds_for(one, cv, self._kind(one)) for one in inputs.each_target()):
            targets.append(data)
            scores.append(self._mean_r2(data, folds, alphas))
        return targets, np.array(scores)

    def _mean_r2(self, data: Data, folds: list[Fold], alphas: Floats) -> Floats:
        """A fold whose target is constant scores 0, unless all are: then R² is of the whole."""
        errors = np.column_stack(
            [
                heldout_errors([f], ridge_specification(f.train, 1, self.fit_intercept), alphas)
                for f in folds
            ]
        )
        variances = np.array([f.test.moments.squares[-1] / f.test.moments.weight for f in folds])
        if not variances.any():
            variances += data.moments.squares[-1] / data.moments.weight
        unexplained = np.divide(errors, variances, out=np.sign(errors), where=variances > 0)
        return 1 - unexplained.mean(axis=1)

    def _leave_one_out(
        self, inputs: Inputs, alphas: Floats, given: dict[str, Any]
    ) -> tuple[list[Data], Floats]:
        targets = inputs.targets(self._kind(inputs))
        refusal = f"With over {MAX_WIDTH:,} rows and columns, RidgeCV needs folds: pass cv=5."
        narrow = dense_for_ridge(targets, self.fit_intercept, refusal)
        by_row = self.scoring is not None or self.store_cv_results
        heldout = [leave_one_out(data, self.fit_intercept, alphas, by_row) for data in narrow]
        if not by_row:
            return targets, -np.array([own.squares for own in heldout]) / inputs.X.shape[0]

        weights = np.ones(inputs.X.shape[0]) if inputs.weights is None else on_host(inputs.weights)
        residuals = np.zeros((len(weights), len(targets), len(alphas)))
        for k, own in enumerate(heldout):
            residuals[weights > 0, k] = own.residuals
        y = on_host(inputs.y).reshape(len(weights), -1)
        if self.scoring is None:
            results = weights[:, None, None] * residuals**2
            scores = -results.mean(axis=0)
        else:
            results, scorer = y[..., None] - residuals, get_scorer(self.scoring)
            given = {name: fetched(value) for name, value in given.items()}
            given |= {"sample_weight": weights} if "sample_weight" in given else {}
            each = (
                range(len(targets)) if self.alpha_per_target or len(targets) == 1 else [slice(None)]
            )
            scores = np.array(
                [[scorer(_Echo(), p[k].T, y[:, k], **given) for p in results.T] for k in each]
            )
        if self.store_cv_results:
            self.cv_results_ = results[:, 0] if inputs.y.ndim == 1 else results
        return targets, scores

    def _alpha(self, target: int) -> float:
        return float(self.alpha_[target] if np.ndim(self.alpha_) else self.alpha_)

    def _specification(self, data: Data, target: int) -> Specification:
        return ridge_specification(data, self._alpha(target), self.fit_intercept)

    def _described(self, target: int) -> Options:
        return penalised("ridge", self._alpha(target))


class _Echo(RegressorMixin, BaseEstimator):
    """Lets a scorer, which wants an estimator, score predictions that are already made."""

    def predict(self, predictions: Floats) -> Floats:
        return predictions
