"""A label is the text that was typed, and what may not be a label is pointed out."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import slopes
from slopes.columns import Field
from slopes.errors import SlopesWarning


def means(labels, filler):
    """Made-up columns in which "g" holds the labels, and "y" is 10 times the label's position."""
    positions = [0] * filler + [*range(len(labels))] * 2
    return {"g": [labels[k] for k in positions], "y": [10.0 * k for k in positions]}


@pytest.mark.parametrize("labels", [["1.1", "1.10", "1.2"], ["$5", "€5", "5"], ["5%", "0.05", "1"]])
def test_labels_that_are_equal_as_numbers_stay_apart(stored, filler, labels):
    data = stored(means(labels, filler))
    model = slopes.fit("y ~ C(g) - 1", data)
    assert model.coef == pytest.approx({f"g[{label}]": 10 * k for k, label in enumerate(labels)})
    assert model.predict(data)[-3:] == pytest.approx([0, 10, 20])


def test_a_number_finds_its_label_however_it_was_padded(save):
    typed = save("g,y\n0.50,1\n0.50,1\n1.00,2\n1.00,2\n2.50,3\n")
    assert slopes.fit("y ~ C(g)", typed).predict({"g": [2.5, 1, 0.5]}) == pytest.approx([3, 2, 1])
    numbers = {"g": [0.5, 0.5, 1, 2.5], "y": [1, 1, 2, 3]}
    assert slopes.fit("y ~ C(g)", numbers).predict(typed) == pytest.approx([1, 1, 2, 2, 3])


def test_an_unseen_label_is_not_taken_for_one_of_equal_value(save):
    model = slopes.fit("y ~ C(g)", save("g,y\n1.1,1\n1.1,1\n1.2,2\n"))
    with pytest.warns(SlopesWarning, match='not seen.*"1.10"'):
        assert np.isnan(model.predict(save("g\n1.10\n", "new.csv"))).all()


@pytest.mark.parametrize("separator", [",", "\t", ";", " "])
def test_a_bare_na_among_quoted_text_is_missing(read, save, filler, separator):
    rows = ['"g","y"', *['"FR",1'] * filler, "NA,2", '"NA",3', '"say ""NA""",4', *['"FR",1'] * 300]
    found = read(save("\n".join(rows).replace(",", separator) + "\n"), "g")["g"]
    assert found[filler - 1 : filler + 3] == ["FR", None, "NA", 'say "NA"']


def test_predictions_keep_a_quoted_na_as_it_was(save, tmp_path):
    from click.testing import CliRunner

    from slopes.cli.commands import app

    path = save('"g","y"\n"FR",1\n"FR",1\n"NA",3\nNA,2\n')
    slopes.fit("y ~ g", path).save(tmp_path / "m.json")
    CliRunner().invoke(app, ["predict", str(tmp_path / "m.json"), str(path), "-o", f"{path}.out"])
    rows = [line.split(",") for line in (tmp_path / "table.csv.out").read_text().splitlines()]
    assert (rows[3][0], float(rows[3][2]), rows[4]) == ("NA", pytest.approx(3), ["NA", "2", ""])


@pytest.mark.parametrize(
    "labels", [["TRUE", "FALSE", "NA"], ["a", "b", "#N/A"], ["a", "b", "#SPILL!"]]
)
def test_what_can_be_no_category_is_missing(stored, filler, labels):
    model = slopes.fit("y ~ g", stored(means(labels, filler)))
    assert (model.dropped, len(model.coef)) == ({'had no value in "g"': 2}, 2)


@pytest.mark.parametrize("marker", ["NA", "n/a", "?"])
def test_any_other_marker_among_text_is_a_level_with_a_note(stored, filler, marker):
    data = stored(means(["a", "b", marker], filler))
    model = slopes.fit("y ~ g - 1", data)
    assert model.coef[f"g[{marker}]"] == pytest.approx(20)
    assert f'--missing "{marker}"' in model.notes[0]
    assert not slopes.fit("y ~ g", data, missing=[marker]).notes


def test_a_model_keeps_to_its_own_reading_of_na(save):
    quoted = save('"g","y"\n"a",1\n"a",1\n"b",2\nNA,3\n', "r.csv")
    bare = save("g,y\na,1\na,1\nb,2\nNA,3\n", "bare.csv")
    assert slopes.fit("y ~ g", bare).predict(quoted) == pytest.approx([1, 1, 2, 3])
    updated = slopes.fit("y ~ g", quoted).update(bare)
    assert (updated.rows_used, list(updated.coef)) == (6, ["Intercept", "g[b]"])


def test_a_file_of_a_glob_with_only_markers_follows_the_others(read, save, tmp_path):
    save("g,y\nNA,1\nNA,2\n", "a.csv")
    save("g,y\n3,1\nNA,2\n", "b.csv")
    assert read(tmp_path / "*.csv", Field("g", "text"))["g"] == [None, None, "3", None]


def test_labels_that_differ_only_in_case_are_noted(stored, filler):
    model = slopes.fit("y ~ g", stored(means(["Leeds", "York", "leeds"], filler)))
    assert model.coef["g[leeds]"] == pytest.approx(20)
    assert '"Leeds", "leeds"' in model.notes[0]


def test_digits_stored_as_text_are_noted(stored, filler):
    data = stored(means(["0", "1", "2"], filler))
    model = slopes.fit("y ~ g", data)
    assert model.coef["g"] == pytest.approx(10)
    assert ["C(g)" in note for note in model.notes] == [True] * (stored.format[1:] != "sv")
    assert not slopes.fit("y ~ C(g)", data).notes
    assert not slopes.fit("y ~ g", stored({"g": [0, 1, None, 2], "y": [1, 2, 3, 5]})).notes


ARMS = ["Placebo", "Low", "High"]


def ordered(kind, arms, y):
    frame = pd.DataFrame({"arm": pd.Categorical(arms, ARMS, ordered=True), "y": y})
    if kind == "polars":
        return pl.DataFrame({"arm": pl.Series(arms, dtype=pl.Enum(ARMS)), "y": y})
    if kind == "dask":
        return pytest.importorskip("dask.dataframe").from_pandas(frame, npartitions=2)
    return pa.table(frame) if kind == "arrow" else frame


@pytest.mark.parametrize("kind", ["pandas", "polars", "arrow", "dask"])
def test_the_first_of_ordered_categories_is_the_baseline(kind):
    model = slopes.fit("y ~ arm", ordered(kind, ["High", "Placebo", "Low"] * 2, [9, 1, 4] * 2))
    assert list(model.coef) == ["Intercept", "arm[Low]", "arm[High]"]
    assert list(model.coef.values()) == pytest.approx([1, 3, 8])


def test_an_order_outlasts_saving_and_updating(tmp_path):
    slopes.fit("y ~ arm", ordered("pandas", ["High", "Low"] * 2, [9, 4] * 2)).save(tmp_path / "m")
    model = slopes.load(tmp_path / "m")
    assert model.coef == pytest.approx({"Intercept": 4, "arm[High]": 5})
    model = model.update({"arm": ["Another", "Placebo"], "y": [7, 1]})
    assert list(model.coef) == ["Intercept", "arm[Low]", "arm[High]", "arm[Another]"]
    assert list(model.coef.values()) == pytest.approx([1, 3, 8, 6])


def test_digits_in_quotes_among_bare_numbers_are_noted(save):
    assert "C(g)" in slopes.fit("y ~ g", save('"g","y"\n"0",1\n"1",3\n"2",4\n')).notes[0]
    assert not slopes.fit("y ~ g", save('"g","y"\n"0","1"\n"1","3"\n"2","4"\n')).notes


def test_an_order_is_read_from_parquet(tmp_path, filler):
    path = tmp_path / "trial.parquet"
    arms, y = ["High"] * filler * 2 + ["Low", "Placebo"], [9] * filler * 2 + [4, 1]
    ordered("pandas", arms, y).to_parquet(path, row_group_size=500)
    expected = {"Intercept": 1, "arm[Low]": 3, "arm[High]": 8}
    assert slopes.fit("y ~ arm", path).coef == pytest.approx(expected)


@pytest.mark.parametrize("respelt", ["Leeds.", "Ｌｅｅｄｓ"])
def test_labels_that_are_all_but_the_same_get_a_note(respelt):
    table = {"g": ["Leeds", "Leeds", respelt, respelt], "y": [1, 2, 3, 5]}
    assert "kept apart" in slopes.fit("y ~ g", table).notes[0]
