import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

from slopes.compute.threads import own_threads
from slopes.data.matrices import rows_from
from slopes.moments.gather import gather


def moments(X, y, weights=None):
    return gather(rows_from(X, y, weights, {}))


def check(found, X, y, weights=None):
    Z = np.column_stack([X, y]).astype(float)
    expected = np.cov(Z.T, aweights=weights, ddof=0)
    assert_allclose(found.mean, np.average(Z, axis=0, weights=weights), rtol=1e-12)
    assert_allclose(found.cross / found.weight, expected, atol=1e-11 * expected.max())


LAYOUTS = {
    "rows": lambda X: X,
    "columns": np.asfortranarray,
    "sliced": lambda X: np.asfortranarray(X)[3:, 1:],
    "strided": lambda X: X[::2, ::2],
    "reversed": lambda X: X[::-1],
    "float32": lambda X: X.astype(np.float32),
    "float32 columns": lambda X: np.asfortranarray(X, np.float32),
    "float16": lambda X: X.astype(np.float16),
    "big-endian": lambda X: X.astype(">f8"),
    "int32": lambda X: (X * 1e8).astype(np.int32),
}


@pytest.mark.parametrize("shape", [(50, 7), (70_001, 7), (3001, 37)])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_numpys_covariance_and_is_left_alone(random, shape, layout):
    X = LAYOUTS[layout](random.normal(3, 1, shape))
    y, weights = random.normal(5, 1, len(X)), random.uniform(0.1, 2, len(X))
    before, X.flags.writeable = X.copy(), False
    check(moments(X, y), X, y)
    check(moments(X, y, weights), X, y, weights)
    assert np.array_equal(X, before)


def test_sparse_columns_give_the_dense_moments(random):
    X = random.normal(size=(300, 6)) * (random.random((300, 6)) < 0.2)
    X[:, 2] = 1e3 + random.normal(size=300)
    y, weights = random.normal(size=300), random.random(300)
    check(moments(scipy.sparse.csc_array(X), y, weights), X, y, weights)


@given(st.lists(st.integers(1, 199), unique=True, max_size=6))
def test_any_split_merges_to_the_same_moments_even_far_from_zero(cuts):
    steps = np.arange(200.0) / 8
    X, y = (steps + 2.0**40)[:, None], np.sin(steps)
    parts = [moments(X[rows], y[rows]) for rows in np.split(np.arange(200), sorted(cuts))]
    assert_allclose(sum(parts[1:], parts[0]).cross / 200, np.cov(steps, y, ddof=0), rtol=1e-12)


def test_heavy_rows_far_from_the_rest_lose_no_digits(random):
    X, weights = random.normal(size=(40_000, 1)), np.full(40_000, 1e-30)
    X[1:100] += 1e7
    weights[1:100] = 1
    found = moments(X, X[:, 0], weights)
    assert found.squares[0] == pytest.approx(99 * X[1:100].var(), rel=1e-10)


def test_threads_may_gather_at_once_and_blas_is_left_as_found(random):
    X, y = random.normal(size=(100_000, 5)), random.normal(size=100_000)
    before = [library["num_threads"] for library in threadpool_info()]
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(lambda _: moments(X, y), range(8)):
            check(found, X, y)
    assert [library["num_threads"] for library in threadpool_info()][: len(before)] == before


def test_thread_limits_are_obeyed(monkeypatch):
    with threadpool_limits(1), own_threads() as threads:
        assert threads == 1
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with own_threads() as threads:
        assert threads == 1


def run(script, **environment):
    prelude = "import os, sys, numpy as np, slopes; x = np.arange(400_000.)\n"
    command = [sys.executable, "-W", "ignore", "-c", prelude + script]
    return subprocess.run(command, env=os.environ | environment, timeout=120).returncode


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_fit():
    script = """
slope = lambda: round(slopes.fit_arrays(x, 2 * x + np.sin(x)).coef["x1"])
slope()
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]) if os.fork() else 40 + slope())
"""
    assert run(script) == 42


def test_the_kernel_compiles_where_no_cache_can_be_written():
    script = "sys.exit(40 + round(slopes.fit_arrays(x, 2 * x + np.sin(x)).coef['x1']))"
    assert run(script, NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator") == 42


def test_heavy_libraries_load_only_when_needed():
    script = """
heavy = {"polars", "sklearn", "numba", "matplotlib", "pandas", "dask"}
assert not (heavy | {"scipy"}) & set(sys.modules)
slopes.fit_arrays(x[:100], np.sin(x[:100])).summary()
sys.exit(len(heavy & set(sys.modules)))
"""
    assert run(script) == 0
