"""A loss that is defined outside slopes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize, root

import slopes


def table_of(rows):
    X, y, _ = rows
    return {"a": X[:, 0], "b": X[:, 1], "y": y, "g": np.arange(len(y)) % 2}


def test_log_cosh_gets_its_optimum_and_the_sandwich(log_cosh, rows):
    A, y = np.column_stack([np.ones(80), rows[0]]), rows[1]
    best = root(lambda w: np.tanh(A @ w - y) @ A, np.linalg.lstsq(A, y)[0], tol=1e-13).x
    score = np.tanh(A @ best - y)
    bread = np.linalg.inv(A.T * (1 - score**2) @ A)
    sandwich = bread @ (A.T * score**2 @ A) @ bread * 80 / 77

    model = slopes.fit("y ~ a + b", table_of(rows), loss=log_cosh, errors="hc1")
    assert_allclose(list(model.coef.values()), best, rtol=1e-8)
    # A row far from the line is lent a little curvature, by its leverage.
    assert_allclose(list(model.stderr.values()), np.sqrt(sandwich.diagonal()), rtol=5e-3)
    assert "LogCosh loss" in model.summary()


@pytest.mark.parametrize("errors", ["robust", "hc1", "classical"])
def test_a_copy_of_squared_loss_gives_least_squares(rows, errors):
    class Halved:
        def value(self, y, prediction):
            return (y - prediction) ** 2 / 2

        def gradient(self, y, prediction):
            return prediction - y

        def curvature(self, y, prediction):
            return 1

    own = slopes.fit_arrays(*rows, loss=Halved(), errors=errors)
    squared = slopes.fit_arrays(*rows, errors=errors)
    assert own.coef == pytest.approx(squared.coef, rel=1e-8)
    assert own.stderr == pytest.approx(squared.stderr, rel=1e-8)


@pytest.mark.parametrize("scale", [1e-6, 1e3, 1e9])
def test_it_converges_whatever_the_targets_units(log_cosh, rows, scale):
    X, y = rows[0], rows[1] * scale
    model = slopes.fit_arrays(X, y, loss=log_cosh)
    pull = np.tanh(model.predict(X) - y)
    assert model.converged
    assert np.abs([pull.sum(), *(pull @ X)]).max() < 1e-4 * np.linalg.norm(pull)


def test_it_serves_groups_comparisons_and_cross_validation(log_cosh, rows):
    table = table_of(rows)
    alone = slopes.fit("y ~ a + b", table, where="g == 1", loss=log_cosh)
    grouped = slopes.fit_groups("y ~ a + b", table, by="g", loss=log_cosh)["1"]
    assert grouped.stderr == pytest.approx(alone.stderr)
    compared = slopes.compare(["y ~ a", "y ~ a + b"], table, loss=log_cosh)
    assert compared.chosen.formula == "y ~ a + b"
    lasso = slopes.fit("y ~ a + b", table, loss=log_cosh, penalty="lasso")
    assert [lasso.coef["a"], lasso.coef["b"]] == pytest.approx([2, -1], abs=0.5)


@pytest.mark.parametrize(
    ("method", "mistake", "message"),
    [
        ("curvature", None, "lacks .*curvature"),
        ("value", lambda residual: residual**2, r"\(y, prediction\).*lacks such a .value"),
        ("value", lambda y, p: np.sum((y - p) ** 2), "one number for each row"),
        ("gradient", lambda y, p: np.tanh(y - p), "gradient of LogCosh.. is not the derivative"),
        ("gradient", lambda y, p: 2 * np.tanh(p - y), "gradient of LogCosh.. is not the"),
        ("curvature", lambda y, p: np.ones(len(y)), "curvature of LogCosh.. is not the"),
        ("mean", np.exp, "must predict the target itself"),
    ],
)
def test_a_slip_is_named(log_cosh, rows, method, mistake, message):
    setattr(log_cosh, method, mistake)
    with pytest.raises(slopes.InputError, match=message):
        slopes.fit_arrays(*rows, loss=log_cosh)


def test_a_class_in_place_of_an_instance_is_named(log_cosh, rows):
    with pytest.raises(slopes.InputError, match=r"Write LogCosh\(\)"):
        slopes.fit_arrays(*rows, loss=type(log_cosh))


def test_a_loss_with_many_minima_is_refused(rows):
    class Cauchy:
        def value(self, y, prediction):
            return np.log1p((prediction - y) ** 2)

        def gradient(self, y, prediction):
            return 2 * (prediction - y) / (1 + (prediction - y) ** 2)

        def curvature(self, y, prediction):
            return 2 * (1 - (prediction - y) ** 2) / (1 + (prediction - y) ** 2) ** 2

    with pytest.raises(slopes.InputError, match="must be convex"):
        slopes.fit_arrays(*rows, loss=Cauchy())


def test_what_the_callers_code_raises_reaches_them(log_cosh, rows):
    log_cosh.value = lambda y, prediction: {}["mine"]
    with pytest.raises(KeyError, match="mine"):
        slopes.fit_arrays(*rows, loss=log_cosh)


class Power:
    """|r|^1.5, whose curvature is infinite on the line."""

    def value(self, y, prediction):
        return abs(prediction - y) ** 1.5

    def gradient(self, y, prediction):
        return 1.5 * np.sign(prediction - y) * abs(prediction - y) ** 0.5

    def curvature(self, y, prediction):
        return 0.75 * np.maximum(abs(prediction - y), 1e-300) ** -0.5


class Expectile:
    def value(self, y, prediction):
        return self.curvature(y, prediction) * (prediction - y) ** 2 / 2

    def gradient(self, y, prediction):
        return self.curvature(y, prediction) * (prediction - y)

    def curvature(self, y, prediction):
        return np.where(y > prediction, 0.2, 0.8)


class Clipped:
    """Huber's, with its corner at 1."""

    def value(self, y, prediction):
        return np.where(
            abs(prediction - y) < 1, (prediction - y) ** 2 / 2, abs(prediction - y) - 0.5
        )

    def gradient(self, y, prediction):
        return np.clip(prediction - y, -1, 1)

    def curvature(self, y, prediction):
        return np.where(abs(prediction - y) < 1, 1.0, 0.0)


@pytest.mark.parametrize("loss", [Power(), Expectile(), Clipped()], ids=lambda x: type(x).__name__)
@pytest.mark.parametrize("penalty", [{}, {"penalty": "lasso", "strength": 1e-9}], ids=str)
@pytest.mark.parametrize("counts", [False, True])
def test_rows_that_lie_on_a_corner_do_not_stop_it(rows, random, loss, penalty, counts):
    X, y = rows[0], random.poisson(2, 80) if counts else rows[1]
    best = minimize(
        lambda w: loss.value(y, w[0] + X @ w[1:]).sum(), [1, 1, 1], method="Nelder-Mead", tol=1e-10
    )
    model = slopes.fit_arrays(X, y, loss=loss, **penalty)
    assert model.converged
    assert_allclose(list(model.coef.values()), best.x, atol=1e-5)


def test_curvature_where_there_is_none_is_refused(rows):
    loss = Clipped()
    loss.curvature = lambda y, prediction: np.ones(len(y))
    with pytest.raises(slopes.InputError, match="curvature of Clipped"):
        slopes.fit_arrays(*rows, loss=loss)


def test_a_logged_target_is_not_pulled_back_to_its_mean(houses):
    model = slopes.fit("log(price) ~ log(area)", houses, loss=Expectile())
    level, slope = model.coef.values()
    assert_allclose(model.predict(houses), np.exp(level) * houses.area**slope)
