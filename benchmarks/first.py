"""What people meet first: small jobs, new processes, and both sides of a route's threshold."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
import statsmodels.formula.api as smf
from sklearn import linear_model

import slopes
from benchmarks.analysis import groups, robust_errors
from benchmarks.data import arrays, formula, frame
from benchmarks.files import beside_reading, command
from benchmarks.least_squares import race
from benchmarks.timing import Job, Race, Timed
from slopes import estimators

_FIRST_FIT = """
import numpy, slopes
X = numpy.random.default_rng(0).random((5000, 9))
slopes.fit_arrays(X, X[:, 0] + X[::-1, 1]).stderr
"""


def first_fit() -> Race:
    """The whole process, beside a fixed time."""
    ours = partial(subprocess.run, [sys.executable, "-c", _FIRST_FIT], check=True)
    return Race(ours, {"the limit": Timed(0.4)}, 1)


def small_formula(levels: int) -> Race:
    table, text = frame(443, 8, levels), formula(8, " + g" * bool(levels))
    peer = {"statsmodels": lambda: smf.ols(text, table).fit(cov_type="HC3").bse.sort_values()}
    return Race(lambda: sorted(slopes.fit(text, table).stderr.values()), peer, 3, same=list)


def sparse(name: str, rows: int, width: int, **options: Any) -> Race:
    random = np.random.default_rng(0)
    X = scipy.sparse.random_array((rows, width), density=0.005, rng=0, format="csr")
    y = X @ random.standard_normal(width) + random.standard_normal(rows)

    def objective(model: Any) -> float:
        residual, ridge = y - model.predict(X), getattr(model, "alpha", 0) * model.coef_**2
        if name != "HuberRegressor":
            return residual @ residual + ridge.sum()
        u = np.abs(residual) / model.scale_
        return model.scale_ * (1 + np.where(u < 1.35, u * u, 2.7 * u - 1.35**2)).sum() + ridge.sum()

    ours, peer = (
        partial(getattr(m, name)(**options).fit, X, y) for m in (estimators, linear_model)
    )
    return Race(ours, {"scikit-learn": peer}, 1, objective)


def jobs(folder: str) -> Iterator[Job]:
    yield "a new process with one fit_arrays, 5,000 × 9", first_fit
    yield "fit_arrays and its errors, 443 × 11", partial(robust_errors, 443, 11, 1)
    yield 'the same with errors="hc3"', partial(robust_errors, 443, 11, 1, "hc3")
    yield "a formula, 443 × 8", partial(small_formula, 0)
    yield "a formula, 443 × 8 and 5 levels", partial(small_formula, 5)
    yield "LinearRegression, 900 × 5", lambda: race(*arrays(900, 5))
    for name in "Ridge", "LinearRegression":
        for width in 2000, 2100:
            yield f"{name}, sparse 2,500 × {width:,}", partial(sparse, name, 2500, width)
    yield "Ridge(tol=1e-8), sparse 2,500 × 2,000", partial(sparse, "Ridge", 2500, 2000, tol=1e-8)
    for rows, width in (20_000, 2000), (20_000, 2100), (2500, 2000):
        job = partial(sparse, "HuberRegressor", rows, width)
        yield f"HuberRegressor, sparse {rows:,} × {width:,}", job
    yield "fit_groups, 30 groups in 3,001 × 3", partial(groups, 3001, 30, 0.5)
    yield "fit_groups, 10,000 groups in 2,000,000 × 3", partial(groups, 2_000_000, 10_000, 2)
    yield (
        "LinearRegression, 50,000 × 1,000, float32",
        lambda: race(*arrays(50_000, 1000, "float32")),
    )
    yield "slopes fit, 3,001 × 8", partial(command, folder, "fit", 3001, 2.5)
    yield "fit, Parquet, 3 of 9 columns", partial(beside_reading, folder, "parquet", 2, target=0.6)
