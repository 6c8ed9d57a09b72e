import os
import signal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

import slopes
from slopes.estimators import LinearRegression

FORMULA = "price ~ area + age + district"


@pytest.fixture(scope="module")
def cluster():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, processes=True, **options) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def table():
    return pd.DataFrame(slopes.houses(9000)).sort_values(
        "district", ascending=False, ignore_index=True
    )


def same(a, b):
    assert a.coef == pytest.approx(b.coef, rel=1e-9)
    assert a.stderr == pytest.approx(b.stderr, rel=1e-8)


@pytest.mark.parametrize(
    "options", [{}, {"loss": "huber"}, {"penalty": "lasso"}, {"cluster": "age"}]
)
def test_a_glob_read_by_workers(cluster, table, tmp_path, options):
    for k in range(3):
        table[3000 * k : 3000 * (k + 1)].to_csv(tmp_path / f"{k}.csv", index=False)
    spread = slopes.fit(FORMULA, tmp_path / "*.csv", scheduler=cluster.scheduler_address, **options)
    same(spread, slopes.fit(FORMULA, table, **options))


def test_workers_name_a_damaged_file(cluster, tmp_path):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n2,3\n3,5\n")
    (tmp_path / "b.csv").write_text("x,y\n1,2\n2,3\n4,4\nthree,5\n")
    with pytest.raises(slopes.InputError, match=r"b\.csv.*line 5"):
        slopes.fit("y ~ x", tmp_path / "*.csv", scheduler=cluster.scheduler_address)


def test_a_frame_with_and_without_a_cluster(cluster, table):
    frame, local = dd.from_pandas(table, npartitions=11), slopes.fit(FORMULA, table)
    same(slopes.fit(FORMULA, frame), local)
    same(
        slopes.fit(FORMULA, frame[frame.district != "Old Town"]),
        slopes.fit(FORMULA, table, where="district != 'Old Town'"),
    )
    assert_allclose(local.predict(frame), local.predict(table))
    with Client(cluster):
        same(slopes.fit(FORMULA, frame), local)


def test_arrays_survive_a_worker_killed_midway(cluster, table, tmp_path):
    X, y = table[["area", "age"]].to_numpy(float), table.price.to_numpy()

    def die_once(block, block_id=None):
        if block_id == (5, 0) and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    with Client(cluster):
        fragile = da.from_array(X, (1000, 2)).map_blocks(die_once, meta=np.empty((0, 0)))
        model = slopes.fit_arrays(fragile, da.from_array(y, 1700))
        same(model, slopes.fit_arrays(X, y))
        assert (tmp_path / "died").exists()
        estimator = LinearRegression().fit(da.from_array(X, (1000, 1)), da.from_array(y))
        assert_allclose(estimator.predict(fragile).compute(), model.predict(X))
