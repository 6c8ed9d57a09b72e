"""Each objective's minimum, against scikit-learn run tightly and against the linear program."""

import warnings

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
from numpy.testing import assert_allclose
from reference import Problem, excess
from sklearn import linear_model as theirs

import slopes
from slopes import estimators as ours


def problem(seed, rows, width):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, width)) * 10.0 ** random.integers(-1, 2, width) + random.normal(
        size=width
    )
    if seed % 3 == 1:
        X[:, -1] = np.arange(rows) % 7 == 0
    y = X @ random.normal(size=width) + random.standard_t(2, rows) * (1 + abs(X[:, 0]))
    return (
        X,
        y.round() if seed % 4 == 2 else y,
        random.uniform(0.2, 3, rows) if seed % 2 else np.ones(rows),
    )


def quietly(estimator, *data):
    with warnings.catch_warnings(action="ignore"):
        return estimator.fit(*data)


def huber(model, X, y, weights):
    residual, scale, e = abs(y - model.predict(X)), model.scale_, model.epsilon
    loss = np.where(residual < e * scale, residual**2 / scale, 2 * e * residual - e * e * scale)
    return weights @ (scale + loss) + model.alpha * model.coef_ @ model.coef_


def pinball(model, X, y, weights):
    residual = y - model.predict(X)
    loss = np.maximum(model.quantile * residual, (model.quantile - 1) * residual)
    return np.average(loss, weights=weights) + model.alpha * abs(model.coef_).sum()


def elastic(model, X, y, weights):
    w, ratio = model.coef_, model.l1_ratio
    penalty = ratio * abs(w).sum() + (1 - ratio) * w @ w / 2
    return np.average((y - model.predict(X)) ** 2, weights=weights) / 2 + model.alpha * penalty


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("shape", [(6, 3), (15, 5), (40, 60), (600, 8)])
def test_huber(seed, shape):
    data = problem(seed, *shape)
    options = {
        "alpha": [1e-4, 0, 2][seed % 3],
        "fit_intercept": seed != 5,
        "epsilon": [1.35, 1.05][seed == 3],
    }
    with warnings.catch_warnings(action="error"):
        model = ours.HuberRegressor(**options).fit(*data)
    peer = quietly(theirs.HuberRegressor(**options, tol=1e-12, max_iter=2000), *data)
    assert huber(model, *data) <= huber(peer, *data) * (1 + 1e-10) + 1e-10


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("shape", [(6, 3), (40, 60), (300, 5), (2500, 4)])
def test_quantile(seed, shape):
    data = problem(seed, *shape)
    options = {
        "quantile": [0.5, 0.9, 0.02][seed % 3],
        "alpha": [0, 0, 0.02, 1][seed // 2],
        "fit_intercept": seed != 3,
    }
    with warnings.catch_warnings(action="error"):
        model = ours.QuantileRegressor(**options).fit(*data)
    program = theirs.QuantileRegressor(**options).fit(*data)
    assert pinball(model, *data) <= pinball(program, *data) * (1 + 1e-9) + 1e-11


@pytest.mark.parametrize("seed", range(3))
def test_a_large_quantile_fit_meets_the_dual_program(seed):
    X, y, weights = problem(seed, 12_000, 4)
    A = np.vstack([np.ones(len(y)), X.T])
    dual = scipy.optimize.linprog(
        -y,
        A_eq=A,
        b_eq=np.zeros(5),
        bounds=np.outer(weights, [-0.1, 0.9]),
        options={"presolve": False},
    )
    model = ours.QuantileRegressor(quantile=0.9, alpha=0).fit(X, y, weights)
    assert pinball(model, X, y, weights) == pytest.approx(-dual.fun / weights.sum(), rel=1e-9)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("shape", [(200, 10), (30, 80), (60, 700)])
def test_elastic_net(seed, shape):
    data = problem(seed, *shape)
    options = {
        "alpha": [0.01, 1][seed % 2],
        "l1_ratio": [1, 1, 0.5][seed % 3],
        "positive": seed == 4,
        "fit_intercept": seed != 1,
    }
    with warnings.catch_warnings(action="error"):
        model = ours.ElasticNet(**options).fit(*data)
    peer = quietly(theirs.ElasticNet(**options, tol=1e-13, max_iter=5000), *data)
    assert elastic(model, *data) <= elastic(peer, *data) * (1 + 1e-9)


def test_lasso_on_columns_correlated_at_0_999_meets_its_optimality_conditions(random):
    X = random.normal(size=(500, 1)) + 0.0316 * random.normal(size=(500, 30))
    y = X @ random.normal(size=30) + 0.1 * random.normal(size=500)
    model = ours.Lasso(1e-4).fit(X, y)
    pull, used = X.T @ (y - model.predict(X)) / 500 / 1e-4, model.coef_ != 0
    assert_allclose(pull[used], np.sign(model.coef_[used]), atol=1e-6)
    assert abs(pull).max() < 1 + 1e-6


@pytest.mark.parametrize("rows", [20, 5000])
@pytest.mark.parametrize("outlier", [0, 1e3, 1e12])
@pytest.mark.parametrize("loss", ["huber", "quantile"])
def test_points_on_a_line(loss, outlier, rows):
    x = np.linspace(0, 10, rows)
    model = slopes.fit_arrays(x, 1 + 2 * x + outlier * (np.arange(rows) == rows - 4), loss=loss)
    assert model.converged
    assert model.coef == pytest.approx({"Intercept": 1, "x1": 2}, rel=1e-9)
    assert np.isfinite(list(model.stderr.values())).all()


@pytest.mark.parametrize("name", ours.__all__)
def test_sparse_and_dense_give_the_same_fit(random, name, target_for):
    X = random.normal(size=(201, 6)) * (random.random((201, 6)) < 0.3)
    X[:, 0] = 1e6 + random.normal(size=201)
    y = target_for(name, X @ random.normal(size=6) + random.normal(size=201))
    kind = getattr(ours, name)
    options = {"alpha": 0.01} if "alpha" in kind().get_params() else {}
    dense, sparse = (kind(**options).fit(A, y) for A in (X, scipy.sparse.csr_matrix(X)))
    assert_allclose(sparse.coef_, dense.coef_, atol=1e-8)
    # Under a log link, the rounding of the column near 1e6 becomes a relative error.
    rtol = 1e-9 if name in ("PoissonRegressor", "GammaRegressor") else 1e-12
    assert_allclose(sparse.predict(scipy.sparse.csc_array(X)), dense.predict(X), rtol=rtol)


@pytest.mark.parametrize(
    ("name", "options", "tight"),
    [
        ("Ridge", {"alpha": 2}, {"tol": 1e-13}),
        ("Lasso", {"alpha": 0.001}, {"tol": 1e-13, "max_iter": 10_000}),
        ("ElasticNet", {"alpha": 1e-4, "l1_ratio": 0.05}, {"tol": 1e-13, "max_iter": 10_000}),
        ("HuberRegressor", {"alpha": 2}, {"tol": 1e-10, "max_iter": 3000}),
    ],
)
def test_thousands_of_sparse_columns(random, name, options, tight):
    X = scipy.sparse.random_array((6000, 2500), density=0.004, rng=1, format="csr")
    y = X @ random.normal(size=2500) + 5 + random.normal(size=6000)
    with warnings.catch_warnings(action="error"):
        model = getattr(ours, name)(**options).fit(X, y)
    peer = quietly(getattr(theirs, name)(**options, **tight), X, y)
    if name == "HuberRegressor":  # The peer stops short of this minimum.
        assert huber(model, X, y, np.ones(6000)) <= huber(peer, X, y, np.ones(6000))
    else:
        assert_allclose(model.coef_, peer.coef_, atol=1e-7)


def test_a_category_with_thousands_of_levels(random):
    level, x = np.arange(30_000) % 10_000, random.normal(size=30_000)
    y = 2 * x + random.normal(size=10_000)[level] + random.normal(size=30_000)
    model = slopes.fit("y ~ x + C(level)", {"x": x, "y": y, "level": level})
    dx, dy = (v - v.reshape(3, -1).mean(axis=0)[level] for v in (x, y))
    slope = dx @ dy / (dx @ dx)
    hc3 = np.linalg.norm(dx * (dy - slope * dx) / (2 / 3 - dx**2 / (dx @ dx))) / (dx @ dx)
    assert model.converged and model.moments is None
    assert model.coef["x"] == pytest.approx(slope, rel=1e-8)
    assert model.stderr == pytest.approx({"x": hc3}, rel=1e-9)


@pytest.mark.parametrize("penalty", ["lasso", "ridge"])
def test_fit_penalises_the_z_scored_columns(houses, penalty):
    X = houses[["area", "age"]].to_numpy(float)
    strength = 5000 if penalty == "lasso" else 0.3
    peer = (
        theirs.Lasso(strength, tol=1e-14) if penalty == "lasso" else theirs.Ridge(strength * len(X))
    )
    expected = peer.fit(X / X.std(axis=0), houses.price).coef_ / X.std(axis=0)
    model = slopes.fit("price ~ area + age", houses, penalty=penalty, strength=strength)
    assert_allclose([model.coef["area"], model.coef["age"]], expected, rtol=1e-9)
    assert model.pvalue == {} and "std error" not in model.summary()


def test_cross_validation_finds_the_few_columns_that_matter(random):
    X = random.normal(size=(100, 60))
    model = slopes.fit_arrays(X, 3 * X[:, 0] + random.normal(size=100), penalty="lasso")
    assert model.coef["x1"] == pytest.approx(3, abs=0.5)
    assert np.count_nonzero(model.estimates) < 25


@pytest.mark.parametrize("method", ["gd", "momentum", "cg", "adam", "sgd"])
def test_textbook_methods_say_whether_they_got_there(houses, exact, method):
    model = slopes.fit("price ~ area + age", houses, method=method)
    assert model.converged == (method != "sgd")
    best = exact(houses[["area", "age"]], houses.price)
    assert_allclose(list(model.coef.values()), best, rtol=1e-6 if model.converged else 0.02)
    assert model.converged or "Not at the minimum" in model.warnings[0]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", ["censored", "binary", "counts"])
def test_quantile_loss_with_many_tied_targets(seed, kind):
    random = np.random.default_rng(seed)
    X = random.normal(size=(1500, 1 + seed % 2))
    level = X[:, 0] + random.normal(size=1500)
    y = {"censored": level.clip(0), "binary": 1.0 * (level > 0.3), "counts": np.exp(level).round()}[
        kind
    ]
    options, data = {"quantile": [0.5, 0.5, 0.9][seed % 3], "alpha": 0}, (X, y, np.ones(1500))
    with warnings.catch_warnings(action="error"):
        model = ours.QuantileRegressor(**options).fit(X, y)
    assert pinball(model, *data) <= pinball(
        theirs.QuantileRegressor(**options).fit(X, y), *data
    ) * (1 + 1e-9)


@pytest.mark.parametrize("rows", [401, 4001])
def test_how_far_an_outlier_lies_does_not_move_the_median(random, rows):
    x = random.normal(size=rows)
    y = 1 + 2 * x + random.normal(size=rows)
    near, far = (slopes.fit_arrays(x, np.append(v, y[1:]), loss="quantile") for v in (50, 1e37))
    assert far.converged and far.coef == pytest.approx(near.coef, rel=1e-9)


@pytest.mark.parametrize("loss", ["huber", "quantile"])
@pytest.mark.parametrize("shape", [(3, 12), (8, 12), (20, 30)])
def test_an_exact_fit_to_fewer_rows_than_columns_has_converged(random, loss, shape):
    for _ in range(8):
        X, y = random.normal(size=shape), random.integers(0, 2, shape[0])
        model = slopes.fit_arrays(X, y, loss=loss)
        assert model.converged and model.predict(X) == pytest.approx(y, abs=1e-9)


@pytest.mark.parametrize("loss", ["huber", "quantile"])
def test_a_fit_through_most_rows_claims_no_standard_errors(random, loss):
    y = random.exponential(size=300) * (random.random(300) < 0.25)
    model = slopes.fit_arrays(random.normal(size=300), y, loss=loss)
    assert model.pvalue == {} and "lie exactly on the fit" in model.warnings[0]


@pytest.mark.parametrize("shape", [(200, 1000), (700, 2500)])
@pytest.mark.parametrize("scales", [1, 4])
def test_wide_ridge_whatever_the_scales_and_offsets(random, shape, scales):
    X, y = (
        random.normal(size=shape) * 10.0 ** random.integers(0, scales, shape[1]),
        random.normal(size=shape[0]),
    )
    expected = theirs.Ridge(0.01, solver="svd").fit(X, y).coef_
    X[:, 0] += 1e7
    assert_allclose(ours.Ridge(0.01).fit(X, y).coef_, expected, atol=1e-6 * abs(expected).max())


def test_raw_powers_beside_thousands_of_levels(random):
    level, year = np.arange(12_000) % 2500, random.integers(1990, 2020, 12_000) * 1.0
    table = {"g": level, "y": 0.01 * (year - 2005) ** 2 + random.normal(size=12_000)}
    raw, centred = (
        slopes.fit("y ~ a + b + c + C(g)", table | {"a": t, "b": t**2, "c": t**3})
        for t in (year, year - 2005)
    )
    assert raw.converged and raw.coef["c"] == pytest.approx(centred.coef["c"], rel=1e-4)


@pytest.mark.parametrize("options", [{"penalty": "lasso"}, {"penalty": "ridge", "loss": "huber"}])
def test_a_wide_fit_gives_intervals(random, options):
    X = random.normal(size=(100, 2100))
    model = slopes.fit_arrays(X, X[:, 0] + random.normal(size=100), strength=0.3, **options)
    lower, upper = model.interval(X)
    assert model.converged and 2 < (upper - lower).mean() < 9


def test_a_lasso_may_leave_nothing(random):
    X, y = random.normal(size=(50, 2)), random.normal(size=50)
    assert slopes.fit_arrays(X, y, intercept=False, penalty="lasso", strength=10).coef == {
        "x1": 0,
        "x2": 0,
    }


@pytest.mark.parametrize("copies", [1, 1001])
@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_the_medians_of_groups_on_scales_far_apart(copies, unit):
    x, y = np.tile([1, 1, 1, 0, 0, 0], copies), np.tile([0, 5e9, 6e9, 6, 7, 3], copies) * unit
    model = slopes.fit_arrays(x, y, loss="quantile")
    assert model.converged
    assert model.coef == pytest.approx(
        {"Intercept": 6 * unit, "x1": 4_999_999_994 * unit}, rel=1e-9
    )


def readings(random, groups):
    """Five readings a second apart in each group, and the groups a year apart."""
    g, second = np.divmod(np.arange(5 * groups), 5)
    noise = 0.1 * random.normal(size=len(g))
    return g, second, {"g": g, "t": 3.15e7 * g + second, "y": second + g % 7 + noise}


@pytest.mark.parametrize("groups", [200, 2100])
def test_a_column_that_a_category_all_but_determines(random, groups):
    g, second, table = readings(random, groups)
    within, y = second - 2, table["y"] - table["y"].reshape(-1, 5).mean(axis=1)[g]
    slope = within @ y / (within @ within)
    stderr = np.sqrt(((y - slope * within) ** 2).sum() / (4 * groups - 1) / (within @ within))
    model = slopes.fit("y ~ t + C(g)", table, errors="classical")
    assert model.converged and model.coef["t"] == pytest.approx(slope, rel=1e-5)
    assert model.stderr["t"] == pytest.approx(stderr, rel=1e-3)
    robust = slopes.fit("y ~ t + C(g)", table, loss="huber")
    assert robust.converged and robust.coef["t"] == pytest.approx(1, abs=0.02)


def test_the_same_through_an_estimator(random):
    g, second, table = readings(random, 2100)
    X = scipy.sparse.hstack([table["t"][:, None], scipy.sparse.eye_array(2100).tocsr()[g]])
    with warnings.catch_warnings(action="error"):
        model = ours.LinearRegression().fit(X, table["y"])
    assert model.coef_[0] == pytest.approx((second - 2) @ table["y"] / 21_000, rel=1e-5)


def test_too_many_flat_directions_are_not_called_converged(random):
    _, _, table = readings(random, 1100)
    model = slopes.fit("y ~ t*C(g)", table)
    assert not model.converged and "minimum" in model.warnings[0]


@pytest.mark.parametrize(
    ("columns", "y", "strength"),
    [
        ([[1, 0, 2, 2, 2], [2, 0, 2, 2, 2], [2, 1, 1, 2, 2]], [8, 0, 0, 7, 3], 1e-4),
        ([[2, 1, 0, 1, 2], [1, 2, 0, 0, 2], [1, 2, 1, 1, 2]], [4, 3, 1, 6, 4], 1),
    ],
)
def test_a_small_penalised_quantile_fit_at_its_optimum_says_so(columns, y, strength):
    X, y = np.array(columns, dtype=float).T, np.array(y, dtype=float)
    model = slopes.fit_arrays(X, y, loss="quantile", penalty="ridge", strength=strength)
    ridge = strength * X.var(axis=0) / y.std()
    problem = Problem(X, y, np.ones(5), True, "quantile", 0.5, 0 * ridge, ridge)
    assert model.converged and excess(problem, model.estimates) <= 1


@pytest.mark.parametrize("strength", [1e-10, 1e-12])
def test_a_faint_lasso_on_such_a_column(random, strength):
    g, _, table = readings(random, 20)
    model = slopes.fit("y ~ t + C(g)", table, penalty="lasso", strength=strength)
    X, line = np.column_stack([table["t"], np.eye(20)[g]]), model.predictor.line
    l1 = strength * X.std(axis=0)
    problem = Problem(X, table["y"], np.ones(100), True, "squared", 0.5, l1, 0 * l1)
    assert model.converged and excess(problem, np.append(line.intercept, line.slopes)) <= 1
    residual = table["y"] - model.predict(table)
    assert model.rmse == pytest.approx(np.sqrt(np.mean(residual**2)), rel=1e-5)
