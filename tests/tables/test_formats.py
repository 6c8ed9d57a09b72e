import json
import subprocess
import sys
from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from slopes.columns import Field
from slopes.errors import InputError
from slopes.tables import open_table

FRAMES = {
    "dict": dict,
    "pandas": pd.DataFrame,
    "pandas nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "polars": pl.DataFrame,
    "lazy": pl.LazyFrame,
    "arrow": pa.table,
}
FILES = {"csv": "write_csv", "jsonl": "write_ndjson", "parquet": "write_parquet"}


def workbook(path, **sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.fixture(params=[*FRAMES, *FILES, "xlsx"])
def held(request, tmp_path):
    """Put a dict of lists into each format in turn."""

    def held(columns):
        path = tmp_path / f"table.{request.param}"
        if request.param in FRAMES:
            return FRAMES[request.param](columns)
        if request.param == "xlsx":
            return workbook(path, data=[list(columns), *zip(*columns.values(), strict=True)])
        getattr(pl.DataFrame(columns), FILES[request.param])(path)
        return path

    held.format = request.param
    return held


def test_every_format_gives_the_same_columns(read, held):
    data = held(
        {
            "x": [1.234567890123e-12, None, -200.0],
            "n": [3, 4, None],
            "town": [" Rome ", "NA", None],
            "ok": [True, False, None],
            "day": [date(1970, 1, 3), None, date(1969, 12, 31)],
        }
    )
    assert read(data, missing=["-200"]) == {
        "x": [1.234567890123e-12, None, None],
        "n": [3, 4, None],
        "town": ["Rome", "NA", None],
        "ok": ["true", "false", None],
        "day": [2, None, -1],
    }
    assert read(data, Field("n", "text"), Field("x", "text"), Field("day", "text")) == {
        "n": ["3", "4", None],
        "x": ["1.234567890123e-12", None, "-200"],
        "day": ["1970-01-03", None, "1969-12-31"],
    }


def test_a_word_among_numbers_is_refused(read, held, small_chunks):
    cells = [str(number) for number in range(1100)]
    cells[1050] = "twelve"
    with pytest.raises(InputError, match=r'numeric except for .*"twelve" on (line|row) 105[012]'):
        read(held({"x": cells, "y": list(range(1100))}))


def test_large_integers_are_shifted_exactly(read, held):
    if held.format == "xlsx":
        pytest.skip("Excel holds only float64")
    stamps = [1_700_000_000_000_000_001 + step for step in (0, 1, 5)]
    data = held({"t": stamps})
    with open_table(data) as table:
        origin = table.field("t").origin
    assert [origin + int(value) for value in read(data)["t"]] == stamps


def test_a_far_origin_does_not_wrap_around(read):
    found = read({"t": np.array([-(2**63)])}, Field("t", "number", 2**63))
    assert found["t"] == [-(2.0**64)]


def test_other_types(read):
    columns = {"span": [timedelta(hours=36)], "price": [Decimal("0.10")]}
    for make in FRAMES.values():
        assert read(make(columns)) == {"span": [1.5], "price": [0.1]}
        with pytest.raises(InputError, match='"list" holds nested'):
            read(make({"list": [[1, 2]]}))
    assert read(pd.DataFrame({"c": pd.Categorical([3.0, None])}))["c"] == ["3", None]
    assert read({"x": np.ma.array([1, 2], mask=[0, 1])})["x"] == [1, None]


def test_frames_are_not_copied_or_changed(read):
    x = np.array([1.0, -1.0])
    for data in ({"x": x}, pd.DataFrame({"x": x}, copy=False), pl.DataFrame({"x": x})):
        with open_table(data) as table:
            (batch,) = table.batches([field := table.field("x")])
        assert np.shares_memory(batch.columns[field], x)
        assert read(data, missing=["-1"])["x"] == [1, None]
    assert x.tolist() == [1, -1]


def test_dicts(read):
    assert read({"x": 2, "town": "NA"}, "x", Field("town", "text")) == {"x": [2], "town": ["NA"]}
    assert read({"x": range(2), "c": "a"}) == {"x": [0, 1], "c": ["a", "a"]}
    assert read(pd.DataFrame({"x": [5, 6]}).to_dict()) == {"x": [5, 6]}
    with pytest.raises(InputError, match="one length"):
        read({"x": [1, 2], "y": [1]})
    with pytest.raises(InputError, match="indexes"):
        read({"x": pd.Series([1, 2]), "y": pd.Series([1, 2], index=[1, 0])})


def test_a_dict_needs_only_numpy():
    script = """if True:
        import sys
        from slopes.tables import open_table
        table = open_table({"x": [1.5], "c": ["a"]})
        list(table.batches([table.field("x"), table.field("c")]))
        assert not {"polars", "pandas", "pyarrow"} & set(sys.modules)"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_sheets_titles_and_row_numbers(read, tmp_path):
    rows = [[], [None, "Sales"], [], [None, "x", "y"], [None, 1, 2], [], [None, 3, 4]]
    path = workbook(tmp_path / "book.xlsx", Cover=[["Report"]], Data=rows, Old=[["x", "z"], [7, 8]])
    assert read(path, "x", "@") == {"x": [1, 3], "@": [5, 7]}
    assert read(path, expect=["z"]) == read(path, sheet="old") == read(path, sheet=3)
    assert read(path, sheet="3")["z"] == [8]
    with pytest.raises(InputError, match=r'no sheet "Dat".*Did you mean "Data"'):
        read(path, sheet="Dat")


def test_true_numbers_are_told_from_text_with_decimal_commas(read, save, tmp_path):
    rows = [[1.234, "1.234"], ["2,5", "2.000"]]
    lines = "\n".join(json.dumps({"a": a, "b": b}) for a, b in rows)
    for path in (workbook(tmp_path / "b.xlsx", data=[["a", "b"], *rows]), save(lines)):
        assert read(path) == {"a": [1.234, 2.5], "b": [1234, 2000]}


def test_json_lines_with_late_keys_and_damage(read, save, small_chunks):
    lines = '{"x": 1}\n' * 300 + '\n{"y": 2, "x": 3}\n'
    found = read(save(lines), "y", "@", expect=["y"])
    assert (found["y"][-2:], found["@"][-1]) == ([None, 2], 302)
    with pytest.raises(InputError, match="line 303"):
        read(save(lines + '{"x": 4'))
