"""Estimators that users pickled with 0.1.0.

The fixture holds what each such pickle does, as JSON: the module, class and state of every object.
They were fitted to `slopes.houses(40)`. It is never rewritten.
"""

import json
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import linear_model

import slopes

RELEASED = json.loads((Path(__file__).parents[1] / "fixtures/estimators-0.1.0.json").read_text())


def unpickled(value):
    if isinstance(value, list):
        return [unpickled(item) for item in value]
    if not isinstance(value, dict) or not value:
        return value
    if "array" in value:
        return np.array(value["array"])
    kind = getattr(import_module(value["module"]), value["class"])
    rebuilt = kind.__new__(kind)
    vars(rebuilt).update({name: unpickled(item) for name, item in value["state"].items()})
    return rebuilt


def arrays(rows, seed=0):
    houses = slopes.houses(rows, seed=seed)
    return np.column_stack([houses["area"], houses["age"]]), np.array(houses["price"], float)


@pytest.mark.parametrize("name", RELEASED)
def test_it_predicts_and_gives_its_summary(name):
    estimator, state, (X, y) = unpickled(RELEASED[name]), RELEASED[name]["state"], arrays(40)
    assert type(estimator) is getattr(slopes.estimators, name)
    assert_allclose(estimator.predict(X), X @ state["coef_"]["array"] + state["intercept_"])
    assert "40 used" in estimator.summary(X, y)


@pytest.mark.parametrize("name", ["LinearRegression", "Ridge", "Lasso", "ElasticNet"])
def test_it_goes_on_from_its_moments(name):
    (X, y), (more_X, more_y) = arrays(40), arrays(30, seed=1)
    peer = getattr(linear_model, name)(tol=1e-12).fit(np.vstack([X, more_X]), np.append(y, more_y))
    assert_allclose(unpickled(RELEASED[name]).partial_fit(more_X, more_y).coef_, peer.coef_)
