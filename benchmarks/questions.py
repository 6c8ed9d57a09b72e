"""Questions asked of a finished fit. The fits themselves are not timed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from unittest.mock import patch

import marginaleffects
import polars as pl
import statsmodels.formula.api as smf
from polars._utils.wrap import wrap_s
from polars.series.categorical import CatNameSpace

import slopes
from benchmarks.data import frame
from benchmarks.timing import Job, Race


@contextmanager
def _as_in_polars_1() -> Iterator[None]:
    """marginaleffects 0.6 makes two calls that Polars 2 refuses."""
    is_in = pl.Series.is_in

    def is_in_with_cast(column: pl.Series, values: Any) -> pl.Series:
        return is_in(column, list(map(float, values)) if column.dtype.is_float() else values)

    def get_categories(methods: Any) -> pl.Series:
        return wrap_s(methods._s).unique().cast(pl.String).sort()

    with (
        patch.object(pl.Series, "is_in", is_in_with_cast),
        patch.object(CatNameSpace, "get_categories", get_categories, create=True),
    ):
        yield


def effects(rows: int, terms: str) -> Race:
    table = frame(rows, 3, 5).astype({"g": "category"})
    model = slopes.fit(f"y ~ {terms}", table, errors="hc1")
    peer = smf.ols(f"y ~ {terms}", table).fit(cov_type="HC1")

    def average_slopes() -> pl.DataFrame:
        with _as_in_polars_1():
            found = marginaleffects.avg_slopes(peer)
        return pl.DataFrame({"effect": found["estimate"], "stderr": found["std_error"]})

    def figures(found: pl.DataFrame) -> Any:
        return found.sort("effect").select("effect", "stderr").to_numpy()

    peers = {"marginaleffects": average_slopes}
    return Race(lambda: model.effects(table), peers, target=10, same=figures)


def jobs() -> Iterator[Job]:
    for name, terms in {
        "three inputs": "x0 + x1 + x2",
        "a square, an interaction and a category": "x0 + I(x0**2) + x1*g + x2",
    }.items():
        yield f"Average effects, 1,000,000 rows, {name}", partial(effects, 1_000_000, terms)
