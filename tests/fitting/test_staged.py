"""A small fit to arrays leaves its errors and diagnostics until they are read."""

import copy
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal

import slopes
from slopes.fitting import arrays, staged


@pytest.fixture
def rows(random):
    X = random.normal(size=(200, 3)) + 10
    return X, X @ [1, 2, 0] + random.normal(size=200), random.uniform(0.5, 2, 200)


def saved(model, folder):
    model.save(folder / "m.json")
    return json.loads((folder / "m.json").read_text())["model"]


def test_coefficients_and_errors_do_not_wait_for_the_diagnostics(rows, monkeypatch):
    monkeypatch.delattr(staged, "conclude")
    X, y, weights = rows
    model, peer = (
        slopes.fit_arrays(*rows),
        sm.WLS(y, sm.add_constant(X), weights).fit(cov_type="HC3"),
    )
    assert_allclose(list(model.coef.values()), peer.params)
    assert_allclose(list(model.stderr.values()), peer.bse)


def test_the_callers_arrays_may_change_afterwards(rows, tmp_path):
    expected, model = saved(slopes.fit_arrays(*rows), tmp_path), slopes.fit_arrays(*rows)
    for array in rows:
        array[:] = 1
    assert saved(model, tmp_path) == expected


@pytest.mark.parametrize("first", ["stderr", "pvalue", "r2", "warnings"])
def test_the_order_of_reading_changes_no_bit(rows, tmp_path, first):
    model = slopes.fit_arrays(*rows)
    getattr(model, first)
    assert saved(model, tmp_path) == saved(slopes.fit_arrays(*rows), tmp_path)


@pytest.mark.parametrize("errors", ["robust", "hc3", "hc1", "classical"])
@pytest.mark.parametrize("case", ["plain", "alone", "repeated", "trend", "saturated", "exact"])
def test_it_is_the_fit_of_the_whole_pipeline(rows, random, monkeypatch, errors, case):
    X, y, _ = rows
    if case == "alone":
        X[:, 2] = np.arange(200) == 3
    elif case == "repeated":
        X[:, 2] = X[:, 0]
    elif case == "trend":
        X[:, 2], y = np.arange(200), y + random.normal(size=200).cumsum()
    elif case == "saturated":
        X, y = X[:4], y[:4]
    elif case == "exact":
        X = X.round()
        y = X @ [1, 2, 3]
    model = slopes.fit_arrays(X, y, errors=errors)
    stderr = model.stderr
    monkeypatch.setattr(arrays, "own_copy", lambda *_: None)
    whole = slopes.fit_arrays(X, y, errors=errors)
    assert stderr == pytest.approx(whole.stderr, rel=1e-9, abs=1e-13)
    assert model.warnings == whole.warnings
    assert model.freedom == pytest.approx(whole.freedom)


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])  # noqa: S301
def test_a_copy_is_whole(rows, copied):
    model = slopes.fit_arrays(*rows)
    twin = copied(slopes.fit_arrays(*rows))
    assert twin.summary() == model.summary()
    assert_array_equal(twin.interval(rows[0]), model.interval(rows[0]))


def test_threads_may_read_it_at_once(rows):
    model = slopes.fit_arrays(*rows)
    with ThreadPoolExecutor(4) as pool:
        summaries = set(pool.map(lambda _: model.summary(), range(4)))
    assert summaries == {slopes.fit_arrays(*rows).summary()}
