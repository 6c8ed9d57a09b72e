import numpy as np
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
