"""Every line is used, dropped or skipped, and no cell is shifted. All data is made up."""

import pytest

import slopes
from slopes.errors import InputError


def plain(count, start=0):
    """Rows of "name,x,y", on the line y = 2x + 1."""
    return [f"n{i % 3},{i},{2 * i + 1}" for i in range(start, start + count)]


def text(*lines):
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    "rows",
    [
        ['2,4.2,"', '3,5.9,"', "4,8.1,South", '5,9.0,"', '6,12.2,"'],
        ['2,4.2,"', "3,5.9,South", '4,8.1,"'],
        ['",4.2,a', '",5.9,b'],
        ['2,",a', '3,",b'],
        ['2,4.2,"Old', '3,5.9,a pipe of 5"'],
        ['2,","', "3,5.9,a"],
    ],
)
@pytest.mark.parametrize("separator", [",", "\t"])
def test_quotes_that_would_join_rows_or_cells_are_refused(read, save, filler, rows, separator):
    others = [f"{i},{i}.5,North" for i in range(filler)]
    content = text("x,y,site", *others, *rows, *others).replace(",", separator)
    with pytest.raises(InputError, match=f"line {filler + 2} .*(ditto|never closed)"):
        read(save(content), "x")


def test_ditto_marks_between_spaces_are_refused(read, save):
    with pytest.raises(InputError, match=r"line 3 .*ditto"):
        read(save(text("x y site", "1 2.1 N", '2 4.2 "', '3 5.9 "', "4 8.1 S", "5 9.0 S")))


def test_a_cell_of_several_lines_is_still_one_cell(read, save, filler):
    remark = '"first, second, third\n\n\n\nfourth, fifth, sixth"'
    found = read(save(text("name,x,y", *plain(filler), f"{remark},7,8", *plain(filler))), "x", "@")
    assert found["x"] == [*range(filler), 7, *range(filler)]
    assert found["@"][filler : filler + 2] == [filler + 2, filler + 7]


@pytest.mark.parametrize(
    ("header", "usual", "odd"),
    [
        ("area,price,note", "40,800,", "60,1,200,"),
        ("area,price,note", "40,800,", "60,2,5,"),
        ("area,price,note", "40,800,sunny", "60,1,200,"),
        ("price,name,note", "40,Jones,", "60,Smith, John,"),
        ("area,price,note,more", "40,800,,", "60,1,200,,"),
    ],
)
def test_a_cell_split_by_the_separator_is_refused(read, save, filler, header, usual, odd):
    path = save(text(header, *[usual] * filler, odd, *[usual] * filler))
    with pytest.raises(InputError, match=f"line {filler + 2} .*in quotes"):
        read(path, "price")


@pytest.mark.parametrize("spare", ["50,900,,", "50,900,sunny,", "50,900,,,,"])
def test_spare_separators_that_shift_nothing_are_let_be(read, save, filler, spare):
    path = save(text("area,price,note", *["40,800,"] * filler, spare))
    assert read(path, "price")["price"] == [800] * filler + [900]


@pytest.mark.parametrize("wanted", ["a", "b", "c"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_long_row_and_a_short_row_do_not_cancel(read, save, filler, wanted, order):
    odd = ["1,2,3,4", "1,2"][::order]
    path = save(text("a,b,c", *["1,2,3"] * filler, *odd, *["1,2,3"] * filler))
    with pytest.raises(InputError, match=f"line {filler + 2 + (order < 0)} .* 4 cells"):
        read(path, wanted)


@pytest.mark.parametrize(
    ("between", "offset"),
    [
        (["", "Annual figures", "name,x,y"], 1),
        ([",,", "Annual figures,,", ",,", "name,x,y"], 1),
        (["Annual figures", "name,x,y"], 0),
        (["", "2023", "name,x,y"], 1),
        (["", "Annual figures"], 1),
        (["", "Year,2021", "Month,3", "name,x,y"], 1),
        (["", "Annual figures, by region, by month, in full", "name,x,y"], 1),
        (["", "", "name,y,x"], 2),
    ],
)
def test_a_second_table_is_refused_where_it_starts(sheet, filler, between, offset):
    path = sheet(["name,x,y", *plain(filler), *between, *plain(filler)])
    with pytest.raises(InputError, match=f"second table .* (line|row) {filler + 2 + offset} "):
        slopes.fit("y ~ x", path)


@pytest.mark.parametrize("rows", range(150, 230))
def test_a_second_table_is_found_wherever_a_chunk_ends(read, save, small_chunks, rows):
    path = save(text("name,x,y", *plain(rows), ",,", "Annual,,", "name,x,y", *plain(300)))
    with pytest.raises(InputError, match=f"second table .* line {rows + 3} "):
        read(path, "x")


def test_files_joined_end_to_end_are_one_table(sheet, filler):
    top = ["Readings", "", "name,x,y", ",s,degC"]
    model = slopes.fit("y ~ x", sheet([*top, *plain(filler), "", *top, *plain(filler)]))
    assert model.rows_used == 2 * filler
    assert model.skipped["repeating the header"] == 3


@pytest.mark.parametrize("label", ["", "All", "Total"])
@pytest.mark.parametrize("below", [[], ["", "Source: made up"], [",,"] * 700])
def test_a_last_row_of_totals_is_skipped(sheet, filler, label, below):
    total = f"{label},{filler * (filler - 1) // 2},{filler**2}"
    model = slopes.fit("y ~ x", sheet(["name,x,y", *plain(filler), total, *below]))
    assert (model.rows_used, model.skipped["of totals"]) == (filler, 1)
    assert model.coef["Intercept"] == pytest.approx(1)


def test_totals_are_found_in_a_file_of_full_size(save):
    rows = 60_000
    total = f",{rows * (rows - 1) // 2},{rows**2}"
    model = slopes.fit("y ~ x", save(text("name,x,y", *plain(rows), total)))
    assert (model.rows_used, model.skipped) == (rows, {"of totals": 1})


def test_totals_with_no_column_for_a_label_or_at_the_top(read, sheet, filler):
    rows = filler + 10
    sums = f"{rows * (rows - 1) // 2},{rows**2}"
    bare = [row.partition(",")[2] for row in plain(rows)]
    assert read(sheet(["x,y", *bare, sums]), "x")["x"] == list(range(rows))
    assert read(sheet(["name,x,y", f"Total,{sums}", *plain(rows)]), "x")["x"] == list(range(rows))


def test_a_large_last_row_that_is_no_sum_is_data(read, sheet, filler):
    assert read(sheet(["name,x,y", *plain(filler), ",1e7,3e7"]), "x")["x"][-1] == 1e7
    with pytest.raises(InputError, match=f"(line|row) {filler + 2}, which does not add up"):
        read(sheet(["name,x,y", *plain(filler), "Total,1e7,3e7"]), "x")


def test_subtotals_are_refused(read, sheet, filler):
    block = [*plain(filler), f"Total,{filler * (filler - 1) // 2},{filler**2}"]
    with pytest.raises(InputError, match="subtotals"):
        read(sheet(["name,x,y", *block, *block]), "x")


@pytest.mark.parametrize(
    "units", [[",s,degC"], ["-,(s),[°C]"], ["text,1/s,m2"], [",,%"], [",s,degC", ",Smp,Avg"]]
)
def test_a_row_of_units_is_skipped_and_noted(sheet, filler, units):
    model = slopes.fit("y ~ x", sheet(["name,x,y", *units, *plain(filler)]))
    assert model.coef["x"] == pytest.approx(2)
    assert (model.rows_used, model.skipped) == (filler, {"of units": len(units)})
    assert units[0].split(",")[-1] in model.notes[0]


@pytest.mark.parametrize("first", ["n1,unknown,unknown", "Bob,about 12,3", "Bob,unknown,"])
def test_a_first_row_with_a_stray_word_is_not_units(read, sheet, first):
    with pytest.raises(InputError, match=r"numeric except .* (line|row) 2"):
        read(sheet(["name,x,y", first, *plain(6)]), "x")


def test_remarks_under_empty_header_cells_are_let_be(sheet, filler):
    rows = [f"{2000 + i},{i}.5,," for i in range(filler)]
    model = slopes.fit("t ~ .", sheet(["yr,t,,", *rows, "1999,-0.5,7,", "1998,-1.5,*,revised"]))
    assert (model.rows_used, model.coef["yr"]) == (filler + 2, pytest.approx(1))


def test_every_line_is_accounted_for(sheet, filler):
    lines = ["Made-up readings", "", "name,x,y", ",s,degC", *plain(filler)]
    lines += ["", "", "", "# checked", "n1,5,", "name,x,y", *plain(filler), "", "Source: none"]
    model = slopes.fit("y ~ x", sheet(lines))
    assert model.skipped == {
        "above the header": 1,
        "empty": 5,
        "of units": 1,
        "of comments": 1,
        "repeating the header": 1,
        "of notes": 1,
    }
    counts = model.rows_used, *model.dropped.values(), *model.skipped.values()
    assert 1 + sum(counts) == len(lines)


def test_the_account_covers_globs_and_streams(save, tmp_path, small_chunks, monkeypatch):
    monkeypatch.setattr("slopes.data.stream.HELD_CELLS", 100)
    save(text("name,x,y", *plain(500), "", *plain(500)), "a.csv")
    save('// made up\n{"x": 0, "y": 1}\n\n\n{"x": 1, "y": 3},\n{"x": 2, "y": 5,}\n', "b.jsonl")
    model = slopes.fit("y ~ x", tmp_path / "*", loss="huber")
    assert (model.rows_used, model.skipped) == (1003, {"empty": 3, "of comments": 1})


def test_a_json_array_is_read_like_json_lines(read, save, filler):
    objects = ",\n".join(f'{{\n  "x": {i}\n}}' for i in range(filler))
    found = read(save(f"[\n{objects}\n]\n"), "x", "@")
    assert found == {"x": list(range(filler)), "@": list(range(2, 3 * filler, 3))}
    with pytest.raises(InputError, match=f"line {3 * filler + 2} "):
        read(save(f"[\n{objects},\n[1, 2]\n]"))


@pytest.mark.parametrize("line_end", ["\n\n", "\r\r\n"])
def test_a_gap_after_every_row_ends_nothing(read, save, filler, line_end):
    lines = ["name,x,y", *plain(filler), "Bob,,", *plain(filler)]
    found = read(save(line_end.join(lines) + line_end), "x")["x"]
    assert found == [*range(filler), None, *range(filler)]


def test_a_lone_column_keeps_its_gaps_wherever_a_chunk_ends(read, save, small_chunks):
    assert read(save("x\n" + "1.5\n\n" * 2000 + "2\n"))["x"] == [1.5, None] * 2000 + [2]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_any_number_of_empty_lines_may_come_first(save, filler, line_end):
    content = "\n" * 3000 + text("name,x,y", *plain(filler), "n1,oops,1")
    path = save(content.replace("\n", line_end))
    assert slopes.fit("y ~ x", path, missing=["oops"]).skipped == {"empty": 3000}
    with pytest.raises(InputError, match=f"line {3002 + filler}"):
        slopes.fit("y ~ x", path)


def test_rows_of_a_wide_table_are_judged_by_all_of_their_cells(read, sheet):
    header, row = ",".join(f"c{k}" for k in range(50)), ",".join(["49"] * 50)
    lines = [header, row, "," * 49, row, header, row, "," * 49 + "7", row]
    assert read(sheet(lines), "c49")["c49"] == [49, 49, 49, 7, 49]


@pytest.mark.parametrize("label", ["x^2", "x\u0680"])
def test_a_row_that_starts_like_compressed_data_is_read(read, save, filler, label):
    assert read(save("term,y\n" + f"{label},1\n" * filler))["term"] == [label] * filler
