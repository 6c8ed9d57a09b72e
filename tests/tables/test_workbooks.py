"""What only a workbook can hold. All data is made up."""

import zipfile
from datetime import time, timedelta

import openpyxl
import pytest

import slopes
from slopes.errors import InputError


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    book.active.append(["g", "x", "y"])
    for i in range(40):
        book.active.append(["abcd"[i // 10], i, 2 * i])
    return book


@pytest.fixture
def saved(book, tmp_path):
    def saved():
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return saved


def test_lengths_of_time_and_times_of_day_are_days(read, book, saved):
    for row, cell in enumerate([timedelta(hours=30), timedelta(hours=6), time(18)], 2):
        book.active.cell(row, 2, cell)
    assert read(saved(), "x", decimal=",")["x"][:4] == [1.25, 0.25, 0.75, 3]


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_on_request(book, saved, state):
    old = book.create_sheet("Old", 0)
    for row in ["x", "y"], [1, 5], [2, 10], [3, 15]:
        old.append(row)
    old.sheet_state, book.active = state, 1
    model = slopes.fit("y ~ x", saved())
    assert model.coef["x"] == pytest.approx(2)
    assert model.notes == ('The sheet "Sheet" was read, not "Old": see --sheet.',)
    assert slopes.fit("y ~ x", saved(), sheet="Old").coef["x"] == pytest.approx(5)


@pytest.mark.parametrize("error", [b"#SPILL!", b"#CALC!", b"#NEWER!"])
def test_any_error_is_a_missing_cell(book, saved, tmp_path, error):
    book.active["A5"] = "#REF!"
    path = tmp_path / "spilt.xlsx"
    with zipfile.ZipFile(saved()) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"#REF!", error))
    assert slopes.fit("y ~ x", path).rows_used == 40
    assert slopes.fit("y ~ g", path).dropped == {'had no value in "g"': 1}


def test_a_merged_value_is_on_each_of_its_rows(read, book, saved):
    book.active.insert_rows(1, 2)
    book.active.insert_cols(1)
    book.active["B1"] = "A title"
    book.active.merge_cells("B1:D1")
    for first in range(4, 44, 10):
        book.active.merge_cells(f"B{first}:B{first + 9}")
    assert read(saved(), "g")["g"] == [*"a" * 10, *"b" * 10, *"c" * 10, *"d" * 10]


def test_only_values_count_towards_a_sheets_range(book, saved):
    book.active["XFD1048576"].number_format = "0.00"
    assert slopes.fit("y ~ x", saved()).rows_used == 40
    book.active["Z1000000"] = "stray"
    with pytest.raises(InputError, match="reaches to Z1000000"):
        slopes.fit("y ~ x", saved())


@pytest.mark.parametrize("shown_as", ["h:mm", "h:mm:ss", "mm:ss"])
@pytest.mark.parametrize("step", [1 / 8, 1 / 2, 1.75])
def test_times_that_reach_24_hours_are_lengths(read, book, saved, shown_as, step):
    for i in range(1, 41):
        book.active.cell(i + 1, 2, i * step).number_format = shown_as
    assert read(saved(), "x")["x"] == [i * step for i in range(1, 41)]


def test_text_that_reads_two_ways_among_small_numbers_needs_the_option(read, book, saved):
    for i in range(40):
        book.active.cell(i + 2, 2, "5,125" if i == 5 else i + 0.125)
    with pytest.raises(InputError, match=r'"5,125" on row 7.*--decimal'):
        read(saved(), "x")
    assert read(saved(), "x", decimal=",")["x"] == [i + 0.125 for i in range(40)]
