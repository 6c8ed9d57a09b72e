"""What code for scikit-learn does with tensors, on a stand-in device and with PyTorch."""

import array_api_strict as strict
import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose
from sklearn import linear_model as theirs

import slopes
from slopes import estimators as ours
from slopes.compute import arrays
from slopes.compute.arrays import on_host


@pytest.fixture
def rows(random):
    X = random.normal(size=(60, 8))
    return X, X[:, 0] + 2 * random.normal(size=60)


@pytest.mark.parametrize("name", ["Ridge", "Lasso", "ElasticNet"])
def test_a_tensor_alpha(send, rows, name):
    model = getattr(ours, name)(alpha=send(np.array(0.25))).fit(*map(send, rows))
    assert_allclose(model.coef_, getattr(theirs, name)(0.25, tol=1e-13).fit(*rows).coef_, atol=1e-9)


@pytest.mark.parametrize("name", ["Ridge", "LogisticRegression"])
def test_a_list_or_a_boolean_target(send, rows, name):
    X, y = rows[0], rows[1] > 0
    peer = getattr(theirs, name)(tol=1e-12, max_iter=1000).fit(X, y)
    for target in y.tolist(), y, send(y):
        model = getattr(ours, name)().fit(send(X), target)
        assert_allclose(model.coef_, peer.coef_, atol=1e-6)
        assert model.score(send(X), target) == pytest.approx(peer.score(X, y))


@pytest.mark.parametrize("name", ours.__all__)
def test_score(send, rows, name, target_for):
    X, y, weights = rows[0], target_for(name, rows[1]), np.arange(60.0)
    model = getattr(ours, name)().fit(send(X), send(y))
    score = model.score(send(X), send(y), send(weights))
    assert score == pytest.approx(model.to_sklearn().score(X, y, weights))


def test_tensors_that_need_gradients(rows):
    torch = pytest.importorskip("torch", reason="needs PyTorch")
    X, y = (torch.tensor(values, requires_grad=True) for values in rows)
    model, peer = ours.Ridge(torch.ones((), requires_grad=True)), theirs.Ridge().fit(*rows)
    assert_allclose(model.fit(X, y).predict(X), peer.predict(rows[0]))
    assert model.score(X, y) == pytest.approx(peer.score(*rows))


def test_under_dispatch_the_coefficients_are_on_the_device(send, rows, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    X, y = map(send, rows)
    with sklearn.config_context(array_api_dispatch=True):
        model = ours.Ridge().fit(X, y)
        predicted = model.predict(X)
    assert (type(model.coef_), model.coef_.device) == (type(X), X.device)
    assert_allclose(on_host(predicted), theirs.Ridge().fit(*rows).predict(rows[0]))


@pytest.mark.parametrize("cv", [None, 3])
@pytest.mark.parametrize("scoring", [None, "r2", "neg_mean_absolute_error"])
def test_ridge_cv_chooses_as_on_the_host(send, rows, cv, scoring):
    options = {"alphas": [0.01, 30, 1e5], "cv": cv, "scoring": scoring}
    model, peer = (
        ours.RidgeCV(**options).fit(*map(send, rows)),
        theirs.RidgeCV(**options).fit(*rows),
    )
    assert model.alpha_ == peer.alpha_ != 0.01
    assert model.best_score_ == pytest.approx(peer.best_score_)


def test_a_device_with_no_float64_is_fitted_on_the_host(rows, monkeypatch):
    monkeypatch.setattr(arrays, "_has_float64", lambda array: False)
    single = [values.astype(np.float32) for values in rows]
    X, y = (strict.asarray(values, device=strict.Device("device1")) for values in single)
    predicted = ours.HuberRegressor().fit(X, y).predict(X)
    assert (predicted.dtype, predicted.device) == (strict.float32, X.device)
    assert_allclose(
        on_host(predicted), theirs.HuberRegressor().fit(*rows).predict(rows[0]), atol=1e-3
    )


def test_large_labels_keep_every_digit(send, rows):
    labels = 2**60 + np.arange(60) % 12
    assert slopes.fit_arrays(*rows, cluster=send(labels)).clusters[0].count == 12
    two = ours.LogisticRegression().fit(send(rows[0]), send(2**60 + (rows[1] > 0)))
    assert two.classes_.tolist() == [2**60, 2**60 + 1]


def test_a_sparse_tensor_and_a_device_object_are_explained(rows):
    torch = pytest.importorskip("torch", reason="needs PyTorch")
    with pytest.raises(slopes.InputError, match=r"^A sparse tensor"):
        slopes.fit_arrays(torch.tensor(rows[0]).to_sparse(), rows[1])
    with pytest.raises(slopes.InputError, match='must be text: pass "cuda"'):
        slopes.fit_arrays(*rows, device=torch.device("cuda"))
