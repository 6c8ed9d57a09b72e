import gzip
import os
import threading

import pytest

from slopes.columns import Field
from slopes.errors import InputError
from slopes.tables import expand, open_table

CLEAN = "town,x,y\nZürich,1.5,10\nSão Paulo,2.25,20\nZürich,3,30\n"
TABLE = {"town": ["Zürich", "São Paulo", "Zürich"], "x": [1.5, 2.25, 3], "y": [10, 20, 30]}
SAVED = {
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", "   ").replace("São Paulo", '"São Paulo"'),
    "padded": CLEAN.replace(",", " , "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "title": "Sales, by town\nExported today\n\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "comments": "# made, by, hand, today\n" + CLEAN.replace("10\n", "10\n# checked, twice\n"),
    "empty rows": CLEAN.replace("10\n", "10\n\n,,\n  \n") + ",,\n",
    "spare separators": CLEAN.replace("20\n", "20,,\n"),
    "spare column": CLEAN.replace("\n", ",\n"),
    "header again": CLEAN.replace("10\n", "10\ntown,x,y\n"),
    "totals": CLEAN + "Total,6.75,60\n",
}


@pytest.mark.parametrize("way", SAVED)
@pytest.mark.parametrize("expect", [(), ("x", "y")])
def test_a_table_reads_the_same_however_it_was_saved(read, save, way, expect):
    assert read(save(SAVED[way]), expect=expect) == TABLE


@pytest.mark.parametrize(
    ("text", "table"),
    [
        ("1,2\n3,4\n", {"x1": [1, 3], "x2": [2, 4]}),
        ("1,5;2,5\n3,5;4,5\n", {"x1": [1.5, 3.5], "x2": [2.5, 4.5]}),
        ("a,NA,2\nb,3,4\n", {"x1": ["a", "b"], "x2": [None, 3], "x3": [2, 4]}),
        ("floor area\n1\n2\n", {"floor area": [1, 2]}),
        ('"a" "b"\n"r1" 1 2\n"r2" 3 4\n', {"x1": ["r1", "r2"], "a": [1, 3], "b": [2, 4]}),
        ('size,y\n5" nail,1\n6" nail,2\n', {"size": ['5" nail', '6" nail'], "y": [1, 2]}),
        ("a,b\nx,y\n", {"a": ["x"], "b": ["y"]}),
        ("a,b\n#1,2\n#2,3\n", {"a": ["#1", "#2"], "b": [2, 3]}),
        ("a,b\nTotal,1\nShell,2\nTotal,3\n", {"a": ["Total", "Shell", "Total"], "b": [1, 2, 3]}),
        ("a,b\n", {"a": [], "b": []}),
    ],
)
def test_layouts(read, save, text, table):
    assert read(save(text)) == table


def test_expected_names_settle_a_header_of_years(read, save):
    path = save("land,2019,2020\nA,1,2\nB,3,4\n")
    assert read(path, "2020", expect=["2020", "2019"]) == {"2020": [2, 4]}


def test_names_match_loosely_only_where_one_fits(save):
    with open_table(save("Floor  Area ,a,A,b,b\n1,2,3,4,5\n")) as table:
        assert table.resolve("floor area") == "Floor  Area"
        assert table.resolve("A") == "A"
        with pytest.raises(InputError, match="columns 4 and 5"):
            table.resolve("b")
        with pytest.raises(InputError, match="Did you mean"):
            table.resolve("flor area")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("2.25", "2,25"), "line 3 .* 4 cells"),
        (CLEAN.replace("\n", ",\n").replace("2.25,20,", "2,25,20"), "line 3 .* 4 cells"),
        (CLEAN + "Bern,4", "line 5 .* cut short"),
        (CLEAN.replace("São", '"São'), "quote on line 3"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "Cannot read"),
        (bytes(range(256)) * 4, "not CSV"),
        (b"PAR1 and no more", "Cannot read"),
        (b"PK\x03\x04 and no more", "Cannot read"),
        ("", "empty"),
    ],
)
def test_damage_is_named(read, save, content, message):
    with pytest.raises(InputError, match=message):
        read(save(content))


def long_file(changes=None, rows=900):
    """Row i is on line i + 2, and has x = i + 0.5."""
    lines = [(changes or {}).get(i, f"n{i % 3},{i}.5,{i}") for i in range(rows)]
    return "note,x,y\n" + "\n".join(lines) + "\n"


@pytest.mark.parametrize("encode", [str.encode, lambda text: gzip.compress(text.encode("utf-16"))])
def test_chunks_keep_rows_and_their_lines(read, save, small_chunks, encode):
    junk = {200: "", 300: "note,x,y", 400: ",,", 500: "# remark", 899: "Total,402698.5,402251"}
    odd = {250: 'a "b,250.5,250', 350: "a,350.5,350,", 450: "a, 450.5 ,450"}
    broken = {i: f'"one, ""two""\nthree",{i}.5,{i}' for i in range(600, 800)}
    found = read(save(encode(long_file(junk | odd | broken))), "x", "@")
    kept = [i for i in range(900) if i not in junk]
    assert found["x"] == [i + 0.5 for i in kept]
    assert found["@"] == [i + 2 + min(max(i - 600, 0), 200) for i in kept]


@pytest.mark.parametrize(
    ("row", "message"),
    [("a,12 sq m,1", '"12 sq m" on line 702'), ("a,1,5,1", "line 702 .* 4 cells")],
)
def test_a_late_fault_is_found(read, save, small_chunks, row, message):
    with pytest.raises(InputError, match=message):
        read(save(long_file({700: row})), "x")


def test_a_late_header_is_not_a_category(read, save, small_chunks):
    assert set(read(save(long_file({700: "note,x,y"})), "note")["note"]) == {"n0", "n1", "n2"}


def test_a_column_that_starts_empty_gets_its_kind(read, save, small_chunks):
    path = save(long_file({i: f",,{i}" for i in range(800)}))
    found = read(path)
    assert (found["note"][-1], found["x"][-1], len(found["x"])) == ("n2", 899.5, 900)


def test_late_accents_and_marks(read, save, small_chunks):
    assert "Zürich" in read(save(long_file({700: "Zürich,1,1"}).encode("cp1252")))["note"]
    commas = long_file().replace(",", ";").replace(".", ",").replace("700,5", "1.500")
    assert read(save(commas), "x")["x"][699:702] == [699.5, 1500, 701.5]


def test_a_column_can_be_read_under_two_kinds(save, small_chunks):
    number, text = Field("y", "number"), Field("Y", "text")
    with open_table(save(long_file({899: "a,1,007"}))) as table:
        *_, last = table.batches([number, text])
    assert last.columns[number][-1] == 7
    assert "007" in last.columns[text].levels


def test_progress_rises_and_closing_early_leaves_no_thread(save, small_chunks):
    before = threading.active_count()
    with open_table(save(long_file())) as table:
        fields = [table.field("x")]
        progress = [table.fraction_read for _ in table.batches(fields)]
        unfinished = table.batches(fields)
        next(unfinished), next(unfinished)
    assert progress == sorted(set(progress)) and progress[-1] == 1
    assert threading.active_count() == before


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")
def test_a_pipe_can_be_read_twice(small_chunks):
    source, sink = os.pipe()
    os.write(sink, long_file(rows=300).encode())
    os.close(sink)
    with open_table(f"/dev/fd/{source}") as table:
        fields = [table.field("x")]
        assert [sum(map(len, table.batches(fields))) for _ in range(2)] == [300, 300]
    os.close(source)


def test_a_glob_is_one_table(read, save, tmp_path):
    save("x,y\n1,2\n", "a.csv")
    save("Y;X\n4,5;3\n", "b.csv")
    assert read(tmp_path / "*.csv") == {"x": [1, 3], "y": [2, 4.5]}
    save("x,y\n1,2\n1,3\noops,4\n", "c.csv")
    with pytest.raises(InputError, match=r"line 4 of .*c\.csv"):
        read(tmp_path / "*.csv")
    save("x,z\n1,2\n", "c.csv")
    with pytest.raises(InputError, match=r'c\.csv.*no column "y"'):
        read(tmp_path / "*.csv")


def test_paths(save, tmp_path):
    save("", "a1.csv")
    bracketed = save("", "a[1].csv")
    assert expand(bracketed) == [bracketed]
    with pytest.raises(InputError, match=r'Did you mean "a1\.csv"'):
        expand(tmp_path / "a1.cvs")
    with pytest.raises(InputError, match="URL"):
        expand("https://example.invalid/a.csv")


def test_a_last_row_called_total_that_is_not_a_total_is_never_dropped(tmp_path):
    (tmp_path / "oil.csv").write_text("firm,sales\nBP,210\nShell,323\nTotal,237\n")
    with pytest.raises(InputError, match="does not add up"):
        open_table(tmp_path / "oil.csv")


ROWS = "a,1,2.5\nb,2,4\nc,3,7\nd,6,8.5\n"


@pytest.mark.parametrize(
    "body",
    [
        ROWS + "Mean,3,5.5\nSD,2.2,2.7\nMax,6,8.5\n",
        ROWS + ",12,22\n",
        ROWS + "All,12,22\n",
        "Total,12,22\n" + ROWS,
    ],
)
def test_summary_rows_are_not_data(read, save, body):
    assert read(save("name,x,y\n" + body))["x"] == [1, 2, 3, 6]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,x\na,1\nb,2\nTotal,3\nc,4\nd,6\nTotal,10\n", "subtotals"),
        ("x,y\n10%,1\n20%,2\n30,3\n", "line 4 has no % sign"),
        (
            "x,y\n" + "".join(f"{k}.5,1\nunknown,2\nunknown,3\n" for k in range(9)),
            '--missing "unknown"',
        ),
    ],
)
def test_cells_that_would_mislead_are_refused(read, save, text, message):
    with pytest.raises(InputError, match=message):
        read(save(text))


def test_an_empty_line_in_a_lone_column_keeps_its_place(read, save):
    assert len(read(save("x\n1\n\n3\n\n"))["x"]) == 3
