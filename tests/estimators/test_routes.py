"""Each side of a threshold between two routes gives the same fit."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from sklearn import linear_model as theirs

from slopes import InputError
from slopes import estimators as ours
from slopes.solvers import from_sample


def ridge_by_svd(X, y, alpha, weights=None, intercept=True):
    peer = theirs.Ridge(alpha, solver="svd", fit_intercept=intercept)
    return peer.fit(X.astype(np.float64), y.astype(np.float64), weights)


def sparse_rows(random, shape, density):
    X = scipy.sparse.random_array(shape, density=density, rng=random, format="csr")
    return X, X @ random.normal(size=shape[1]) + random.normal(size=shape[0])


@pytest.mark.parametrize("alpha", [0, 1])
@pytest.mark.parametrize(
    ("shape", "density"),
    [((900, 256), 0.02), ((900, 257), 0.02), ((900, 400), 0.02), ((900, 400), 0.45)],
)
def test_sparse_least_squares(random, shape, density, alpha):
    X, y = sparse_rows(random, shape, density)
    model = ours.Ridge(alpha) if alpha else ours.LinearRegression()
    assert_allclose(model.fit(X, y).coef_, ridge_by_svd(X.toarray(), y, alpha).coef_, atol=2e-5)


def test_sparse_columns_that_passes_cannot_settle(random):
    X, y = sparse_rows(random, (900, 200), 0.02)
    X = scipy.sparse.hstack([X, X + 1e-5 * X.multiply(random.normal(size=X.shape))]).tocsr()
    A = np.column_stack([np.ones(900), X.toarray()])
    assert_allclose(
        ours.LinearRegression().fit(X, y).predict(X), A @ np.linalg.lstsq(A, y)[0], atol=1e-5
    )


@pytest.mark.parametrize("width", [2000, 2100])
def test_a_sparse_fit_makes_a_small_pickle(random, width):
    assert len(pickle.dumps(ours.Ridge().fit(*sparse_rows(random, (2500, width), 0.005)))) < 100_000


def test_partial_fit_takes_sparse_rows_from_the_start(random):
    X, y = sparse_rows(random, (900, 400), 0.02)
    with pytest.raises(InputError, match="first rows to partial_fit too"):
        ours.Ridge().fit(X, y).partial_fit(X, y)
    model = ours.Ridge().partial_fit(X[:300], y[:300]).partial_fit(X[300:], y[300:])
    assert_allclose(model.coef_, ridge_by_svd(X.toarray(), y, 1).coef_, atol=1e-9)


@pytest.fixture
def tall(random):
    X = (random.normal(size=(6501, 260)) * random.uniform(0.1, 10, 260) + 5).astype(np.float32)
    return X, (X[:, :50].sum(axis=1) + random.normal(size=6501)).astype(np.float32)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("weighted", "intercept"), [(False, True), (True, True), (False, False)])
def test_tall_float32_rows_are_fitted_to_float32s_digits(
    tall, random, monkeypatch, order, weighted, intercept
):
    solutions, fit = [], from_sample.fit_from_sample
    monkeypatch.setattr(
        from_sample, "fit_from_sample", lambda *given: solutions.append(fit(*given)) or solutions[0]
    )
    X, y, weights = np.asarray(tall[0], order=order), tall[1], random.uniform(0.5, 2, 6501)
    weights = weights if weighted else None
    model = ours.Ridge(3, fit_intercept=intercept).fit(X, y, weights)
    right = ridge_by_svd(X, y, 3, weights, intercept)
    assert solutions[0].converged
    assert np.abs((model.coef_ - right.coef_) * X.std(axis=0)).max() < 1e-6 * y.std()


@pytest.mark.parametrize("fault", ["repeated", "rare", "huge", "far"])
def test_float32_rows_that_a_sample_misjudges(tall, fault):
    X, y = tall
    if fault == "repeated":
        X[:, 1] = X[:, 0]
    elif fault == "rare":
        X[:, 1] = np.arange(len(X)) == 77
    elif fault == "huge":
        X[:, 1] *= 1e25
    else:
        X[77] *= 1e4
    A = np.column_stack([np.ones(len(X)), X / np.abs(X).max(axis=0).astype(np.float64)])
    right = A @ np.linalg.lstsq(A, y.astype(np.float64))[0]
    assert_allclose(ours.LinearRegression().fit(X, y).predict(X), right, rtol=1e-6, atol=1e-3)


def test_a_gap_outside_the_sample_is_placed(tall):
    X, y = tall
    for row in 4000, 4001, 4002:
        gappy = X.copy()
        gappy[row, 7] = np.nan
        with pytest.raises(InputError, match=rf"row 4,?00{row % 10}, column 7"):
            ours.LinearRegression().fit(gappy, y)


@pytest.mark.parametrize("shape", [(60, 20), (30, 100), (300, 150)])
@pytest.mark.parametrize("ratio", [1, 0.5])
def test_a_path_gives_the_errors_of_separate_fits(random, shape, ratio):
    X = random.normal(size=shape) + random.normal(size=(shape[0], 1))
    y = X[:, :5].sum(axis=1) + random.normal(size=shape[0])
    options = {"l1_ratio": ratio, "alphas": 40, "eps": 0.01, "cv": 3}
    peer = theirs.ElasticNetCV(**options, tol=1e-11, max_iter=10**6).fit(X, y)
    assert_allclose(ours.ElasticNetCV(**options).fit(X, y).mse_path_, peer.mse_path_, rtol=1e-4)


def test_redundant_columns_under_a_link_get_the_shortest_slopes(random):
    x = random.normal(size=200)
    y = random.poisson(np.exp(0.5 * x))
    slope = theirs.PoissonRegressor(alpha=0, tol=1e-12).fit(x[:, None], y).coef_
    model = ours.PoissonRegressor(alpha=0).fit(np.column_stack([x, 2 * x]), y)
    assert_allclose(model.coef_, slope * [1 / 5, 2 / 5], rtol=1e-7)


@pytest.mark.parametrize("alphas", [[0.1, 30, 1000], np.logspace(-1, 3, 13), [0, 30]])
def test_few_or_many_ridges_on_many_columns(random, alphas):
    X = random.normal(size=(700, 260))
    y = X[:, :9].sum(axis=1) + random.normal(size=700)
    mine, peer = (side.RidgeCV(alphas, cv=3).fit(X, y) for side in (ours, theirs))
    assert (mine.alpha_, mine.best_score_) == pytest.approx((peer.alpha_, peer.best_score_))


@pytest.mark.parametrize("C", [1, 1e4])
@pytest.mark.parametrize("width", [256, 257])
def test_logistic_loss_on_many_columns(random, width, C):
    X = random.normal(size=(1500, width)) + random.normal(size=(1500, 1))
    y = random.logistic(size=1500) < X[:, 0]
    peer = theirs.LogisticRegression(C=C, solver="newton-cholesky", tol=1e-12).fit(X, y)
    assert_allclose(ours.LogisticRegression(C=C).fit(X, y).coef_, peer.coef_, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "count", "levels", "dtype"),
    [
        ("LinearRegression", 2000, 150, np.float64),
        ("LinearRegression", 8000, 300, np.float32),
        ("PoissonRegressor", 8000, 300, np.float64),
        ("PoissonRegressor", 40_000, 150, np.float64),
    ],
)
def test_a_column_for_every_level_gets_the_shortest_slopes(random, name, count, levels, dtype):
    g, y = random.integers(0, levels, count), random.poisson(9, count)
    means = np.bincount(g, y) / np.bincount(g)
    model = (
        ours.LinearRegression() if name == "LinearRegression" else ours.PoissonRegressor(alpha=0)
    )
    heights = means if name == "LinearRegression" else np.log(means)
    model.fit(np.eye(levels, dtype=dtype)[g], y)
    assert_allclose(model.coef_, heights - heights.mean(), atol=1e-6)


@pytest.mark.parametrize(
    ("options", "alike"),
    [({"l1_ratio": 1}, 0), ({"l1_ratio": 0.5}, 0), ({"positive": True}, 0), ({"l1_ratio": 0.1}, 2)],
)
def test_a_sparse_lasso_that_keeps_most_columns(random, options, alike):
    X, y = sparse_rows(random, (3000, 1100), 0.005)
    X = X + alike * X[:, np.arange(1100) // 4]
    peer = theirs.ElasticNet(1e-4, **options, tol=1e-12, max_iter=10**5).fit(X, y)
    assert np.count_nonzero(peer.coef_) > 400
    assert_allclose(ours.ElasticNet(1e-4, **options).fit(X, y).coef_, peer.coef_, atol=1e-5)


@pytest.mark.parametrize("width", [300, 2100])
def test_a_ridge_path_on_few_rows_in_mixed_units(random, width):
    X = random.normal(size=(40, width)) * np.logspace(-2, 1, width)
    y, alphas = X[:, -3:].sum(axis=1) + random.normal(size=40), [1e-3, 1, 300, 1e5]
    mine, peer = (side.RidgeCV(alphas, cv=4).fit(X, y) for side in (ours, theirs))
    assert (mine.alpha_, mine.best_score_) == pytest.approx((peer.alpha_, peer.best_score_))
