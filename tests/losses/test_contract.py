"""What every loss must do. One that is added to `LOSSES` is tried here with no more work."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

import slopes
from slopes.losses.names import LOSSES, loss_named, loss_restored


@pytest.fixture(
    params=[*({"loss": name} for name in LOSSES), {"loss": "quantile", "quantile": 0.8}, None],
    ids=lambda asked: "-".join(map(str, asked.values())) if asked else "log-cosh",
)
def keywords(request, log_cosh):
    return request.param or {"loss": log_cosh}


@pytest.fixture
def loss(keywords):
    return loss_named(**keywords)


@pytest.fixture
def pairs(loss, random):
    y, prediction = random.normal(size=(2, 200)) * 2
    return in_range(loss, y), prediction


def in_range(loss, line):
    """A family's targets are the means that go with a line."""
    return loss.family.mean(line) if loss.family else line


def test_the_gradient_is_the_slope_of_the_value(loss, pairs):
    y, prediction = pairs
    slope = (loss.value(y, prediction + 1e-6) - loss.value(y, prediction - 1e-6)) / 2e-6
    assert_allclose(loss.gradient(y, prediction), slope, atol=1e-7, rtol=1e-7)


def test_the_curvature_is_the_slope_of_the_gradient(loss, pairs):
    y, prediction = pairs
    slope = (loss.gradient(y, prediction + 1e-6) - loss.gradient(y, prediction - 1e-6)) / 2e-6
    assert_allclose(loss.curvature(y, prediction), slope, atol=1e-7)


def test_it_lies_above_each_of_its_tangents(loss, pairs, random):
    (y, here), there = pairs, random.normal(size=200) * 5
    tangent = loss.value(y, here) + loss.gradient(y, here) * (there - here)
    assert (loss.value(y, there) >= tangent - 1e-12).all()


def test_no_prediction_scores_better_than_the_truth(loss, pairs):
    y, prediction = pairs
    truth = np.array(list(map(loss.family.link, y))) if loss.family else y
    assert (loss.error(y, prediction) > loss.error(y, truth)).all()


@pytest.mark.parametrize("penalty", [None, "ridge", "lasso"])
@pytest.mark.parametrize("weighted", [False, True])
def test_descent_reaches_the_optimum(loss, keywords, rows, penalty, weighted):
    X, y, weights = rows
    y, weights = (
        in_range(loss, y / (4 if loss.family else 1)),
        weights if weighted else np.ones(len(y)),
    )
    penalised = {"penalty": penalty, "strength": 0.05} if penalty else {}
    model = slopes.fit_arrays(X, y, weights, **keywords, **penalised)
    loss = replace(loss, scale=model.scale) if model.scale else loss
    *spread, target_spread = np.sqrt(np.cov(X.T, y, aweights=weights, ddof=0).diagonal())

    def cost(w):
        v, unit = w[1:] * spread, 1 if loss.quadratic or loss.family else target_spread
        price = {None: 0, "ridge": v @ v / 2 / unit, "lasso": np.abs(v).sum()}[penalty]
        return np.average(loss.value(y, w[0] + X @ w[1:]), weights=weights) + 0.05 * price

    best = np.zeros(3)
    for _ in range(3):  # The simplex can stall at a corner, and a new one gets past it.
        best = minimize(cost, best, method="Nelder-Mead", tol=1e-11).x
    ours = np.array(list(model.coef.values()))
    assert model.converged
    assert cost(ours) <= cost(best) + 1e-10
    assert_allclose(ours, best, atol=1e-3)


@pytest.mark.parametrize("scale", [1, 1e4])
def test_its_intervals_cover(loss, keywords, random, scale):
    held = []
    for _ in range(60):
        X = random.normal(size=(200, 4))
        y = scale * (X.sum(axis=1) + random.standard_t(5, 200))
        if loss.family:  # Noise that leaves the mean where the line has it.
            mean = in_range(loss, X.sum(axis=1) / 4)
            y = mean + np.minimum(mean, loss.family.limits[1] - mean) * random.uniform(-1, 1, 200)
            X = X / (4 * scale)
        model = slopes.fit_arrays(X, y, **keywords)
        held += [low < scale < high for low, high in list(model.confint(0.9).values())[1:]]
    assert len(held) == 240
    assert 0.84 < np.mean(held) < 0.98


def test_a_saved_model_keeps_it(loss, keywords, rows, tmp_path):
    X, y, _ = rows
    model = slopes.fit_arrays(X, in_range(loss, y / 4), **keywords)
    model.save(tmp_path / "m.json")
    assert slopes.load(tmp_path / "m.json").summary() == model.summary()
    assert loss_restored(loss.name, loss.parameters).parameters == loss.parameters
