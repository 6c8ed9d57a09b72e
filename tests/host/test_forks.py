import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks by default")

PRELUDE = """
    import multiprocessing
    import numpy as np, polars as pl

    open("line.csv", "w").write("x,y\\n1,3\\n2,5\\n3,7\\n")
    line = {"x": [1.0, 2.0, 3.0], "y": [3.0, 5.0, 7.0]}

    def of_file():
        import slopes
        return slopes.fit("y ~ x", "line.csv").coef["x"]

    def in_worker(job):
        with multiprocessing.get_context("fork").Pool(1) as pool:
            try:
                print(round(pool.apply_async(job).get(60), 9))
            except ValueError as error:
                print("spawn" if "spawn" in str(error) else error)
"""


def test_after_a_fit_a_worker_fits_or_names_spawn(python):
    script = """
    import pandas as pd, pyarrow as pa, slopes
    from slopes.estimators import Ridge

    frame, X = pl.DataFrame(line), np.random.default_rng(0).normal(size=(100_000, 8))
    inputs = frame.select("x")
    def of_polars(): return slopes.fit("y ~ x", frame).coef["x"]
    def of_arrow(): return slopes.fit("y ~ x", pa.table(line)).coef["x"]
    def of_polars_inputs(): return slopes.fit_arrays(inputs, line["y"]).coef["x"]
    def by_estimator_of_polars(): return Ridge(0).fit(inputs, line["y"]).coef_[0]
    def of_pandas(): return slopes.fit("y ~ x", pd.DataFrame(line)).coef["x"]
    def of_arrays(): return slopes.fit_arrays(X, 2 * X[:, 0]).coef["x1"]
    def by_estimator(): return Ridge(0).fit(X, 2 * X[:, 0]).coef_[0]

    for job in (of_file, of_polars, of_arrow, of_polars_inputs, by_estimator_of_polars,
                of_pandas, of_arrays, by_estimator):
        job()
        in_worker(job)
    """
    assert python(PRELUDE + script).split() == ["spawn"] * 5 + ["2.0"] * 3


@pytest.mark.parametrize("start", ["pass", "import slopes"])
def test_polars_matters_only_once_it_has_been_used(python, start):
    script = f"""
    {start}
    in_worker(of_file)
    pl.read_csv("line.csv")
    in_worker(of_file)
    """
    assert python(PRELUDE + script).split() == ["2.0", "spawn"]


def test_a_worker_forked_before_polars_was_used_fits(python):
    script = """
    with multiprocessing.get_context("fork").Pool(1) as pool:
        pl.read_csv("line.csv")
        print(round(pool.apply_async(of_file).get(60), 9))
    """
    assert python(PRELUDE + script).split() == ["2.0"]
