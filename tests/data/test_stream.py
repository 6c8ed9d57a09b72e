"""Files too large to hold, with the limit lowered so that small ones count."""

import tempfile
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import slopes
from slopes.data import stream
from slopes.tables import Table

pytestmark = pytest.mark.filterwarnings("ignore::slopes.SlopesWarning")

FORMULA = "price ~ area + age + district"


@pytest.fixture(scope="module")
def whole():
    """Sorted, so that the baseline category is first seen late."""
    table = pd.DataFrame(slopes.houses(60_000)).sort_values("district", ascending=False)
    return table.assign(age=table.age.where(table.index % 50 > 0)).reset_index(drop=True)


@pytest.fixture(scope="module")
def folder(whole, tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts")
    for k, start in enumerate(range(0, 60_000, 15_000)):
        part = whole[start : start + 15_000].iloc[:, :: (-1) ** k]
        part.to_csv(folder / f"{k}.csv", index=False)
        part.to_parquet(folder / f"{k}.parquet", index=False)
        part.to_json(folder / f"{k}.jsonl", orient="records", lines=True)
    return folder


@pytest.fixture(autouse=True)
def small_memory(monkeypatch):
    monkeypatch.setattr(stream, "HELD_CELLS", 80_000)


@pytest.mark.parametrize(
    ("suffix", "formula", "options"),
    [
        *((suffix, FORMULA, {}) for suffix in ("csv", "parquet", "jsonl")),
        ("csv", "price ~ area + age", {"errors": "classical"}),
        ("csv", "log(price) ~ poly(area, 3)", {"cluster": "age", "weights": "age"}),
        ("csv", "price ~ area + I(area + 1e-5 * age)", {"errors": "classical"}),
        ("csv", FORMULA, {"loss": "huber"}),
        ("parquet", "log(price) ~ log(area) + age", {"loss": "quantile", "quantile": 0.9}),
        ("csv", FORMULA, {"penalty": "lasso"}),
    ],
)
def test_a_glob_gives_the_fit_in_memory(whole, folder, suffix, formula, options):
    streamed, held = (
        slopes.fit(formula, data, **options) for data in (folder / f"*.{suffix}", whole)
    )
    assert streamed.coef == pytest.approx(held.coef, rel=1e-9)
    assert streamed.stderr == pytest.approx(held.stderr, rel=1e-7)
    assert streamed.dropped == held.dropped
    assert_allclose(streamed.interval(folder / f"*.{suffix}"), held.interval(whole), rtol=1e-3)


def test_compare_descend_and_groups_stream_too(whole, folder):
    def figures(data):
        groups = slopes.fit_groups("price ~ area", data, "district", loss="huber")
        return [
            *(c.heldout_rmse for c in slopes.compare([FORMULA, "price ~ area"], data)),
            *slopes.descend(FORMULA, data, 0.01, 50, method="sgd").coef.values(),
            *slopes.fit_groups("price ~ area", data, "district").table()["stderr(area)"],
            *groups.table()["area"],
        ]

    assert_allclose(figures(folder / "*.csv"), figures(whole), rtol=1e-8)


def test_many_passes_parse_text_once_and_leave_no_file(folder, monkeypatch, tmp_path):
    passes, batches = [], Table.batches
    monkeypatch.setattr(
        Table, "batches", lambda *arguments: passes.append(1) or batches(*arguments)
    )
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert slopes.fit(FORMULA, folder / "*.csv", loss="huber").outcome.steps > 1
    assert (len(passes), list(tmp_path.iterdir())) == (1, [])


def test_a_full_disk_is_a_clear_error(folder, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", partial(open, "/dev/full", "r+b"))
    with pytest.raises(slopes.InputError, match=r"No space left.*TMPDIR"):
        slopes.fit(FORMULA, folder / "*.csv")


def test_a_damaged_file_in_a_glob_is_named(folder, tmp_path):
    good = (folder / "0.parquet").read_bytes()
    (tmp_path / "a.parquet").write_bytes(good)
    (tmp_path / "b.parquet").write_bytes(good[: len(good) // 2])
    with pytest.raises(slopes.InputError, match=r"b\.parquet"):
        slopes.fit(FORMULA, tmp_path / "*.parquet")


def test_rows_outside_a_domain_are_counted_across_files(whole, folder):
    with pytest.raises(slopes.InputError, match=f"{np.sum(whole.age == 0):,} rows"):
        slopes.fit("price ~ log(age)", folder / "*.csv")
