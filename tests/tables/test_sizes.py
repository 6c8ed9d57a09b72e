"""Oversized files get a fit or a refusal, in a process with little memory and limited time."""

import csv
import os
import subprocess
import sys

import openpyxl
import pytest

SCRIPT = """if True:
    import resource, sys
    resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))
    import slopes
    try:
        print(slopes.fit(*sys.argv[1:]).rows_used, "rows")
    except slopes.InputError as error:
        print(error)
"""
FEW_THREADS = {"POLARS_MAX_THREADS": "2", "OMP_NUM_THREADS": "2", "MALLOC_ARENA_MAX": "2"}
"""Each thread reserves address space, which the limit counts."""


def outcome(formula, path):
    if sys.platform != "linux":
        pytest.skip("needs a limit on address space")
    command, environment = [sys.executable, "-c", SCRIPT, formula, path], os.environ | FEW_THREADS
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=180)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def wide(columns, rows):
    lines = [",".join(str((r * 7 + c * r * r) % 101) for c in range(columns)) for r in range(rows)]
    return "\n".join([",".join(f"column{c}" for c in range(columns)), *lines]) + "\n"


@pytest.mark.parametrize("cell", ["XFD1048576", "CV999999", "XFD6000"])
def test_a_stray_cell_far_from_a_table_is_refused(tmp_path, cell):
    book = openpyxl.Workbook()
    for row in ["x", "y"], [1, 2], [2, 4], [3, 7]:
        book.active.append(row)
    book.active[cell] = 1
    book.save(tmp_path / "stray.xlsx")
    assert f"reaches to {cell}" in outcome("y ~ x", tmp_path / "stray.xlsx")


def test_many_columns_are_read(save):
    assert outcome("column0 ~ column20999", save(wide(21_000, 30))) == "30 rows"


def test_too_many_columns_are_refused(save):
    assert "the limit is 100,000" in outcome("column0 ~ column1", save(wide(100_001, 3)))


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_empty_lines_cost_no_more_than_their_bytes(save, line_end):
    content = (wide(1000, 3) + "\n" * 1_000_000).replace("\n", line_end)
    assert outcome("column0 ~ column1", save(content)) == "3 rows"


def test_short_rows_are_not_filled_out_without_end(save):
    content = wide(2000, 120) + "1,2\n" * 1_000_000
    assert "lack most of their cells" in outcome("column0 ~ column1", save(content))


@pytest.mark.parametrize("unit", ["a", "a line\n"])
@pytest.mark.parametrize("rows", [2, 100_000])
def test_a_long_cell_is_read(read, save, unit, rows):
    limit, cell = csv.field_size_limit(), unit * (2_000_000 // len(unit))
    path = save("x,note\n" + "1,a\n" * rows + f'2,"{cell}"\n3,b,\n')
    assert read(path, "x")["x"][-3:] == [1, 2, 3]
    assert csv.field_size_limit() == limit


def test_finding_every_column_looks_at_each_name_a_few_times(read, save, monkeypatch):
    class Name(str):
        looks = 0

        def __eq__(self, other):
            Name.looks += 1
            return str.__eq__(self, other)

        __hash__ = str.__hash__

    names = [Name(f"c{number}") for number in range(2000)]
    monkeypatch.setattr("slopes.tables.frames.str", Name, raising=False)
    assert len(read(dict.fromkeys(names, 1.0))) == len(names)
    assert Name.looks < 50 * len(names)
