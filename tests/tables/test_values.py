from datetime import date
from fractions import Fraction

import pytest

from slopes.columns import Field
from slopes.errors import InputError


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        ("2,716", 2716),
        ("£1,200", 1200),
        ("-$1,200.50", -1200.5),
        ("12%", 0.12),
        ("0.7 %", 0.007),
        ("  3.5 ", 3.5),
        ("−4", -4),
        ("(1,300)", -1300),
        ("15-", -15),
        ("1\xa0234.5", 1234.5),
        ("12,34,567", 1234567),
        ("１２", 12),
        (".5", 0.5),
        ("9007199254740993.0000001", float(Fraction("9007199254740993.0000001"))),
        *((marker, None) for marker in ["?", "NA", "N/A", "-", "#N/A", "nan", ""]),
    ],
)
def test_numbers_as_people_write_them(read, save, cell, number):
    assert read(save(f'x,y\n1,1\n"{cell}",2\n0,3\n'))["x"] == [1, number, 0]
    assert read({"x": ["1", cell, "0"]})["x"] == [1, number, 0]


@pytest.mark.parametrize("cell", ["12 sq m", "1,2,3", "10²", "(5", "1-2", "<0.5", "1_000", "TRUE"])
def test_other_text_among_numbers_is_refused(read, save, cell):
    with pytest.raises(InputError, match=r'"x" is numeric except for 1 cell, first .* on line 3'):
        read(save(f'x,y\n1,1\n"{cell}",2\n0,3\n'))


def test_numbers_with_a_unit_are_not_categories(read):
    weights = [f"{number} kg" for number in range(30)]
    assert read({"x": weights})["x"] == list(range(30))
    with pytest.raises(InputError, match='"12 lb" on row 30'):
        read({"x": [*weights, "12 lb"]})
    with pytest.raises(InputError, match="row 30 has no unit"):
        read({"x": [*weights, "12"]})
    assert read({"x": ["2 bed", "3 bed"] * 9})["x"][0] == "2 bed"


def test_one_column_shows_the_decimal_mark_of_another(read, save):
    assert read(save("a;b\n1.234;2,5\n2.000;3\n")) == {"a": [1234, 2000], "b": [2.5, 3]}
    assert read(save("a;b\n1.234;2.5\n2.000;3\n")) == {"a": [1.234, 2], "b": [2.5, 3]}


def test_a_mark_that_reads_two_ways_needs_the_option(read, save):
    path = save("a;b\n1;1\n2,716;2\n")
    with pytest.raises(InputError, match=r'"2,716" on line 3.*--decimal'):
        read(path)
    assert read(path, decimal=",")["a"] == [1, 2.716]
    assert read(path, decimal=".")["a"] == [1, 2716]


def test_mixed_decimal_marks_are_refused(read, save):
    with pytest.raises(InputError, match=r'decimal mark ",", but has "3\.5" on line 4'):
        read(save("a;b\n1,5;1\n2,5;2\n3.5;3\n"))


def test_markers_match_by_value_and_in_text(read, save):
    path = save("a;b\n-200,0;none given\n1,5;-200\n-200;NA\n2;x\n")
    found = read(path, missing=["-200", "none given"])
    assert found == {"a": [None, 1.5, None, 2], "b": [None, None, "NA", "x"]}


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31",
        "31/01/2024",
        "1/31/24",
        "31.01.2024",
        "2024/01/31",
        "31-Jan-24",
        "Jan 31, 2024",
    ],
)
def test_dates_are_days_since_1970(read, save, cell):
    expected = (date(2024, 1, 31) - date(1970, 1, 1)).days
    assert read(save(f'd,y\n"{cell}",1\nNA,2\n'))["d"] == [expected, None]


@pytest.mark.parametrize(
    "cell", ["1970-01-02 18:00:00", "1970-01-02T20:00+02:00", "2 Jan 1970 6:00 PM"]
)
def test_times_are_fractions_of_a_day(read, save, cell):
    assert read(save(f"d,y\n{cell},1\n"))["d"] == [1.75]


def test_day_and_month_that_can_be_swapped_need_the_option(read, save):
    path = save("d,y\n01/02/1970,1\n")
    with pytest.raises(InputError, match=r"line 2.*--dates"):
        read(path)
    assert read(path, dates="dmy")["d"] == [31]
    assert read(path, dates="mdy")["d"] == [1]


def test_a_column_of_codes_keeps_its_zeros(read, save):
    path = save("c,y\n007,1\n3.0,2\n 3 ,3\nNA,4\n2.50,5\n")
    assert read(path, Field("c", "text"))["c"] == ["007", "3", "3", None, "2.50"]


def test_any_white_space_inside_a_label_is_one_space(read):
    assert set(read({"x": ["Old Town", "Old\xa0Town", "Old  Town", "Old\nTown"]})["x"]) == {
        "Old Town"
    }
