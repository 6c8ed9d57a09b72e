"""The estimator of a yes or a no."""

from __future__ import annotations

import warnings
from dataclasses import replace
from math import inf
from typing import Any, Literal, Self

import numpy as np
from sklearn import linear_model
from sklearn.metrics import accuracy_score
from sklearn.utils import assert_all_finite
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from slopes.checks import check_choice, check_range
from slopes.compute.arrays import (
    Array,
    Floats,
    beside,
    handed_back,
    is_dask,
    namespace,
    on_host,
)
from slopes.data.targets import TwoLabels
from slopes.errors import InputError
from slopes.estimators.base import Linear, keep
from slopes.estimators.inputs import Inputs, fetched, is_fine, number
from slopes.estimators.parameters import LogisticSolver, Seed
from slopes.hessians.data import Data
from slopes.losses.logistic import Logistic
from slopes.losses.penalty import Penalty
from slopes.losses.protocol import Family
from slopes.options import Options, PenaltyName
from slopes.solvers.specification import Solution, Specification


class LogisticRegression(Linear, linear_model.LogisticRegression):
    """Minimises C Σ weight log-loss + l1_ratio ‖coef‖₁ + (1 − l1_ratio) ‖coef‖² / 2.

    It takes two classes. For more, wrap it in scikit-learn's `OneVsRestClassifier`.

    Args:
        penalty: "l1", "l2", "elasticnet" or None, in place of `l1_ratio` and an infinite `C`.
        C: The inverse of the penalty's strength. `numpy.inf` is no penalty.
        l1_ratio: The lasso's share of the penalty.
        fit_intercept: Whether to fit one. It is never penalised, whatever the `solver`.
        class_weight: A weight for each class, by its label; or "balanced".
        tol: Under 1e-8, it asks for every digit. A larger one does not stop the fit early.
        dual, intercept_scaling, random_state, solver, max_iter, verbose, warm_start, n_jobs:
            Accepted as in scikit-learn, and unused.

    Attributes:
        classes_: The two labels, sorted.
        coef_, intercept_: The line that gives the log-odds of the second, each in a row of its own.

    Example:
        >>> from slopes.estimators import LogisticRegression
        >>> model = LogisticRegression().fit([[0], [1], [2], [3]], ["no", "no", "yes", "yes"])
        >>> model.predict([[0.5], [2.5]]).tolist()
        ['no', 'yes']
    """

    penalty: str | None
    C: float
    tol: float
    l1_ratio: float | None
    class_weight: Any

    def __init__(
        self,
        penalty: Literal["l1", "l2", "elasticnet", "deprecated"] | None = "deprecated",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: dict[Any, float] | Literal["balanced"] | None = None,
        random_state: Seed = None,
        solver: LogisticSolver = "lbfgs",
        max_iter: int = 100,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        keep(self, locals())

    def _family(self) -> Family:
        return Logistic()

    def _labels(self) -> TwoLabels:
        if self.classes_.dtype.kind in "fiu":
            return float(self.classes_[1]), float(self.classes_[0])
        return str(self.classes_[1]), str(self.classes_[0])

    def _inputs(self, X: object, y: object, sample_weight: object, reset: bool) -> Inputs:
        labels = _on_host(y)
        classes = _two_classes(labels)
        if reset:
            self.classes_ = classes
        inputs = super()._inputs(X, (labels == classes[1]).view(np.uint8), sample_weight, reset)
        if self.class_weight is None:
            return inputs
        given = None if inputs.weights is None else on_host(inputs.weights)
        by_class = compute_class_weight(
            self.class_weight, classes=classes, y=labels, sample_weight=given
        )
        weights = by_class[inputs.y]
        return replace(inputs, weights=weights if given is None else weights * given)

    def _shares(self) -> tuple[float, float]:
        """The strengths of the lasso and of the ridge, against the summed loss."""
        check_choice("penalty", self.penalty, ("l1", "l2", "elasticnet", "deprecated", None))
        if (C := number(self.C)) != inf:
            check_range("C", C, 0)
        if self.l1_ratio is not None or self.penalty == "elasticnet":
            check_range("l1_ratio", self.l1_ratio, 0, 1, closed=True)
        share = {"l1": 1.0, "l2": 0.0}.get(self.penalty or "", self.l1_ratio or 0.0)
        return (0.0, 0.0) if self.penalty is None else (share / C, (1 - share) / C)

    def _specification(self, data: Data, target: int) -> Specification:
        penalty = Penalty.uniform(data.rows.width, *self._shares()) * (1 / data.moments.weight)
        return Specification(
            penalty, Logistic(), self.fit_intercept, minimum_norm=True, fine=is_fine(self.tol)
        )

    def _described(self, target: int) -> Options:
        l1, l2 = self._shares()
        if not l1 + l2:
            return Options(loss=Logistic())
        name: PenaltyName = "elasticnet" if l1 and l2 else "lasso" if l1 else "ridge"
        return Options(loss=Logistic(), penalty=name, strength=l1 + l2)

    def _learn(self, inputs: Inputs, targets: list[Data]) -> list[Solution]:
        solutions = super()._learn(inputs, targets)
        self.n_iter_: Any = np.array([self.n_iter_], dtype=np.int32)
        return solutions

    def _shaped(self, fits: Floats, inputs: Inputs) -> tuple[Any, Any]:
        return fits[:, 1:], fits[:, 0]

    def set_callbacks(self, *callbacks: object) -> Self:
        """scikit-learn calls these from its own solver, which is not run here."""
        warnings.warn("Callbacks are only supported in scikit-learn's own solver.", stacklevel=2)
        return self

    def decision_function(self, X: object) -> Array:
        """The log-odds of the second class, as the same kind of array as X."""
        return self._rounded(self._forecast(X, None)[0], X)

    def predict_proba(self, X: object) -> Array:
        """A column for each of `classes_`, with its probability."""
        return self._rounded(Logistic().mean(_for_both(self._forecast(X, None)[0])), X)

    def predict_log_proba(self, X: object) -> Array:
        """The logarithm of `predict_proba`, which keeps its digits where that rounds to 0 or 1."""
        odds = _for_both(self._forecast(X, None)[0])
        return self._rounded(-namespace(odds).logaddexp(0 * odds, -odds), X)

    def predict(self, X: object) -> Array:
        """The likelier of `classes_`, for each row."""
        second = self.decision_function(X) > 0
        if is_dask(second):
            return second.astype(np.intp).map_blocks(self.classes_.take, dtype=self.classes_.dtype)
        labels = self.classes_.take(on_host(second).astype(np.intp))
        if labels.dtype.kind == "f":
            return handed_back(labels, second)
        return beside(labels, second) if labels.dtype.kind in "iub" else labels

    def score(self, X: object, y: object, sample_weight: object = None) -> float:
        """The share of the rows whose class is predicted.

        Args:
            X, y, sample_weight: The rows to judge by.
        """
        observed, predicted, weights = map(fetched, (y, self.predict(X), sample_weight))
        return float(accuracy_score(observed, predicted, sample_weight=weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _for_both(log_odds: Array) -> Array:
    return namespace(log_odds).stack([-log_odds, log_odds], axis=1)


def _on_host(y: Any) -> Any:
    if y is None:
        raise InputError("LogisticRegression requires y to be passed, but the target y is None.")
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind != "c":
        return y
    return column_or_1d(fetched(y), warn=True)


def _two_classes(labels: Any) -> Any:
    if labels.dtype.kind in "fiub" and len(labels):  # Sorting them would be a tenth of the fit.
        ends = np.array([labels.min(), labels.max()])
        whole = labels.dtype.kind != "f" or (np.isfinite(ends).all() and not (ends % 1).any())
        if whole and sum(np.count_nonzero(labels == end) for end in ends) == len(labels):
            return ends
    if labels.dtype.kind == "f":
        assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    classes = np.unique(labels)
    if len(classes) > 2:
        raise InputError(
            f"Only binary classification is supported, and y has {len(classes):,} classes. For "
            "more, wrap this in sklearn.multiclass.OneVsRestClassifier."
        )
    if len(classes) < 2:
        raise InputError(f"y needs 2 classes, and has only one class, or none: {classes.tolist()}.")
    return classes
