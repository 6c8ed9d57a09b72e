"""Penalties and robust losses. The peers run at their default tolerances."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

import celer
import numpy as np
import scipy.sparse
import skglm
import statsmodels.api as sm
from quantes.linear import low_dim
from sklearn import linear_model as sk

from benchmarks.data import arrays
from benchmarks.timing import Job, Race
from slopes import estimators as ours

_ADELIE = """
import sys, adelie, numpy
X, y = numpy.asfortranarray(numpy.load(sys.argv[1])), numpy.load(sys.argv[2])
for _ in sys.stdin:
    glm, options = adelie.glm.gaussian(y), {"n_threads": 2, "progress_bar": False}
    adelie.cv_grpnet(X, glm, n_folds=10, min_ratio=1e-3, **options)
    print(flush=True)
"""


def _race(mine: Any, peers: dict[str, Any], X: Any, y: Any, loss: Any, target: float = 2) -> Race:
    """`loss` gives the objective from a model and its residuals."""
    works = {name: partial(p.fit, X, y) if hasattr(p, "fit") else p for name, p in peers.items()}
    return Race(
        partial(mine.fit, X, y), works, target, lambda m: loss(m, y - X @ m.coef_ - m.intercept_)
    )


def _elastic(alpha: float | None, ratio: float = 1) -> Any:
    def loss(model: Any, residual: Any) -> float:
        w, strength = model.coef_, alpha or model.alpha_
        return np.mean(residual**2) / 2 + strength * (
            ratio * abs(w).sum() + (1 - ratio) * w @ w / 2
        )

    return loss


def _ridge(model: Any, residual: Any) -> float:
    return residual @ residual + getattr(model, "alpha_", 1) * model.coef_ @ model.coef_


def lasso_cv(rows: int, width: int, target: float) -> Race:
    return _race(
        ours.LassoCV(cv=10),
        {"scikit-learn": sk.LassoCV(cv=10)},
        *arrays(rows, width),
        _elastic(None),
        target,
    )


def lasso_cv_beside_adelie(folder: str) -> Race:
    """adelie needs an older NumPy, so it runs in the Python that ADELIE_PYTHON names."""
    X, y = arrays(500_000, 100)
    np.save(paths := f"{folder}/X.npy", X)
    np.save(f"{folder}/y.npy", y)
    command = [os.environ["ADELIE_PYTHON"], "-c", _ADELIE, paths, f"{folder}/y.npy"]
    process: Any = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    )

    def adelie() -> None:
        process.stdin.write(b"\n")
        if not process.stdout.readline():
            raise RuntimeError("adelie stopped")

    adelie()
    return Race(partial(ours.LassoCV(cv=10).fit, X, y), {"adelie": adelie})


def ridge_cv(rows: int, width: int, target: float) -> Race:
    alphas = np.logspace(-2, 4, 50)
    return _race(
        ours.RidgeCV(alphas),
        {"scikit-learn": sk.RidgeCV(alphas)},
        *arrays(rows, width),
        _ridge,
        target,
    )


def lasso(rows: int, width: int, ratio: float = 1) -> Race:
    peers = {"scikit-learn": sk.ElasticNet(0.01, l1_ratio=ratio, precompute=True)}
    return _race(
        ours.ElasticNet(0.01, l1_ratio=ratio), peers, *arrays(rows, width), _elastic(0.01, ratio)
    )


def huber(rows: int, width: int, target: float) -> Race:
    def loss(model: Any, residual: Any) -> float:
        u = np.abs(residual) / model.scale_
        return (
            model.scale_ * (1 + np.where(u < 1.35, u * u, 2.7 * u - 1.35**2)).sum()
            + 1e-4 * model.coef_ @ model.coef_
        )

    return _race(
        ours.HuberRegressor(),
        {"scikit-learn": sk.HuberRegressor()},
        *arrays(rows, width),
        loss,
        target,
    )


def quantile(rows: int, width: int, peer: str, target: float) -> Race:
    X, y = arrays(rows, width)

    def fit() -> Any:
        w = (
            low_dim(X, y).fit(0.9)["beta"]
            if peer == "quantes"
            else sm.QuantReg(y, sm.add_constant(X)).fit(0.9).params
        )
        return SimpleNamespace(intercept_=w[0], coef_=w[1:])

    mine = ours.QuantileRegressor(quantile=0.9, alpha=0)
    return _race(mine, {peer: fit}, X, y, lambda _, r: np.maximum(0.9 * r, -0.1 * r).mean(), target)


def wide_lasso() -> Race:
    X, _ = arrays(1000, 20_000)
    random = np.random.default_rng(0)
    y = X[:, :50] @ random.standard_normal(50) + random.standard_normal(1000)
    alpha = np.abs(X.T @ (y - y.mean())).max() / 1000 / 20
    peers = {
        "scikit-learn": sk.Lasso(alpha),
        "skglm": skglm.Lasso(alpha),
        "celer": celer.Lasso(alpha),
    }
    return _race(ours.Lasso(alpha), peers, X, y, _elastic(alpha), 1)


def sparse_ridge() -> Race:
    random = np.random.default_rng(0)
    X = scipy.sparse.random_array((200_000, 50_000), density=4e-4, rng=0, format="csr")
    y = X @ random.standard_normal(50_000) + random.standard_normal(200_000)
    peers = {"scikit-learn": sk.Ridge(), "scikit-learn lsqr": sk.Ridge(solver="lsqr")}
    peers["skglm"] = skglm.ElasticNet(1 / 200_000, l1_ratio=0)
    return _race(ours.Ridge(), peers, X, y, _ridge, 1)


def jobs(folder: str) -> Iterator[Job]:
    yield "LassoCV(cv=10), 500,000 × 100", partial(lasso_cv, 500_000, 100, 20)
    if os.environ.get("ADELIE_PYTHON"):
        yield (
            "LassoCV(cv=10), 500,000 × 100, beside adelie",
            partial(lasso_cv_beside_adelie, folder),
        )
    yield "LassoCV(cv=10), 443 × 11", partial(lasso_cv, 443, 11, 2)
    yield "RidgeCV, 50 strengths, 500,000 × 100", partial(ridge_cv, 500_000, 100, 10)
    yield "RidgeCV, 50 strengths, 443 × 11", partial(ridge_cv, 443, 11, 2)
    yield "Lasso, 500,000 × 100", partial(lasso, 500_000, 100)
    yield "Lasso, 443 × 11", partial(lasso, 443, 11)
    yield "ElasticNet, 123,457 × 57", partial(lasso, 123_457, 57, 0.5)
    yield "Huber, 500,000 × 20", partial(huber, 500_000, 20, 10)
    yield "Huber, 443 × 11", partial(huber, 443, 11, 2)
    yield "quantile 0.9, 100,000 × 20", partial(quantile, 100_000, 20, "quantes", 2)
    yield (
        "quantile 0.9, 100,000 × 20, beside statsmodels",
        partial(quantile, 100_000, 20, "statsmodels", 20),
    )
    yield "quantile 0.9, 443 × 11", partial(quantile, 443, 11, "quantes", 2)
    yield "Lasso, 1,000 × 20,000", wide_lasso
    yield "Ridge, sparse 200,000 × 50,000", sparse_ridge
