import inspect

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from sklearn import linear_model as theirs
from sklearn.model_selection import GridSearchCV, KFold, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from slopes import InputError
from slopes import estimators as ours

TIGHT = {"tol": 1e-13, "max_iter": 100_000}


@pytest.fixture
def rows(random):
    X = random.normal(size=(90, 6)) + 1
    return X, X @ [2, -1, 0, 0, 0.5, 0] + 3 + 2 * random.normal(size=90), random.uniform(0.5, 2, 90)


def suited(name, y):
    """The target, in the estimator's range."""
    if name == "LogisticRegression":
        return y > np.median(y)
    return abs(y) if name in ("PoissonRegressor", "GammaRegressor") else y


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ours.__all__)
def test_scikit_learns_checks(name):
    results = check_estimator(getattr(ours, name)(), on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


@pytest.mark.parametrize("name", ours.__all__)
def test_the_parameters_and_attributes_are_scikit_learns(rows, name):
    mine, peer = getattr(ours, name)(), getattr(theirs, name)()
    defaults = {
        k: v.default for k, v in inspect.signature(type(peer)).parameters.items() if k != "n_alphas"
    }
    assert mine.get_params() == defaults | (
        {"alphas": 100} if defaults.get("alphas") == "warn" else {}
    )
    X, y, weights = rows
    mine.fit(X, suited(name, y), weights), peer.fit(X, suited(name, y), weights)
    for attribute in (a for a in vars(peer) if a.endswith("_") and a[0] != "_"):
        assert np.shape(getattr(mine, attribute)) == np.shape(getattr(peer, attribute)), attribute


@pytest.mark.parametrize("targets", [None, 1, 3])
@pytest.mark.parametrize(
    ("name", "options", "tight"),
    [
        ("LinearRegression", {}, {}),
        ("LinearRegression", {"positive": True}, {}),
        ("LinearRegression", {"fit_intercept": False}, {}),
        ("Ridge", {"alpha": 30}, {}),
        ("Ridge", {"alpha": 30, "positive": True}, TIGHT),
        ("Lasso", {"alpha": 0.3}, TIGHT),
        ("ElasticNet", {"alpha": 0.3, "positive": True}, TIGHT),
        ("RidgeCV", {"alphas": [1, 10, 30, 100]}, {}),
        (
            "RidgeCV",
            {"alphas": [1, 10, 30, 100], "alpha_per_target": True, "store_cv_results": True},
            {},
        ),
        ("RidgeCV", {"alphas": [1, 10, 30, 100], "scoring": "neg_mean_absolute_error"}, {}),
        ("RidgeCV", {"alphas": [1, 10, 30, 100], "cv": 4}, {}),
        (
            "RidgeCV",
            {"alphas": [1, 10, 30, 100], "cv": 4, "scoring": "neg_mean_absolute_error"},
            {},
        ),
    ],
)
def test_the_same_model(rows, random, name, options, tight, targets):
    X, y, weights = rows
    y = (
        y
        if targets is None
        else y[:, None] + random.normal(size=(90, targets)) * [1, 5, 20][:targets]
    )
    mine, peer = (
        getattr(ours, name)(**options).fit(X, y, weights),
        getattr(theirs, name)(**options, **tight).fit(X, y, weights),
    )
    for attribute in filter(
        lambda a: hasattr(peer, a),
        ("coef_", "intercept_", "alpha_", "best_score_", "cv_results_", "singular_"),
    ):
        assert_allclose(
            getattr(mine, attribute), getattr(peer, attribute), atol=1e-6, err_msg=attribute
        )
    assert_allclose(mine.predict(X), peer.predict(X), atol=1e-5, strict=True)


@pytest.mark.parametrize(
    "cv",
    [
        None,
        7,
        KFold(3, shuffle=True, random_state=0),
        ShuffleSplit(3, test_size=0.3, random_state=0),
    ],
)
@pytest.mark.parametrize(
    ("name", "options"), [("LassoCV", {}), ("ElasticNetCV", {"l1_ratio": [0.2, 0.9]})]
)
def test_the_same_cross_validation(rows, name, options, cv):
    mine, peer = (
        getattr(side, name)(cv=cv, alphas=20, **options, **TIGHT).fit(*rows)
        for side in (ours, theirs)
    )
    assert_allclose(mine.alphas_, peer.alphas_, rtol=1e-10)
    assert_allclose(mine.mse_path_, peer.mse_path_, rtol=1e-5)
    assert_allclose(mine.coef_, peer.coef_, atol=1e-8)


@pytest.mark.parametrize("shape", [(40, 6), (10, 30), (20, 400)])
def test_redundant_columns_get_the_shortest_solution(random, shape):
    X, y = random.normal(size=shape), random.normal(size=shape[0])
    X[:, 1], X[:, 2] = 3 * X[:, 0], 7
    expected = np.linalg.pinv(X - X.mean(axis=0), rcond=1e-10) @ (y - y.mean())
    assert_allclose(ours.LinearRegression().fit(X, y).coef_, expected, atol=1e-9)


@pytest.mark.parametrize("name", ["RidgeCV", "LassoCV"])
def test_cross_validation_on_wide_data(random, name):
    X = random.normal(size=(40, 300))
    y, options = 3 * X[:, 0] + random.normal(size=40), {"alphas": [0.1, 0.3, 1, 300]}
    peer = getattr(theirs, name)(**options, **(TIGHT if name == "LassoCV" else {})).fit(X, y)
    assert_allclose(getattr(ours, name)(**options).fit(X, y).coef_, peer.coef_, atol=1e-7)


@pytest.mark.parametrize(
    ("name", "tight"),
    [("LinearRegression", {}), ("Ridge", {}), ("Lasso", TIGHT), ("ElasticNet", TIGHT)],
)
def test_partial_fit_gives_the_fit_to_all_the_rows(rows, name, tight):
    mine = getattr(ours, name)()
    for part in np.split(np.arange(90), [1, 4, 50]):
        mine.partial_fit(*(array[part] for array in rows))
    assert_allclose(
        mine.predict(rows[0]), getattr(theirs, name)(**tight).fit(*rows).predict(rows[0]), atol=1e-9
    )


def test_a_pipeline_in_a_grid_search_keeps_feature_names(rows):
    X, grid = pd.DataFrame(rows[0], columns=list("abcdef")), {"lasso__alpha": [0.01, 0.2, 1]}
    scaler = StandardScaler().set_output(transform="pandas")
    mine, peer = (
        GridSearchCV(make_pipeline(scaler, side.Lasso()), grid).fit(X, rows[1])
        for side in (ours, theirs)
    )
    assert mine.best_params_ == peer.best_params_
    assert mine.best_estimator_[-1].feature_names_in_.tolist() == list("abcdef")


@pytest.mark.parametrize("name", ours.__all__)
def test_summary(rows, name):
    X, y = pd.DataFrame(rows[0], columns=list("abcdef")), suited(name, rows[1])
    text = getattr(ours, name)().fit(X, y).summary(X, y)
    assert ("std error" in text) == (name in ("LinearRegression", "HuberRegressor"))
    if name == "LinearRegression":
        assert f"{sm.OLS(y, sm.add_constant(X)).fit(cov_type='HC3').bse['a']:.4f}" in text
        with pytest.raises(InputError, match="same X"):
            ours.LinearRegression().fit(X, y).summary(X, -y)


def test_what_is_not_supported_is_refused_by_name(rows):
    with pytest.raises(InputError, match="groups"):
        ours.LassoCV().fit(*rows, groups=np.arange(90) % 3)
    with pytest.raises(InputError, match="alpha"):
        ours.Ridge(alpha=-1).fit(*rows)


@pytest.mark.parametrize("unit", [1e-6, 1, 1000])
def test_ridge_cv_with_a_constant_fold(unit):
    X, y = np.arange(9.0)[:, None], unit * np.array([0, 1, 2, 3, 4, 5, 6, 6, 6])
    model, peer = ours.RidgeCV(cv=3).fit(X, y), theirs.RidgeCV(cv=3).fit(X, y)
    assert model.alpha_ == peer.alpha_ == 0.1
    assert model.best_score_ == pytest.approx(peer.best_score_)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("shape", [(10, 50), (10, 300), (12, 11), (40, 3)])
def test_leaving_out_rows_that_all_but_fit_themselves(random, shape, intercept):
    X, y = 1e6 * random.normal(size=shape), random.normal(size=shape[0])
    X[1:, 0], weights = 0, random.uniform(0.5, 2, len(y))
    refit = theirs.Ridge(0.1, fit_intercept=intercept, solver="svd")
    residuals = [
        y[i] - refit.fit(X[rest], y[rest], weights[rest]).predict(X[[i]])[0]
        for i, rest in enumerate(~np.eye(len(y), dtype=bool))
    ]
    options = {"alphas": [0.1], "fit_intercept": intercept}
    stored = ours.RidgeCV(**options, store_cv_results=True).fit(X, y, weights).cv_results_[:, 0]
    assert_allclose(stored, weights * np.square(residuals), rtol=1e-6)
    assert ours.RidgeCV(**options).fit(X, y, weights).best_score_ == pytest.approx(-stored.mean())


@pytest.mark.parametrize("name", ours.__all__)
def test_text_is_not_taken_for_true(random, name):
    X, y, kind = random.normal(size=(20, 2)), random.normal(size=20), getattr(ours, name)
    for flag in {"fit_intercept", "positive", "alpha_per_target"} & set(kind().get_params()):
        with pytest.raises(InputError, match=f"{flag} must be True or False"):
            kind(**{flag: "False"}).fit(X, suited(name, y))


def test_a_summary_says_why_its_coefficients_are_not_the_estimators(random):
    X, y = np.eye(3)[np.arange(30) % 3], random.normal(size=30)
    assert "not those in coef_" in ours.LinearRegression().fit(X, y).summary(X, y)
    for plain in ours.LinearRegression(), ours.HuberRegressor(), ours.Ridge():
        assert "coef_" not in plain.fit(X[:, 1:], y).summary(X[:, 1:], y)


def test_no_row_on_the_line_is_an_outlier(random):
    X = random.normal(size=(50, 2))
    y = X @ [0.1, 0.7] + 0.3
    y[[4, 9]] += 5
    assert np.flatnonzero(ours.HuberRegressor(alpha=0).fit(X, y).outliers_).tolist() == [4, 9]
