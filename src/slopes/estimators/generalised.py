"""The estimators of counts and amounts, whose loss is half a Tweedie deviance."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf
from typing import Any, Literal

import numpy as np
from sklearn import linear_model
from sklearn.metrics import d2_tweedie_score

from slopes.checks import check_choice, check_range
from slopes.compute.arrays import Array
from slopes.data.targets import numeric_event
from slopes.errors import InputError
from slopes.estimators.base import LinearModel, keep
from slopes.estimators.inputs import Inputs, fetched, is_fine, strength
from slopes.estimators.parameters import DevianceSolver
from slopes.hessians.data import Data
from slopes.losses.elementary import exp
from slopes.losses.penalty import Penalty
from slopes.losses.protocol import Family, Loss
from slopes.losses.squared import Squared
from slopes.losses.tweedie import Gamma, Poisson, Tweedie
from slopes.options import Options
from slopes.solvers.specification import Specification


class _Generalised(LinearModel):
    alpha: float
    tol: float

    def __init__(
        self,
        *,
        alpha: float = 1.0,
        fit_intercept: bool = True,
        solver: DevianceSolver = "lbfgs",
        max_iter: int = 100,
        tol: float = 1e-4,
        warm_start: bool = False,
        verbose: int = 0,
    ) -> None:
        keep(self, locals())

    def _loss(self) -> Loss:
        raise NotImplementedError

    def _family(self) -> Family | None:
        return self._loss().family

    def _inputs(self, X: object, y: object, sample_weight: object, reset: bool) -> Inputs:
        inputs = super()._inputs(X, y, sample_weight, reset)
        if family := self._family():
            numeric_event(family, inputs.rows(), "y")
        return inputs

    def _specification(self, data: Data, target: int) -> Specification:
        penalty, loss = Penalty.uniform(data.rows.width, l2=strength(self.alpha)), self._loss()
        return Specification(
            penalty, loss, self.fit_intercept, minimum_norm=True, fine=is_fine(self.tol)
        )

    def _described(self, target: int) -> Options:
        if not self.alpha:
            return Options(loss=self._loss())
        return Options(loss=self._loss(), penalty="ridge", strength=strength(self.alpha))

    def score(self, X: object, y: object, sample_weight: object = None) -> float:
        """D², the share of the deviance that is explained.

        Args:
            X, y, sample_weight: The rows to judge by.
        """
        power = getattr(self._loss(), "power", 0)
        observed, predicted, weights = map(fetched, (y, self.predict(X), sample_weight))
        observed = np.ravel(observed)
        return float(d2_tweedie_score(observed, predicted, sample_weight=weights, power=power))

    def to_sklearn(self) -> Any:
        """A fitted estimator of scikit-learn's own class, with the same coefficients."""
        twin = super().to_sklearn()
        twin._base_loss = self._base_loss
        return twin

    @property
    def _base_loss(self) -> Any:
        """scikit-learn's own `fit` leaves this for its `predict`."""
        return self._get_loss()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = getattr(self, "power", 1) != 0
        return tags


class PoissonRegressor(_Generalised, linear_model.PoissonRegressor):
    """Minimises half the mean Poisson deviance + alpha ‖coef‖² / 2. The mean is exp(the line).

    Args:
        alpha: The strength of the ridge penalty. Pass 0 for plain Poisson regression.
        fit_intercept: Whether to fit one. It is never penalised.
        tol: Under 1e-8, it asks for every digit. A larger one does not stop the fit early.
        solver, max_iter, warm_start, verbose: Accepted as in scikit-learn, and unused.

    Attributes:
        coef_, intercept_: The line that gives the log of the mean.

    Example:
        >>> from slopes.estimators import PoissonRegressor
        >>> model = PoissonRegressor(alpha=0).fit([[0], [1], [2]], [1, 2, 4])
        >>> model.predict([[3]]).round(6)
        array([8.])
    """

    def _loss(self) -> Loss:
        return Poisson()


class GammaRegressor(_Generalised, linear_model.GammaRegressor):
    """Minimises half the mean gamma deviance + alpha ‖coef‖² / 2. The mean is exp(the line).

    Args:
        alpha: The strength of the ridge penalty. Pass 0 for plain gamma regression.
        fit_intercept: Whether to fit one. It is never penalised.
        tol: Under 1e-8, it asks for every digit. A larger one does not stop the fit early.
        solver, max_iter, warm_start, verbose: Accepted as in scikit-learn, and unused.

    Attributes:
        coef_, intercept_: The line that gives the log of the mean.

    Example:
        >>> from slopes.estimators import GammaRegressor
        >>> model = GammaRegressor(alpha=0).fit([[0], [0], [1], [1]], [1, 3, 5, 15])
        >>> model.predict([[0], [1]]).round(6)
        array([ 2., 10.])
    """

    def _loss(self) -> Loss:
        return Gamma()


class TweedieRegressor(_Generalised, linear_model.TweedieRegressor):
    """Minimises half the mean Tweedie deviance + alpha ‖coef‖² / 2.

    The objective is convex for a power of 0 with no link, and for one from 1 to 2 with a log link.
    Otherwise the minimum is the one that descent reaches from a flat line.

    Args:
        power: 0 is squared loss, 1 Poisson's, 2 the gamma's and 3 the inverse Gaussian's.
        alpha: The strength of the ridge penalty.
        fit_intercept: Whether to fit one. It is never penalised.
        link: "log" or "identity". "auto" is the log for a power above 0.
        tol: Under 1e-8, it asks for every digit. A larger one does not stop the fit early.
        solver, max_iter, warm_start, verbose: Accepted as in scikit-learn, and unused.

    Attributes:
        coef_, intercept_: The line that gives the link of the mean.

    Example:
        >>> from slopes.estimators import TweedieRegressor
        >>> model = TweedieRegressor(power=1.5, alpha=0).fit([[0], [0], [1], [1]], [0, 4, 5, 15])
        >>> model.predict([[0], [1]]).round(6)
        array([ 2., 10.])
    """

    power: float
    link: str

    def __init__(
        self,
        *,
        power: float = 0.0,
        alpha: float = 1.0,
        fit_intercept: bool = True,
        link: Literal["auto", "identity", "log"] = "auto",
        solver: DevianceSolver = "lbfgs",
        max_iter: int = 100,
        tol: float = 1e-4,
        warm_start: bool = False,
        verbose: int = 0,
    ) -> None:
        keep(self, locals())

    def _loss(self) -> Loss:
        check_range("power", self.power, -inf)
        check_choice("link", self.link, ("auto", "identity", "log"))
        if self.link == "log" or (self.link == "auto" and self.power > 0):
            return Tweedie(float(self.power))
        return _Unlinked(float(self.power)) if self.power else Squared()

    def _specification(self, data: Data, target: int) -> Specification:
        spec = super()._specification(data, target)
        if spec.loss.family and not data.moments.mean[-1] > 0 and self.power < 1:
            raise InputError("This power and link predict above 0, and the mean of y is not.")
        return spec

    def summary(self, X: object, y: object, sample_weight: object = None) -> str:
        """The summary that `slopes.fit_arrays` gives.

        Args:
            X, y, sample_weight: The same that `fit` was given.
        """
        if self.power and self.link != "log" and (self.link == "identity" or self.power < 0):
            raise InputError('A summary speaks in ratios, so with this power it needs link="log".')
        return super().summary(X, y, sample_weight)


def _unlinked_terms(y: Array, prediction: Array, power: float) -> tuple[Array, Array, Array]:
    high, low, logged = 2 - power, 1 - power, np.log(prediction)
    push, pull = exp(high * logged), exp(low * logged)
    cost = (push / high if high else logged) - y * (pull / low if low else logged)
    return cost, (prediction - y) * pull / prediction, pull / prediction


@dataclass(frozen=True)
class _Unlinked(Tweedie):
    """The prediction is the mean. Below zero the loss has no value, so no step goes there."""

    formulas = staticmethod(_unlinked_terms)

    def unit(self, level: float) -> float:
        return abs(level) or 1.0

    def link(self, mean: float) -> float:
        return mean

    def mean(self, prediction: Array) -> Array:
        return prediction
