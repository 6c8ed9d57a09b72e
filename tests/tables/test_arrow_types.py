"""Columns of types that Polars cannot hold. All the data is made up."""

import io
import os
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import slopes
from slopes.tables import open_table, write_predictions

LINE = {"x": [1, 2, 3, 4], "y": [3, 5, 7, 9]}
DAY = 86_400_000
ODD = {
    "offset": pa.array([DAY * x for x in LINE["x"]], pa.timestamp("ms", "+05:30")),
    "offsets": pa.array([[0]] * 4, pa.list_(pa.timestamp("ms", "+05:30"))),
    "wide": pa.array(map(Decimal, LINE["x"]), pa.decimal256(60, 4)),
    "bins": pa.array(pd.arrays.IntervalArray.from_breaks(range(5))),
    "endless": pa.array([2**31 - 1] * 4, pa.date32()),
}
# PyArrow cannot write Parquet's INTERVAL. This holds LINE and "odd", x days, as DuckDB wrote them.
INTERVALS = Path(__file__).with_name("made_up_intervals.parquet")


@pytest.fixture
def held(tmp_path):
    def held(odd, form):
        columns = {"odd": ODD[odd], **LINE}
        if form == "parquet":
            pq.write_table(pa.table(columns), tmp_path / "table.parquet")
            return tmp_path / "table.parquet"
        return pa.table(columns) if form == "arrow" else columns

    return held


def odd_cells(path):
    """The first column, as `predict` writes it back."""
    out = io.BytesIO()
    with open_table(path) as table:
        x = table.field("x")
        write_predictions(table, [x], lambda batch: {"twice": 2 * batch.columns[x]}, out)
    written = pd.read_csv(io.BytesIO(out.getvalue()), keep_default_na=False, dtype={"odd": str})
    assert written["twice"].tolist() == [2, 4, 6, 8]
    return written["odd"].tolist()


@pytest.mark.parametrize("form", ["parquet", "arrow", "dict"])
@pytest.mark.parametrize("odd", ODD)
def test_an_unused_column_never_matters(held, odd, form):
    before = dict(os.environ)
    assert slopes.fit("y ~ x", held(odd, form)).coef == pytest.approx({"Intercept": 1, "x": 2})
    assert dict(os.environ) == before


@pytest.mark.parametrize("form", ["parquet", "arrow", "dict"])
def test_a_used_column_works_or_is_named(held, form):
    line = pytest.approx({"Intercept": 1, "odd": 2})
    assert slopes.fit("y ~ odd", held("offset", form)).coef == line
    with pytest.raises(slopes.InputError, match=r'"odd" holds .*interval'):
        slopes.fit("y ~ odd", held("bins", form))
    if form == "parquet":
        with pytest.raises(slopes.InputError, match='"odd" holds decimals of over 38 digits'):
            slopes.fit("y ~ odd", held("wide", form))
    else:
        assert slopes.fit("y ~ odd", held("wide", form)).coef == line


def test_predictions_keep_what_can_be_read(held):
    assert odd_cells(held("offset", "parquet"))[0] == "1970-01-02 00:00:00.000+00:00"
    assert odd_cells(held("bins", "parquet"))[0] == "{'left': 0, 'right': 1}"
    assert odd_cells(held("endless", "parquet"))[0] == "infinity"
    with pytest.warns(slopes.SlopesWarning, match='"odd" holds decimals .* left empty'):
        assert odd_cells(held("wide", "parquet")) == [""] * 4


def test_a_database_s_intervals():
    assert slopes.fit("y ~ x", INTERVALS).coef == pytest.approx({"Intercept": 1, "x": 2})
    with pytest.raises(slopes.InputError, match='"odd" holds intervals'):
        slopes.fit("y ~ odd", INTERVALS)
    with pytest.warns(slopes.SlopesWarning, match="left empty"):
        assert odd_cells(INTERVALS) == [""] * 4


def test_batches_that_end_early_are_no_table(held, monkeypatch):
    monkeypatch.setattr(pl.LazyFrame, "collect_batches", lambda scan: [scan.head(3).collect()])
    with pytest.raises(slopes.InputError, match="beyond row 3"):
        slopes.fit("y ~ x", held("endless", "parquet"))


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.jsonl", "t.csv.gz"])
def test_every_format_can_be_piped(tmp_path, name):
    frame, path = pd.DataFrame(LINE), tmp_path / name
    if name == "t.jsonl":
        frame.to_json(path, orient="records", lines=True)
    else:
        writers = {"t.parquet": frame.to_parquet, "t.xlsx": frame.to_excel}
        writers.get(name, frame.to_csv)(path, index=False)
    script = "import slopes; print(slopes.fit('y ~ x', '-').coef['x'])"
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, input=path.read_bytes(), capture_output=True, timeout=120)
    assert float(done.stdout or "nan") == pytest.approx(2), done.stderr
