"""scikit-learn's linear models, with its objectives and its names, on the slopes route."""

from slopes.errors import import_extra

import_extra("sklearn", "sklearn")

from slopes.estimators.cross_validated import ElasticNetCV, LassoCV, RidgeCV  # noqa: E402
from slopes.estimators.generalised import (  # noqa: E402
    GammaRegressor,
    PoissonRegressor,
    TweedieRegressor,
)
from slopes.estimators.logistic import LogisticRegression  # noqa: E402
from slopes.estimators.robust import HuberRegressor, QuantileRegressor  # noqa: E402
from slopes.estimators.squares import ElasticNet, Lasso, LinearRegression, Ridge  # noqa: E402

__all__ = [
    "ElasticNet",
    "ElasticNetCV",
    "GammaRegressor",
    "HuberRegressor",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "PoissonRegressor",
    "QuantileRegressor",
    "Ridge",
    "RidgeCV",
    "TweedieRegressor",
]
