import numpy as np
import pytest

# A lasso on one z-scored column shrinks its slope by the strength: from 2 to 1.5.
LASSO = """
    import slopes.hessians.data
    slopes.hessians.data.worth_compiling_sweeps = lambda *_: True
    model = slopes.fit_arrays([-1, 1, -1, 1], [-2, 2, -2, 2], penalty="lasso", strength=0.5)
    print(model.coef["x1"])
"""
LOADS = """
    from slopes.descent.sweep_kernel import sweep
    print(len(sweep.stats.cache_hits))
"""


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_truncated_cache_is_mended(python, tmp_path, suffix):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    python(LASSO, **cache)
    (file,) = tmp_path.glob(f"cache/**/*.{suffix}")
    file.write_bytes(file.read_bytes()[:40])
    for loads in 0, 1:
        printed = python(LASSO + LOADS, **cache)
        assert list(map(float, printed.split())) == pytest.approx([1.5, loads])


def test_a_full_cache(python, tmp_path):
    full = """
    import resource
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    """
    printed = python(full + LASSO, NUMBA_CACHE_DIR=str(tmp_path), PYTHONDONTWRITEBYTECODE="1")
    assert float(printed) == pytest.approx(1.5)


def test_code_for_other_types_is_not_taken_from_the_cache(python, tmp_path):
    script = """
    from pathlib import Path
    from slopes.compute.jit import compiled

    def double(x):
        return 2 * x

    kernel = compiled()(double)
    if list(Path("cache").rglob("*.nbc")):
        print(kernel(1.25))
    else:
        kernel(1), kernel(1.0)
    """
    python(script, NUMBA_CACHE_DIR="cache")
    of_integers, of_floats = sorted(tmp_path.glob("cache/**/*.nbc"))
    of_floats.write_bytes(of_integers.read_bytes())
    assert python(script, NUMBA_CACHE_DIR="cache").split() == ["2.5"]


def test_with_compiling_disabled(python):
    script = """
    import numpy as np, scipy.sparse, slopes

    random = np.random.default_rng(0)
    X = random.normal(size=(30_000, 9))
    y = X @ np.arange(9)
    alike = np.column_stack([X[:, 0], X[:, 0] + 1e-6 * X[:, 1]])
    for inputs in X, scipy.sparse.csr_array(X):
        print(*slopes.fit_arrays(inputs, y).coef.values())
    print(*slopes.fit_arrays(alike, alike @ [1, 2]).coef.values())
    x = random.normal(size=2**20)
    table = {"x": x, "y": 2 * x, "g": np.arange(len(x)) % 50}
    print(slopes.fit_groups("y ~ x", table, by="g")[7].coef["x"])
    """
    printed = python(script + LASSO, NUMBA_DISABLE_JIT="1")
    right = [0, *range(9), 0, *range(9), 0, 1, 2, 2, 1.5]
    np.testing.assert_allclose(list(map(float, printed.split())), right, atol=1e-7)


SMALL_JOBS = """
    import hashlib, sys
    import numpy as np, scipy.sparse, slopes

    def small_jobs():
        random = np.random.default_rng(0)
        X = random.normal(size=(24_000, 9))
        y = X @ np.arange(9) + random.normal(size=len(X))
        table = {"x": X[:, 0], "z": X[:, 1], "y": y, "g": np.arange(len(X)) % 30}
        models = [
            slopes.fit_arrays(X, y),
            slopes.fit_arrays(scipy.sparse.csr_array(X * (X > 1)), y),
            slopes.fit_arrays(X, y, loss="huber"),
            slopes.fit_arrays(X, y > 0, loss="logistic"),
            slopes.fit_arrays(X.reshape(-1, 90), y[::10], penalty="lasso", strength=0.01),
            slopes.fit("y ~ x + C(g)", table),
            slopes.fit("y ~ x | g", table, cluster="g"),
            slopes.fit_groups("y ~ x + z", table, by="g")[3],
        ]
        figures = [(model.coef, model.stderr, model.heldout_rmse) for model in models]
        print(hashlib.sha256(repr(figures).encode()).hexdigest(), "numba" in sys.modules)

    small_jobs()
    large = np.random.default_rng(1).normal(size=(50_000, 20))
    slopes.fit_arrays(large[:, 1:], large[:, 0], penalty="lasso", strength=0.001)
    small_jobs()
"""


def test_small_jobs_do_without_numba_and_give_the_same_bits_once_it_is_loaded(python):
    before, loaded_before, after, loaded_after = python(SMALL_JOBS).split()
    assert (loaded_before, loaded_after) == ("False", "True")
    assert before == after
