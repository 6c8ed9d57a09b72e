"""Yes/no outcomes and counts. A peer counts only at settings that reach our objective."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from glum import GeneralizedLinearRegressor as Glum
from glum import GeneralizedLinearRegressorCV as GlumCV
from sklearn import linear_model as sk
from sklearn.metrics import mean_tweedie_deviance
from sklearn.preprocessing import OneHotEncoder
from sklearnex.linear_model import LogisticRegression as Intelex

import slopes
from benchmarks.timing import Job, Race
from slopes import estimators as ours

_SAME = 1e-9
"""An objective within this share of ours is as good."""
_TOLERANCES = 1e-4, 1e-5, 1e-6, 1e-7, 1e-8
_SOLVERS = "newton-cholesky", "lbfgs", "newton-cg", "liblinear", "sag", "saga"
_MOST_WORK = {"lbfgs": 8e8, "newton-cholesky": 1e10}
"""Of iterations times numbers. A solver that would need more is outrun already."""


def outcomes(rows: int, width: int, plain: bool = False) -> tuple[Any, Any]:
    """Unless `plain`, the inputs are correlated, off centre and in mixed units."""
    random = np.random.default_rng(rows + width)
    X = random.standard_normal((rows, width))
    if not plain:
        X += 0.7 * random.standard_normal((rows, 1))
    line = X @ (random.standard_normal(width) * (np.arange(width) % 3 == 0)) * 2 / width**0.5
    if not plain:
        X = (X + 1) * 10 ** random.uniform(-1, 1, width)
    return X, 1.0 * (random.logistic(size=rows) < line - 0.5)


def _as_good(
    peers: dict[str, Callable[[float], Any]], objective: Any, best: float
) -> dict[str, Any]:
    """Each peer at the loosest tolerance at which it gets there, unless it is plainly outrun."""
    found, quickest = {}, np.inf
    for name, fit in peers.items():
        for tolerance in _TOLERANCES:
            start, model = perf_counter(), fit(tolerance)
            time = perf_counter() - start
            if time > 2 * quickest + 0.05:
                break
            if objective(model) <= best + _SAME * abs(best):
                found[name], quickest = partial(fit, tolerance), min(quickest, time)
                break
    return found


def _logistic(rows: int, width: int, target: float, plain: bool = False) -> Race:
    X, y = outcomes(rows, width, plain)

    def objective(model: Any) -> float:
        w = np.ravel(model.coef_)
        line = X @ w + model.intercept_
        return float(np.sum(np.logaddexp(0, line) - y * line) + w @ w / 2)

    def most(solver: str) -> int:
        return min(int(_MOST_WORK.get(solver, 1.2e8) / X.size), 1000)

    def of_sklearn(solver: str, tol: float) -> Any:
        return sk.LogisticRegression(
            solver=solver, tol=tol, max_iter=most(solver), intercept_scaling=100
        ).fit(X, y)

    peers: dict[str, Any] = {f"scikit-learn {name}": partial(of_sklearn, name) for name in _SOLVERS}
    for solver in "lbfgs", "newton-cg":
        peers[f"intelex {solver}"] = lambda tol, s=solver: Intelex(
            solver=s, tol=tol, max_iter=most(s)
        ).fit(X, y)
    peers["glum"] = lambda tol: Glum(
        family="binomial", alpha=1 / rows, l1_ratio=0, gradient_tol=tol
    ).fit(X, y)
    mine = partial(ours.LogisticRegression().fit, X, y)
    return Race(mine, _as_good(peers, objective, objective(mine())), target, objective)


def _lasso(rows: int, width: int) -> Race:
    """All get z-scored inputs, ten folds and the same strengths. Ours also does its inference."""
    X, y = outcomes(rows, width)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    mine = partial(slopes.fit_arrays, X, y, loss="logistic", penalty="lasso")
    strengths = mine().validation.strengths
    glum = GlumCV(family="binomial", l1_ratio=1, alphas=strengths, cv=10)
    settings = {
        "Cs": 1 / (0.9 * rows * strengths),
        "cv": 10,
        "l1_ratios": [1],
        "scoring": "neg_log_loss",
    }
    peers = {"glum": glum} | {
        f"scikit-learn {solver}": sk.LogisticRegressionCV(solver=solver, n_jobs=2, **settings)
        for solver in ("liblinear", "saga")
    }

    def predictions(model: Any) -> Any:
        return getattr(model, "predict_proba", model.predict)(X[:1000]).reshape(1000, -1)[:, -1]

    return Race(
        mine, {name: partial(p.fit, X, y) for name, p in peers.items()}, 5, same=predictions
    )


def claims(rows: int) -> pd.DataFrame:
    """Made-up motor policies: five numbers, four categories, an exposure and a few claims."""
    random = np.random.default_rng(rows)
    sizes = {"age": 15, "car_age": 6, "power": 2, "bonus": 15, "density": 4000}
    table = pd.DataFrame({name: random.gamma(4, size / 2, rows) for name, size in sizes.items()})
    line = (table - table.mean()) / table.std() @ random.normal(0, 0.15, 5) - 2.3
    for name, levels in {"area": 6, "brand": 11, "fuel": 2, "region": 22}.items():
        codes = random.choice(levels, rows, p=random.dirichlet(np.full(levels, 3)))
        table[name] = pd.Categorical.from_codes(codes, [f"{name}{k:02}" for k in range(levels)])
        line += random.normal(0, 0.2, levels)[codes]
    table["years"] = random.uniform(0.05, 1, rows)
    return table.assign(
        claims=random.poisson(np.exp(line) * table.years * random.gamma(2, 0.5, rows))
    )


def _poisson(rows: int, target: float) -> Race:
    """Ours and glum's have robust errors. scikit-learn has none to give."""
    table = claims(rows)
    X, y, offset = table.iloc[:, :9], table.claims, np.log(table.years)
    formula = f"claims ~ {' + '.join(X.columns)} + offset(log(years))"

    def encoded() -> Any:
        levels = OneHotEncoder(drop="first", sparse_output=False).fit_transform(X.iloc[:, 5:])
        return np.hstack([X.iloc[:, :5], levels])

    def of_glum(tol: float) -> Any:
        model = Glum(family="poisson", alpha=0, drop_first=True, gradient_tol=tol)
        return model.fit(X, y, offset=offset, store_covariance_matrix=True)

    def of_sklearn(solver: str, tol: float) -> Any:
        model = sk.PoissonRegressor(alpha=0, solver=solver, tol=tol)
        return model.fit(encoded(), y / table.years, table.years)

    def objective(model: Any) -> float:
        if isinstance(model, slopes.Model):
            mean = model.predict(table)
        else:
            mean = model.predict(X if isinstance(model, Glum) else encoded()) * table.years
        return float(np.sum(mean - y * np.log(mean)))

    peers = {f"scikit-learn {name}": partial(of_sklearn, name) for name in _SOLVERS[:2]}
    mine = partial(slopes.fit, formula, table, loss="poisson")
    return Race(
        mine, _as_good(peers | {"glum": of_glum}, objective, objective(mine())), target, objective
    )


def _amounts(rows: int, width: int, name: str, power: float, target: float) -> Race:
    X, _ = outcomes(rows, width)
    random = np.random.default_rng(0)
    y = random.gamma(
        2, np.exp((X - X.mean(axis=0)) / X.std(axis=0) @ np.resize([0.2, -0.1, 0], width))
    )
    y = y if power == 2 else random.poisson(y)
    alpha = 1 / rows

    def objective(model: Any) -> float:
        return (
            mean_tweedie_deviance(y, model.predict(X), power=power)
            + alpha * model.coef_ @ model.coef_
        )

    peers: dict[str, Any] = {
        f"scikit-learn {s}": lambda tol, s=s: getattr(sk, name)(alpha=alpha, solver=s, tol=tol).fit(
            X, y
        )
        for s in _SOLVERS[:2]
    }
    family = "gamma" if power == 2 else "poisson"
    peers["glum"] = lambda tol: Glum(family=family, alpha=alpha, l1_ratio=0, gradient_tol=tol).fit(
        X, y
    )
    mine = partial(getattr(ours, name)(alpha=alpha).fit, X, y)
    return Race(mine, _as_good(peers, objective, objective(mine())), target, objective)


def jobs() -> Iterator[Job]:
    for rows, width, target in (1_000_000, 20, 10), (200_000, 100, 5), (500, 8, 1):
        yield f"LogisticRegression, {rows:,} × {width}", partial(_logistic, rows, width, target)
        name = f"LogisticRegression, {rows:,} × {width} independent z-scores"
        yield name, partial(_logistic, rows, width, target, plain=True)
    yield "ten-fold lasso logistic, 100,000 × 50", partial(_lasso, 100_000, 50)
    for rows, target in (680_000, 4), (20_000, 2):
        name = f"Poisson formula with robust errors, {rows:,} rows"
        yield name, partial(_poisson, rows, target)
    for rows, width, target in (300_000, 30, 2), (500, 8, 1):
        for name, power in ("PoissonRegressor", 1), ("GammaRegressor", 2):
            yield f"{name}, {rows:,} × {width}", partial(_amounts, rows, width, name, power, target)
