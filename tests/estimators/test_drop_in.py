"""What code written for scikit-learn's classes expects of them."""

import pickle
import pickletools

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import scipy.sparse
import sklearn
from numpy.testing import assert_allclose
from skl2onnx import to_onnx
from sklearn import linear_model as theirs
from sklearn.model_selection import GroupKFold

from slopes import InputError
from slopes import estimators as ours


@pytest.fixture
def rows(random):
    X = random.normal(size=(90, 6))
    return X, X @ [2, -1, 0, 0, 0.5, 0] + 3 + 2 * random.normal(size=90)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", [np.asarray, pd.DataFrame, scipy.sparse.csr_array])
@pytest.mark.parametrize("name", ours.__all__)
def test_float32_gives_scikit_learns_types(rows, name, kind, target_for):
    X, y = rows[0].astype(np.float32), target_for(name, rows[1]).astype(np.float32)
    mine, peer = getattr(ours, name)().fit(kind(X), y), getattr(theirs, name)().fit(X, y)
    assert mine.coef_.dtype == peer.coef_.dtype
    assert mine.predict(kind(X)).dtype == peer.predict(X).dtype


def test_float32_predictions_keep_the_digits_that_its_coefficients_lose(random):
    X = (1e5 + np.arange(200)[:, None]).astype(np.float32)
    y = (np.arange(200) / 3).astype(np.float32)
    assert_allclose(ours.LinearRegression().fit(X, y).predict(X), y, atol=1e-5)


def test_coefficients_that_are_set_are_used(rows):
    X = rows[0].astype(np.float32)
    model = ours.Ridge().fit(X, rows[1])
    model.coef_[1:], model.intercept_ = 0, 0
    assert_allclose(model.predict(X), X[:, 0] * model.coef_[0], rtol=1e-6)


@pytest.mark.parametrize("name", ["Lasso", "ElasticNet"])
def test_check_input(rows, name):
    mine, peer = (getattr(m, name)(tol=1e-12).fit(*rows, check_input=True) for m in (ours, theirs))
    assert_allclose(mine.coef_, peer.coef_, atol=1e-9)


@pytest.mark.parametrize("name", ["LassoCV", "ElasticNetCV", "RidgeCV"])
def test_groups_are_routed_to_the_splitter(rows, name):
    options, groups = {"alphas": [0.01, 0.1, 0.3, 1, 10], "cv": GroupKFold(3)}, np.arange(90) % 7
    with sklearn.config_context(enable_metadata_routing=True):
        mine, peer = (getattr(m, name)(**options).fit(*rows, groups=groups) for m in (ours, theirs))
    errors = "best_score_" if name == "RidgeCV" else "mse_path_"
    assert_allclose(getattr(mine, errors), getattr(peer, errors), rtol=1e-3)
    assert mine.alpha_ == peer.alpha_


def test_in_ransac(rows):
    X, y = rows[0], rows[1] + 50 * (np.arange(90) < 10)
    mine, peer = (
        theirs.RANSACRegressor(side.LinearRegression(), random_state=0).fit(X, y)
        for side in (ours, theirs)
    )
    assert_allclose(mine.predict(X), peer.predict(X))


def test_partial_fit_gives_its_real_limit():
    with pytest.raises(InputError, match="at most 2,048 columns, and X has 4,096"):
        ours.Ridge().partial_fit(np.ones((3, 4096)), np.arange(3))


def test_scores_that_are_all_nan_choose_nothing(rows):
    with pytest.raises(InputError, match="NaN for every alpha"):
        ours.RidgeCV(scoring=lambda *_: np.nan).fit(*rows)


@pytest.mark.parametrize("name", ours.__all__)
def test_the_twin_is_scikit_learns_alone_and_predicts_the_same(rows, name, target_for):
    X, y = pd.DataFrame(rows[0], columns=list("abcdef")), target_for(name, rows[1])
    model = getattr(ours, name)().fit(X, y)
    twin = model.to_sklearn()
    assert type(twin) is getattr(theirs, name)
    peer = getattr(theirs, name)().fit(X, y)
    assert [a for a in vars(peer) if a.endswith("_") and not hasattr(twin, a)] == []
    assert twin.get_params() == model.get_params()
    assert twin.feature_names_in_.tolist() == list("abcdef")
    assert_allclose(twin.predict(X), model.predict(X), rtol=1e-12)
    named = [str(argument) for _, argument, _ in pickletools.genops(pickle.dumps(twin))]
    assert [word for word in named if word.startswith("slopes")] == []


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ours.__all__)
def test_the_twin_converts_to_onnx(rows, name, dtype, target_for):
    X, y = rows[0].astype(dtype), target_for(name, rows[1])
    model, single = getattr(ours, name)().fit(X, y), X.astype(np.float32)
    graph = to_onnx(model.to_sklearn(), single[:1]).SerializeToString()
    predicted = onnxruntime.InferenceSession(graph).run(None, {"X": single})[0]
    assert_allclose(np.ravel(predicted), model.predict(X), rtol=1e-5, atol=1e-5)
