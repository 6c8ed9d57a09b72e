import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from sklearn import linear_model as theirs
from sklearn.exceptions import ConvergenceWarning
from sklearn.multiclass import OneVsRestClassifier

from slopes import InputError
from slopes import estimators as ours

NEWTON = {"solver": "newton-cholesky", "tol": 1e-13}
SAGA = {"solver": "saga", "tol": 1e-12, "max_iter": 100_000}
LBFGS = {"tol": 1e-12, "max_iter": 10_000}


@pytest.fixture
def rows(random):
    X = random.normal(size=(200, 4))
    return X, random.gamma(4, np.exp(X @ [0.3, -0.2, 0, 0.1] + 1) / 4), random.uniform(0.5, 2, 200)


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize(
    ("options", "tight"),
    [
        ({}, NEWTON),
        ({"C": np.inf}, NEWTON),
        ({"C": 0.01, "fit_intercept": False}, NEWTON),
        ({"class_weight": "balanced"}, NEWTON),
        ({"class_weight": {"high": 3}}, NEWTON),
        ({"C": 0.1, "l1_ratio": 1}, SAGA),
        ({"C": 0.1, "l1_ratio": 0.4}, SAGA),
    ],
    ids=str,
)
def test_logistic_regression_is_scikit_learns(rows, options, tight, sparse):
    X, amounts, weights = rows
    y = np.where(amounts > 3, "high", "low")
    mine = ours.LogisticRegression(**options).fit(
        scipy.sparse.csr_array(X) if sparse else X, y, weights
    )
    peer = theirs.LogisticRegression(**options, **tight).fit(X, y, weights)
    assert_allclose(mine.coef_, peer.coef_, atol=1e-9)
    assert_allclose(mine.intercept_, peer.intercept_, atol=1e-9)
    for method in "predict_proba", "predict_log_proba", "decision_function":
        assert_allclose(getattr(mine, method)(X), getattr(peer, method)(X), atol=1e-8)
    assert mine.predict(X).tolist() == peer.predict(X).tolist()
    assert "The event is y == 'low'" in mine.summary(X, y, weights)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("alpha", [0, 0.3])
@pytest.mark.parametrize(
    ("name", "options", "tight"),
    [
        ("PoissonRegressor", {}, NEWTON),
        ("PoissonRegressor", {"fit_intercept": False}, NEWTON),
        ("GammaRegressor", {}, NEWTON),
        ("TweedieRegressor", {}, NEWTON),
        ("TweedieRegressor", {"power": 1.3}, NEWTON),
        ("TweedieRegressor", {"power": 3}, LBFGS),
        ("TweedieRegressor", {"link": "log"}, LBFGS),
        ("TweedieRegressor", {"power": 1, "link": "identity"}, LBFGS),
    ],
    ids=str,
)
def test_the_regressors_are_scikit_learns(rows, name, options, tight, alpha):
    X, y, weights = rows
    mine = getattr(ours, name)(alpha=alpha, **options).fit(X, y, weights)
    peer = getattr(theirs, name)(alpha=alpha, **options, **tight).fit(X, y, weights)
    close = 1e-9 if tight is NEWTON else 1e-6
    assert_allclose(mine.coef_, peer.coef_, atol=close)
    assert_allclose(mine.predict(X), peer.predict(X), rtol=10 * close)
    assert mine.score(X, y, weights) == pytest.approx(peer.score(X, y, weights), abs=close)


def test_more_columns_than_rows(random):
    X, y = random.normal(size=(40, 600)), np.arange(40) % 2
    peer = theirs.LogisticRegression(**NEWTON).fit(X, y)
    assert_allclose(ours.LogisticRegression().fit(X, y).coef_, peer.coef_, atol=1e-9)


def test_more_classes_point_to_one_against_the_rest(rows):
    X, y = rows[0], np.digitize(rows[1], [2, 3.5])
    with pytest.raises(InputError, match="OneVsRestClassifier"):
        ours.LogisticRegression().fit(X, y)
    mine, peer = (
        OneVsRestClassifier(each).fit(X, y)
        for each in (ours.LogisticRegression(), theirs.LogisticRegression(**NEWTON))
    )
    assert_allclose(mine.predict_proba(X), peer.predict_proba(X), atol=1e-8)


def test_separation_is_no_convergence(rows):
    X, y = rows[0], rows[0][:, 0] > 0
    with pytest.warns(ConvergenceWarning, match="Separation"):
        assert ours.LogisticRegression(penalty=None).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("spoilt", [None, 1e9, np.nan])
def test_what_a_sample_of_many_rows_does_not_show(random, spoilt):
    X = random.normal(size=(24_000, 45))
    y, weights = random.logistic(size=24_000) < X[:, 0] - X[:, 1], random.uniform(0, 2, 24_000)
    peer = theirs.LogisticRegression(**NEWTON).fit(X[2:], y[2:], weights[2:])
    weights[:2] = 0, 0 if spoilt is None else 1
    X[1, 0], y[1] = spoilt or 0, True
    if spoilt is np.nan:
        with pytest.raises(InputError, match="NaN, first at row 1, column 0"):
            ours.LogisticRegression().fit(X, y, weights)
    else:
        assert_allclose(ours.LogisticRegression().fit(X, y, weights).coef_, peer.coef_, atol=1e-7)
