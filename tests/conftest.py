import os

import mpmath
import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import slopes
from benchmarks.public_data import FOLDER, how_to_get

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The path of a file of the public data and right answers that lie beside the checkout."""

    def path(name):
        if not (FOLDER / name).exists():
            stop = pytest.fail if os.environ.get("SLOPES_FULL_TESTS") else pytest.skip
            stop(how_to_get(name))
        return FOLDER / name

    return path


@pytest.fixture(scope="session")
def london(shared):
    return shared("london/London.csv")


@pytest.fixture
def random():
    return np.random.default_rng(7)


@pytest.fixture(scope="session")
def flats(london):
    """The keywords that choose the 660 flats in south-west London."""
    where = "`House Type` == 'Flat / Apartment' and `Postal Code`.startswith('SW')"
    return {"data": london, "where": where}


@pytest.fixture
def houses():
    return pd.DataFrame(slopes.houses())


@pytest.fixture(scope="session")
def exact():
    """Least squares in 80-digit arithmetic. The intercept comes first."""

    def solve(X, y, weights=None):
        with mpmath.workdps(80):
            roots = [1] * len(y) if weights is None else [mpmath.sqrt(w) for w in weights.tolist()]
            rows = np.asarray(X, dtype=object).reshape(len(y), -1).tolist()
            A = mpmath.matrix(
                [[r * mpmath.mpf(x) for x in (1, *row)] for r, row in zip(roots, rows, strict=True)]
            )
            b = mpmath.matrix(
                [r * mpmath.mpf(v) for r, v in zip(roots, np.asarray(y).tolist(), strict=True)]
            )
            return [float(value) for value in mpmath.lu_solve(A.T * A, A.T * b)]

    return solve


@pytest.fixture(scope="session")
def target_for():
    """Any numbers, made into a target that the estimator of this name takes."""

    def target(name, y):
        if name == "LogisticRegression":
            return 1.0 * (y > np.median(y))
        positive = name in ("PoissonRegressor", "GammaRegressor")
        return np.exp((y - y.mean()) / y.std()) if positive else y

    return target
