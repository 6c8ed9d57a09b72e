"""A Dask array on a cluster of two processes on this machine."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

import dask.array as da
from dask_ml.linear_model import LinearRegression as Peer
from distributed import Client, wait

import slopes
from benchmarks.data import arrays
from benchmarks.timing import Job, Race
from slopes.estimators import LinearRegression


def jobs(resources: ExitStack) -> Iterator[Job]:
    def race(errors: bool) -> Race:
        resources.close()
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        client = resources.enter_context(Client(n_workers=2, **options))
        X, y = client.persist(
            [da.from_array(a, (250_000, -1)[: a.ndim]) for a in arrays(2_000_000, 20)]
        )
        wait([X, y])
        ours = slopes.fit_arrays if errors else LinearRegression().fit
        return Race(partial(ours, X, y), {"dask-ml": partial(Peer().fit, X, y)}, 5)

    yield "LinearRegression, 2,000,000 × 20", partial(race, False)
    yield "fit_arrays with HC3, 2,000,000 × 20", partial(race, True)
