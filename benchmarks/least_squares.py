"""`LinearRegression`, input checks included."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from glum import GeneralizedLinearRegressor
from sklearn import linear_model
from sklearnex.linear_model import LinearRegression as Intelex

from benchmarks.data import arrays, inputs
from benchmarks.timing import Job, Race
from slopes.estimators import LinearRegression

SHAPES = [(300, 1), (300, 10), (500, 100), (5000, 10), (30_000, 3), (100_000, 40), (10**7, 1)]
SHAPES += [(4 * 10**6, 10), (10**6, 100), (50_000, 1000)]


def race(X: Any, y: Any, weights: Any = None) -> Race:
    peers = {
        "intelex": Intelex(),
        "Ridge": linear_model.Ridge(alpha=1e-12, solver="cholesky"),
        "LinearRegression": linear_model.LinearRegression(),
        "glum": GeneralizedLinearRegressor(alpha=0),
    }

    def squares(model: Any) -> float:
        fitted = np.asarray(X) @ np.asarray(model.coef_, dtype=np.float64) + model.intercept_
        return float(np.average((y - fitted) ** 2, weights=weights))

    return Race(
        lambda: LinearRegression().fit(X, y, weights),
        {name: partial(peer.fit, X, y, sample_weight=weights) for name, peer in peers.items()},
        target=2 if X.shape[1] < 1000 else 1.5 if X.dtype == np.float32 else 1.3,
        objective=squares,
    )


def awkward(kind: str) -> Race:
    X, y = arrays(777_777, 13)
    if kind == "weights":
        return race(X, y, np.abs(X[:, 1]))
    if kind == "pandas":
        return race(pd.DataFrame(X, columns=inputs(13)), pd.Series(y))
    if kind == "integers":
        X = (X * 1000).astype(np.int32)
    elif kind == "sorted timestamps":
        X[:, 0] = 1.7e9 + np.arange(len(X))
    elif kind == "ill-conditioned":
        X[:, 1] = X[:, 0] + 1e-4 * X[:, 1]
    elif kind == "a repeated column":
        X[:, 1] = X[:, 0]
    return race(X, y)


def predicting(rows: int) -> Race:
    X, y = arrays(max(rows, 100), 13)
    ours, peer = LinearRegression().fit(X, y), linear_model.LinearRegression().fit(X, y)
    return Race(
        partial(ours.predict, X[:rows]),
        {"scikit-learn": partial(peer.predict, X[:rows])},
        same=np.asarray,
    )


def jobs() -> Iterator[Job]:
    for rows, width in SHAPES:
        for dtype, order in ("float64", "C"), ("float64", "F"), ("float32", "C"), ("float32", "F"):
            yield (
                f"{rows:,} × {width:,}, {dtype}, {order}",
                lambda a=(rows, width, dtype, order): race(*arrays(*a)),
            )  # type: ignore[misc]
    for kind in (
        "weights",
        "pandas",
        "integers",
        "sorted timestamps",
        "ill-conditioned",
        "a repeated column",
    ):
        yield f"777,777 × 13, {kind}", partial(awkward, kind)
    for rows in 1, 777_777:
        yield f"predict, {rows:,} × 13", partial(predicting, rows)
