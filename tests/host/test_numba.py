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
