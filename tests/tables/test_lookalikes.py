"""Data that looks like notes, units or totals, and the reverse. All data is made up."""

import numpy as np
import pandas as pd
import pytest

import slopes
from slopes.errors import InputError, SlopesWarning


def plain(count, start=0):
    """Rows of "g,x,y", on the line y = 2x + 1."""
    return [f"n{i % 3},{i},{2 * i + 1}" for i in range(start, start + count)]


def text(*lines):
    return "\n".join(lines) + "\n"


@pytest.fixture
def model():
    return slopes.fit("y ~ x", {"x": [0, 1, 2, 100], "y": [1, 3, 5, 201]})


@pytest.mark.parametrize("rows", [["id,x", "A,TBC", "B,2", "C,4"], ["x", "TBC", "2", "4"]])
def test_predict_takes_no_record_for_units(model, sheet, rows):
    with pytest.raises(InputError, match='"TBC" on'):
        model.predict(sheet(rows))


def test_predict_answers_a_bare_label_after_a_gap(model, save):
    with pytest.warns(SlopesWarning, match="has no value: 1 row, first on line 5"):
        found = model.predict(save(text("id,x", "A,1", "B,2", "", "C,")))
    assert found == pytest.approx([3, 5, np.nan], nan_ok=True)


def test_predict_answers_a_labelled_row_that_adds_up(model, sheet):
    path = sheet(["id,x,z", "A,1,10", "B,2,20", "C,3,30", "D,4,40", "E,10,100"])
    assert model.predict(path) == pytest.approx([3, 5, 7, 9, 21])


def test_predict_warns_of_what_it_skips(model, sheet):
    path = sheet(["Title", "g,x,y", ",s,m", *plain(5), "Total,10,25", "", "Source: made up"])
    with pytest.warns(SlopesWarning) as caught:
        assert model.predict(path) == pytest.approx([1, 3, 5, 7, 9])
    assert sorted(str(each.message).partition(",")[0] for each in caught) == [
        f"Skipped 1 line of {reason}" for reason in ("notes", "totals", "units")
    ]


@pytest.mark.parametrize("rows", [["D,9 (e),19 (e)", "E,10 (e),21 (e)"], ["D,9*,19*", "E,<1,<3"]])
def test_spoilt_numbers_after_a_gap_are_not_notes(sheet, filler, rows):
    with pytest.raises(InputError, match=f"numeric except .* (line|row) {filler + 3}"):
        slopes.fit("y ~ x", sheet(["g,x,y", *plain(filler), "", *rows]))


def test_a_numbered_footnote_is_a_note(sheet):
    path = sheet(["x,y", "1,3", "2,5", "4,9", "", "1 Provisional"])
    assert slopes.fit("y ~ x", path).skipped["of notes"] == 1


@pytest.mark.parametrize("first", ["<5,<10", "1*,3*", "1kg,3m"])
def test_spoilt_numbers_below_the_header_are_not_units(sheet, first):
    with pytest.raises(InputError, match=r"numeric except .* (line|row) 2"):
        slopes.fit("y ~ x", sheet(["x,y", first, *(row[3:] for row in plain(6))]))


def test_a_bare_label_after_a_gap_is_told_from_a_title(save, filler):
    def fit(*between):
        return slopes.fit("y ~ x", save(text("g,x,y", *plain(filler), *between, *plain(filler))))

    model = fit("", "Bob,,")
    assert (model.rows_used, sum(model.dropped.values())) == (2 * filler, 1)
    for title in ["", "Women"], [",,", "Women,,"], ["", "Annual figures,,"]:
        with pytest.raises(InputError, match="second table"):
            fit(*title)


@pytest.mark.parametrize("rows", [['2,4.2,"', '3,5.9,"'], ['2,4,"big,b', "3,6,a", '4,8,5"']])
@pytest.mark.parametrize("separator", [",", "\t", ", "])
def test_quotes_that_would_join_short_rows_are_refused(save, filler, rows, separator):
    others = [f"{i},{i}.5,N,a" for i in range(filler)]
    content = text("x,y,site,note", *others, *rows, *others).replace(",", separator)
    with pytest.raises(InputError, match=f"quote on line {filler + 2} "):
        slopes.fit("y ~ x", save(content))


@pytest.mark.parametrize("cell", ["sizes:\n10, 12, 14", "costs\nabout 1,200", "a\n12"])
def test_figures_in_a_cell_of_several_lines_are_no_row(read, save, filler, cell):
    frame = pd.DataFrame({"x": range(filler), "y": 1, "note": ["a"] * (filler - 1) + [cell]})
    assert read(save(frame.to_csv(index=False)), "x")["x"] == list(range(filler))


@pytest.mark.parametrize("kinds", [["sum sum", "mean mean"], ["mean sum"], ["mean mean"]])
def test_unlabelled_sums_and_means_are_skipped(sheet, filler, kinds):
    x = {"sum": filler * (filler - 1) // 2, "mean": (filler - 1) / 2}
    y = {"sum": filler**2, "mean": filler}
    summary = [f",{x[first]},{y[second]}" for first, second in map(str.split, kinds)]
    model = slopes.fit("y ~ x", sheet(["g,x,y", *plain(filler), *summary]))
    assert (model.rows_used, model.skipped) == (filler, {"of totals": len(kinds)})


def test_a_first_row_of_exact_sums_is_skipped(sheet, filler):
    path = sheet(["g,x,y", f"All,{filler * (filler - 1) // 2},{filler**2}", *plain(filler)])
    assert slopes.fit("y ~ x", path).skipped == {"of totals": 1}


@pytest.mark.parametrize("grand", [False, True])
def test_subtotals_named_after_their_groups_are_refused(sheet, filler, grand):
    x, y = filler * (filler - 1) // 2, filler**2
    rows = [*plain(filler), f"A Total,{x},{y}", *plain(filler), f"B Total,{x},{y}"]
    with pytest.raises(InputError, match=r'"A Total".*subtotals'):
        slopes.fit("y ~ x", sheet(["g,x,y", *rows, *[f"Grand Total,{2 * x},{2 * y}"] * grand]))


def test_a_total_far_from_the_end_is_refused_only_if_it_adds_up(sheet):
    with pytest.raises(InputError, match=r'"Total", on (line|row) 7'):
        slopes.fit("y ~ x", sheet(["g,x,y", *plain(5), "Total,10,25", *plain(12)]))
    path = sheet(["g,x,y", *plain(5), "Total,11,23", *plain(12)])
    assert slopes.fit("y ~ x", path).rows_used == 18


@pytest.mark.parametrize("comment", ["# Annual figures", "# Annual, by region, by month, in full"])
def test_a_comment_may_be_the_title_of_a_second_table(sheet, filler, comment):
    table = ["g,x,y", *plain(filler)]
    with pytest.raises(InputError, match=f"second table .* (line|row) {filler + 3} "):
        slopes.fit("y ~ x", sheet([*table, "", comment, *table]))
    joined = sheet([comment, *table, "", comment, *table])
    assert slopes.fit("y ~ x", joined).rows_used == 2 * filler


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_percentages_and_bare_numbers_are_not_pooled(save, tmp_path, names):
    percentages = save(text("x,y", "1%,1", "2%,2", "9%,9"), f"{names[0]}.csv")
    bare = save(text("x,y", "1,1", "5,5", "9,9"), f"{names[1]}.csv")
    model = slopes.fit("y ~ x", percentages)
    with pytest.raises(InputError, match=f"line 3 of .*{names[1]}.csv.* no % sign"):
        slopes.fit("y ~ x", tmp_path / "*.csv")
    for use in model.predict, model.update:
        with pytest.raises(InputError, match="no % sign"):
            use(bare)
    assert model.predict({"x": [0.05]}) == pytest.approx([5])


def test_rows_of_units_must_agree(sheet, tmp_path):
    seconds = sheet(["g,x,y", ",s,degC", *plain(6)], "a")
    minutes = sheet(["g,x,y", ",min,degC", *plain(6)], "b")
    with pytest.raises(InputError, match=r'"x" as "s" in .* as "min" in'):
        slopes.fit("y ~ x", tmp_path / "*")
    assert slopes.fit("y ~ g", tmp_path / "*").rows_used == 12
    slopes.fit("y ~ x", seconds).save(tmp_path / "model.json")
    model = slopes.load(tmp_path / "model.json")
    for use in model.predict, model.update:
        with pytest.raises(InputError, match=r'"x" as "s" in .* as "min" in'):
            use(minutes)
    assert model.update(sheet(["g,x,y", ",(s),[degC]", *plain(6)], "c")).rows_used == 12


def test_a_figure_after_a_month_is_noted():
    model = slopes.fit("y ~ d", {"d": ["Jan-05", "Feb-10", "Mar-15"], "y": [1, 2, 4]})
    assert '"Jan-05" as a year' in model.notes[0] and "C(d)" in model.notes[0]


@pytest.mark.parametrize("labels", [("2009-10", "2012-13"), ("1", "A")])
def test_labels_that_differ_in_kind_between_files_are_pointed_to_c(save, tmp_path, labels):
    for number, label in enumerate(labels):
        save(text("d,y", f"{label},1", f"{label},2"), f"{number}.csv")
    with pytest.raises(InputError, match=r"C\(d\)"):
        slopes.fit("y ~ d", tmp_path / "*.csv")


@pytest.mark.parametrize(
    ("name", "noted"), [("date", True), ("SaleDate", True), ("updates", False), ("pay", False)]
)
def test_serial_dates_are_noted(name, noted):
    model = slopes.fit(f"y ~ {name}", {name: [45322, 45323, 45330], "y": [1, 2, 4]})
    assert ("plain numbers" in str(model.notes)) == noted


def test_a_single_minus_99_is_warned_of():
    model = slopes.fit("y ~ x", {"x": range(6), "y": [3, 9, -99, 14, 20, 25]})
    assert "--missing -99." in model.warnings[0]


@pytest.mark.parametrize("rows", range(150, 230))
def test_a_commented_title_is_found_wherever_a_chunk_ends(read, save, small_chunks, rows):
    path = save(text("g,x,y", *plain(rows), "# Annual figures", "g,x,y", *plain(300)))
    with pytest.raises(InputError, match=f"second table .* line {rows + 2} "):
        read(path, "x")


def test_a_code_is_not_met_with_a_polynomial():
    x = [*range(60), -999, -999]
    warnings = slopes.fit("y ~ x", {"x": x, "y": [i + i % 3 for i in range(62)]}).warnings
    assert "--missing -999" in warnings[0] and "poly" not in str(warnings)


def test_lengths_of_time_and_weeks_as_pandas_saves_them(read, save, filler):
    frame = pd.DataFrame(
        {
            "length": pd.to_timedelta([6, 30, -6] * filler, unit="h"),
            "week": pd.period_range("1970-01-05", periods=3 * filler, freq="W"),
        }
    )
    assert read(save(frame.to_csv(index=False))) == {
        "length": [0.25, 1.25, -0.25] * filler,
        "week": list(range(4, 21 * filler, 7)),
    }


def test_a_comment_after_a_gap_in_a_file_separated_by_spaces(read, save):
    rows = ["x y", "1 2", "2 4", "", "# from the second day", "3 7"]
    assert read(save(text(*rows)), "x")["x"] == [1, 2, 3]
