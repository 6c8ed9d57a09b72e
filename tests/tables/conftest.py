import gzip
from contextlib import suppress

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from slopes.columns import Field, Labels
from slopes.tables import chunks, open_table


def as_list(column):
    if isinstance(column, Labels):
        assert len(set(column.levels)) == len(column.levels)
        return [column.levels[code] if code >= 0 else None for code in column.codes]
    assert column.dtype == np.float64
    return [None if np.isnan(value) else value for value in column.tolist()]


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file, and give its path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read():
    """Read columns as lists by name, with None where missing; "@" gives the row numbers."""

    def read(data, *columns, **options):
        with open_table(data, **options) as table:
            asked = [column for column in columns or table.names if column != "@"]
            fields = [each if isinstance(each, Field) else table.field(each) for each in asked]
            batches = list(table.batches(fields))
        found = {f.name: [x for b in batches for x in as_list(b.columns[f])] for f in fields}
        if "@" in columns:
            found["@"] = [number for batch in batches for number in batch.place.numbers]
        return found

    return read


@pytest.fixture
def small_chunks(monkeypatch):
    """Make a file of a few kilobytes take the routes of a large one."""
    monkeypatch.setattr(chunks, "HEAD_BYTES", 600)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 900)


@pytest.fixture(params=["small", "past the first chunk"])
def filler(request):
    """How many plain rows to put before the rows under test. Many take a file's later routes."""
    if request.param == "small":
        return 6
    request.getfixturevalue("small_chunks")
    return 900


def as_typed(cell):
    """A cell as a spreadsheet takes it from the keyboard."""
    with suppress(ValueError):
        return float(cell)
    return cell or None


@pytest.fixture(params=["csv", "tsv", "csv.gz", "xlsx"])
def sheet(request, tmp_path):
    """Save lines of cells, which commas separate, in each format that is laid out by hand."""

    def sheet(lines, name="table"):
        path = tmp_path / f"{name}.{request.param}"
        if request.param == "xlsx":
            book = openpyxl.Workbook()
            for line in lines:
                book.active.append([as_typed(cell) for cell in line.split(",")])
            book.save(path)
            return path
        text = ("\n".join(lines) + "\n").replace(",", "\t" if request.param == "tsv" else ",")
        path.write_bytes(gzip.compress(text.encode()) if "gz" in request.param else text.encode())
        return path

    return sheet


@pytest.fixture(params=["csv", "tsv", "xlsx", "jsonl", "parquet", "pandas", "polars", "dict"])
def stored(request, tmp_path):
    """Put a dict of lists into each format in turn. Text stays text where a format has types."""

    def stored(columns, name="table"):
        path, kind = tmp_path / f"{name}.{request.param}", request.param
        if kind in ("pandas", "polars", "dict"):
            return {"pandas": pd.DataFrame, "polars": pl.DataFrame, "dict": dict}[kind](columns)
        if kind == "xlsx":
            book = openpyxl.Workbook()
            for row in [list(columns), *zip(*columns.values(), strict=True)]:
                book.active.append(row)
            book.save(path)
        elif kind in ("csv", "tsv"):
            pl.DataFrame(columns).write_csv(path, separator="," if kind == "csv" else "\t")
        elif kind == "jsonl":
            pl.DataFrame(columns).write_ndjson(path)
        else:
            pl.DataFrame(columns).write_parquet(path, row_group_size=300)
        return path

    stored.format = request.param
    return stored
