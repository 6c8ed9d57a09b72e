"""The route for other libraries' arrays: on a stand-in device, and on any GPU."""

import sys
from types import SimpleNamespace

import array_api_strict as strict
import numpy as np
import pytest
from numpy.testing import assert_allclose

import slopes
from slopes import estimators
from slopes.compute.arrays import on_host
from slopes.data import dataset, devices

DEVICE = strict.Device("device1")  # It refuses to be read as a NumPy array, as a GPU's does.


@pytest.fixture
def rows(random):
    X = random.normal(size=(6001, 4)) + np.array([0, 0, 1e6, 3])
    return X, X @ [1, 2, 3, 0] + random.normal(size=6001), random.uniform(0, 2, 6001).round()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"loss": "huber"},
        {"loss": "quantile", "quantile": 0.9},
        {"penalty": "lasso"},
        {"cluster": np.arange(6001) % 40},
    ],
)
def test_the_fit_equals_the_cpus(send, rows, options):
    there, here = (
        slopes.fit_arrays(*map(send, rows), **options),
        slopes.fit_arrays(*rows, **options),
    )
    assert list(there.coef.values())[1:] == pytest.approx(
        list(here.coef.values())[1:], rel=1e-9, abs=1e-10
    )
    assert there.stderr == pytest.approx(here.stderr, rel=1e-6)


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X.astype(np.float32),
        np.asfortranarray,
        lambda X: X[:, :1] ** np.arange(1, 4) + X[:, 1:2] * 1e5,
    ],
)
def test_float32_column_order_and_ill_conditioning(send, rows, change):
    X, y = change(rows[0]), rows[1]
    sent = send(X)
    there = estimators.LinearRegression().fit(sent[5:, 1:], send(y)[5:])
    assert_allclose(
        there.coef_, estimators.LinearRegression().fit(X[5:, 1:], y[5:]).coef_, rtol=1e-10
    )
    assert np.array_equal(on_host(sent), X)


@pytest.mark.parametrize("name", estimators.__all__)
def test_estimators_predict_on_the_callers_device(send, rows, name, target_for):
    rows = rows[0], target_for(name, rows[1])
    X, y = send(rows[0]), send(rows[1])
    found = getattr(estimators, name)().fit(X, y).predict(X)
    assert (type(found), found.device) == (type(X), X.device)
    assert_allclose(
        on_host(found), getattr(estimators, name)().fit(*rows[:2]).predict(rows[0]), rtol=1e-10
    )


def test_intervals_stay_on_the_device_and_nan_is_placed(send, rows):
    X, y, _ = rows
    model = slopes.fit_arrays(X, y)
    lower = model.interval(send(X))[0]
    assert type(lower) is type(send(X))
    assert_allclose(on_host(lower), model.interval(X)[0])
    X[7, 2] = np.nan
    with pytest.raises(slopes.InputError, match="row 7, column 2"):
        slopes.fit_arrays(send(X), send(y))


def stand_in():
    return lambda array: strict.asarray(array, device=DEVICE)


@pytest.mark.parametrize("real", [False, pytest.param(True, marks=pytest.mark.gpu)])
@pytest.mark.parametrize("loss", ["squared", "huber"])
def test_a_table_streams_through_the_device(houses, monkeypatch, real, loss):
    if real:
        try:
            devices.gpu()
        except slopes.InputError as error:
            pytest.skip(str(error))
    else:
        monkeypatch.setattr(devices, "gpu", stand_in)
        monkeypatch.setattr(dataset, "gpu", stand_in)
    there, here = (
        slopes.fit("price ~ .", houses, loss=loss, device=device) for device in ("cuda", None)
    )
    assert there.coef == pytest.approx(here.coef, rel=1e-10)
    assert there.stderr == pytest.approx(here.stderr, rel=1e-8)


@pytest.mark.gpu
def test_the_callers_stream_is_used(rows, cupy):
    with cupy.cuda.Stream(non_blocking=True):
        X = cupy.asarray(rows[0])
        for _ in range(200):  # Work that is still queued when the fit starts.
            X = X[::-1] * 1
        there = slopes.fit_arrays(X, cupy.asarray(rows[1]))
    assert there.coef["x2"] == pytest.approx(slopes.fit_arrays(*rows[:2]).coef["x2"], rel=1e-10)


def test_there_is_no_silent_fallback(houses, monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(slopes.InputError, match=r"slopes\[gpu\]"):
        slopes.fit_arrays(houses.area, houses.price, device="cuda")


def library_with(has_gpu, sent):
    """What slopes uses of CuPy or PyTorch, to send arrays to the stand-in device."""

    def asarray(array, **options):
        sent.append(options)
        return stand_in()(array)

    return SimpleNamespace(cuda=SimpleNamespace(is_available=lambda: has_gpu), asarray=asarray)


@pytest.mark.parametrize(
    ("gpus", "options"),
    [
        ({"cupy": True}, {}),
        ({"torch": True}, {"device": "cuda"}),
        ({"cupy": False, "torch": True}, {"device": "cuda"}),
    ],
)
def test_whichever_library_has_the_gpu_sends_the_rows(rows, monkeypatch, gpus, options):
    sent = []
    for name in "cupy", "torch":
        module = library_with(gpus[name], sent) if name in gpus else None
        monkeypatch.setitem(sys.modules, name, module)
    assert devices.gpu()(rows[0]).device == DEVICE
    assert sent == [options]


def test_a_library_without_a_gpu_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.setitem(sys.modules, "torch", library_with(False, []))
    with pytest.raises(slopes.InputError, match="torch found none"):
        devices.gpu()
