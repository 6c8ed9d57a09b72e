"""Dates, decimal marks, units and codes. What one part of a table settles holds for the rest."""

import json
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import slopes
from slopes.errors import InputError


def day(*parts):
    return (date(*parts) - date(1970, 1, 1)).days


@pytest.mark.parametrize(
    ("cell", "order", "parts"),
    [("31-01-24", "dmy", (2024, 1, 31)), ("24-01-31", "ymd", (2024, 1, 31))],
)
def test_a_short_year_among_iso_dates_needs_the_option(read, stored, filler, cell, order, parts):
    data = stored({"d": ["2024-01-05"] * filler + [cell], "y": [1] * (filler + 1)})
    with pytest.raises(InputError, match=rf'"{cell}" on (line|row) \d+.*--dates {order}'):
        read(data, "d")
    assert read(data, "d", dates=order)["d"][-2:] == [day(2024, 1, 5), day(*parts)]


def test_short_years_that_may_come_first_need_the_option(read):
    with pytest.raises(InputError, match="--dates ymd"):
        read({"d": ["24-01-13", "24-01-14", "24-01-15"]})
    assert read({"d": ["13-01-24", "14-01-24"]})["d"] == [day(2024, 1, 13), day(2024, 1, 14)]


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01", "2024-04"],
        ["2024Q1", "2024Q2"],
        ["Q1 2024", "2024-Q2"],
        ["Jan-24", "Apr-24"],
        ["January 2024", "2024 APR"],
        ["2024M01", "04/2024"],
        ["2024-W01", "2024-W14"],
    ],
)
def test_a_period_is_its_first_day(read, stored, filler, cells):
    data = stored({"d": cells * filler, "y": [1, 2] * filler})
    assert read(data, "d")["d"] == [day(2024, 1, 1), day(2024, 4, 1)] * filler


@pytest.mark.parametrize("cells", [["2010-11", "2011-12"], ["Jan-30", "Jan-31", "Feb-01"]])
def test_seasons_and_days_with_no_year_are_not_months(read, cells):
    assert read({"d": cells})["d"] == cells


@pytest.mark.parametrize("frequency", ["M", "Q", "Q-MAR", "W", "Y", "D"])
def test_pandas_periods_are_dates_or_with_c_their_own_labels(read, frequency, tmp_path):
    periods = pd.period_range("2024-01-01", periods=3, freq=frequency)
    frame = pd.DataFrame({"d": periods.repeat(2), "y": [1, 1, 2, 2, 4, 4]})
    starts = [day(*start.timetuple()[:3]) for start in frame.d.dt.start_time]
    assert read(frame, "d")["d"] == starts
    assert slopes.fit("y ~ C(d)", frame).coef[f"d[{periods[2]}]"] == pytest.approx(3)
    if frequency in ("M", "Q", "D"):
        frame.to_parquet(tmp_path / "periods.parquet")
        assert read(tmp_path / "periods.parquet", "d")["d"] == starts


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("d == '2024-02'", 2),
        ("d <= '2024-02'", 4),
        ("'2024-02' < d", 3),
        ("d != '2024Q1'", 2),
        ("d in ['2024-01', '2024-04']", 4),
    ],
)
def test_a_period_in_a_filter_is_all_of_it(where, rows):
    days = ["01-01", "01-31", "02-01", "02-29", "03-31", "04-01", "04-30"]
    data = {"d": [f"2024-{each}" for each in days], "y": range(7)}
    assert slopes.fit("y ~ 1", data, where=where).rows_used == rows


def test_a_filter_that_compares_two_dates_in_quotes_is_refused():
    data = {"d": ["2024-01-01", "2024-01-02"], "y": [1, 2]}
    with pytest.raises(InputError, match="text with text"):
        slopes.fit("y ~ 1", data, where="'2024-01-01' in ('2024-01-02', d)")


def test_lengths_of_time_are_days(read, stored, filler):
    data = stored({"t": ["6:00:00", "30:00:00"] * filler, "y": [1, 2] * filler})
    assert read(data, "t")["t"] == [0.25, 1.25] * filler
    assert read({"t": ["09:00:00", "13:00:00"] * 5})["t"][0] == "09:00:00"


@pytest.mark.parametrize("other", ["¥45000", "€460", "A$460", "12%"])
def test_a_column_of_several_currencies_is_refused(stored, filler, other):
    data = stored({"p": ["$100"] * filler + [other], "y": list(range(filler + 1))})
    with pytest.raises(InputError, match=rf'in "\$", but has ".*{other[-3:]}" on (line|row) \d'):
        slopes.fit("y ~ p", data)


def test_a_currency_holds_across_files_and_for_a_model(save, tmp_path):
    dollars = save("p,y\n$1,2\n$2,4\n3,6\n", "a.csv")
    euros = save("p,y\n€1,2\n€2,4\n", "b.csv")
    with pytest.raises(InputError, match=r'"€1" on line 2 of .*b\.csv'):
        slopes.fit("y ~ p", tmp_path / "*.csv")
    model = slopes.fit("y ~ p", dollars)
    assert model.predict({"p": ["$2", "3"]}) == pytest.approx([4, 6])
    for use in model.predict, model.update:
        with pytest.raises(InputError, match='"€1" on line 2'):
            use(euros)


def test_a_bare_number_among_percentages_is_found_in_any_chunk(read, save, small_chunks):
    with pytest.raises(InputError, match="line 302 has no % sign"):
        read(save("x,y\n" + "10%,1\n" * 300 + "30,1\n" * 900), "x")


@pytest.mark.parametrize("code", [-999, -9999, -999.9, 9999, -200])
def test_a_code_for_a_missing_value_is_warned_of(stored, filler, code):
    x = [float(i % 12) for i in range(filler + 9)]
    data = stored({"x": x, "y": [2 * value for value in x[:-3]] + [float(code)] * 3})
    warning = slopes.fit("y ~ x", data).warnings[0]
    assert f'"y" is {code} in 3 rows' in warning and f"--missing {code}." in warning
    clean = slopes.fit("y ~ x", data, missing=[code])
    assert clean.coef["x"] == pytest.approx(2) and "--missing" not in str(clean.warnings)


@pytest.mark.parametrize("x", [[199, 499, 999, 999], [-999, -500, 0, 700], [0, 0, 99, 99]])
def test_a_value_like_a_code_among_its_fellows_is_not(x):
    assert "--missing" not in str(slopes.fit("y ~ x", {"x": x, "y": [1, 2, 4, 3]}).warnings)


OPEN, SETTLED = "d,y\n01/02/1970,31\n02/02/1970,32\n", "d,y\n13/02/1970,43\n01/03/1970,59\n"


@pytest.mark.parametrize("contents", [(OPEN, SETTLED), (SETTLED, OPEN)])
def test_one_file_of_a_glob_settles_the_order_of_dates(read, save, tmp_path, contents):
    for name, content in zip("ab", contents, strict=True):
        save(content, f"{name}.csv")
    found = read(tmp_path / "*.csv")
    assert found["d"] == found["y"]
    save("d,y\n02/13/1970,43\n", "c.csv")
    with pytest.raises(InputError, match=r'"01/02/1970" on line 2 of .*--dates'):
        read(tmp_path / "*.csv")


def test_later_rows_settle_earlier_ones(read, save, small_chunks):
    found = read(save("d;x\n" + "01/02/1970;1.500\n" * 900 + "13/02/1970;2,5\n"))
    assert (found["d"][0], found["x"][0]) == (31, 1500)


@pytest.mark.parametrize("separator", [";", "\t"])
def test_one_file_of_a_glob_settles_the_decimal_mark(read, save, tmp_path, separator):
    save("x|y\n1.500|1\n".replace("|", separator), "a.csv")
    save("x|y\n2,5|1\n".replace("|", separator), "b.csv")
    assert read(tmp_path / "*.csv")["x"] == [1500, 2.5]


def test_one_partition_settles_the_others():
    frames = pytest.importorskip("dask.dataframe")
    columns = {
        "d": ["01/02/1970", "02/02/1970", "13/02/1970", "01/03/1970"],
        "y": ["31.000", "32.000", "43000,0", "59000,0"],
    }
    model = slopes.fit("y ~ d", frames.from_pandas(pd.DataFrame(columns), npartitions=2))
    assert model.coef["d"] == pytest.approx(1000)
    mixed = pd.DataFrame({"p": ["$1", "$2", "€3", "€4"], "y": [1, 2, 3, 5]})
    with pytest.raises(InputError, match="currency"):
        slopes.fit("y ~ p", frames.from_pandas(mixed, npartitions=2))


@pytest.mark.parametrize("fit", [slopes.fit, lambda *given: slopes.fit_groups(*given, "g")])
def test_a_saved_model_reads_new_rows_as_it_read_its_own(save, tmp_path, fit):
    rows = "a;13/02/1970;0,5;43,5\na;01/03/1970;2000;2059\na;02/03/1970;1;61\na;01/01/1970;0;0\n"
    fit("y ~ d + x", save("g;d;x;y\n" + rows)).save(tmp_path / "model.json")
    model = slopes.load(tmp_path / "model.json")
    new = save("g;d;x;y\na;01/02/1970;1.500;1531\n", "new.csv")
    for data in new, {"g": "a", "d": "01/02/1970", "x": "1.500"}:
        assert model.predict(data) == pytest.approx([1531])
    assert model.predict({"g": "a", "d": "02/13/1970", "x": 1.125}) == pytest.approx([44.125])
    assert model.predict(save("g,d,x\na,01/02/1970,1.500\n", "points.csv")) == pytest.approx([32.5])
    assert model.predict(new, dates="mdy", decimal=".") == pytest.approx([2.5])


def test_an_update_uses_what_was_settled_and_adds_to_it(save):
    model = slopes.fit("y ~ d", {"d": ["1970-01-01", "1970-04-01"], "y": [0, 90]})
    with pytest.raises(InputError, match="--dates"):
        model.predict(save(OPEN))
    model = model.update(save(SETTLED)).update(save(OPEN))
    assert model.predict(save(OPEN)) == pytest.approx([31, 32])


def test_models_saved_in_version_1_read_as_they_did():
    folder = Path(__file__).parent / "version-1"
    results, data = json.loads((folder / "results.json").read_text()), folder / "made-up.csv"
    for name in "model", "groups":
        predictions = slopes.load(folder / f"{name}.json").predict(data)
        np.testing.assert_allclose(predictions, results[name], rtol=1e-12, equal_nan=False)
    assert slopes.load(folder / "model.json").update(data).coef == pytest.approx(results["updated"])


def test_a_unit_that_every_cell_has_is_dropped_and_noted(stored, filler):
    x = range(filler)
    model = slopes.fit("y ~ x", stored({"x": [f"{k},5 kg" for k in x], "y": [2 * k for k in x]}))
    assert model.predict({"x": "3,5 kg"}) == model.predict({"x": 3.5}) == pytest.approx([6])
    assert 'unit "kg"' in model.notes[0]
    with pytest.raises(InputError, match='in "kg", but has "3 lb"'):
        model.predict({"x": "3 lb"})


def test_the_choices_of_decimal_mark_are_quoted(read):
    with pytest.raises(InputError, match=r'cannot be ";"\. The choices are "\.", ","\.'):
        read({"x": [1]}, decimal=";")
