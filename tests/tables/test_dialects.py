"""Random made-up tables in random dialects read back as they were written, or name a line."""

import csv
import gzip
import io
import random
import re
from datetime import date, timedelta

import pytest

from slopes.errors import InputError
from slopes.tables.chunks import Chunk

WORDS = ["North", "Zürich", "São Paulo", "a, b", "x;y", 'a 5" nail', "two\nlines", "it's", "#1"]
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"]


def column(draw, kind, rows, decimal):
    """The cells as they are written, and as they should be read."""
    if kind == "text":
        words = draw.sample(WORDS, 3)
        cells = [draw.choice(words) for _ in range(rows)]
        return cells, [" ".join(cell.split()) for cell in cells]
    if kind == "date":
        form, days = draw.choice(DATES), [draw.randrange(20_000) for _ in range(rows)]
        return [(date(1970, 1, 1) + timedelta(day)).strftime(form) for day in days], days
    places, grouped, sign = (
        draw.choice([0, 1, 2, 4]),
        draw.choice(["", ","]),
        draw.choice(["", "£"]),
    )
    values = [round(draw.uniform(-1, 1) * 10 ** draw.randrange(6), places) for _ in range(rows)]
    marks = str.maketrans(".,", ",." if decimal == "," else ".,")
    return [sign + f"{value:{grouped}.{places}f}".translate(marks) for value in values], values


def table_and_file(draw):
    separator = draw.choice(",;\t|")
    decimal = draw.choice(".,") if separator == ";" else "."
    rows, gap = draw.choice([5, 20, 150]), draw.choice(["", "NA", "#N/A"])
    kinds = ["number", *draw.choices(["number", "text", "date"], k=draw.randint(1, 4))]
    draw.shuffle(kinds)
    columns = [column(draw, kind, rows, decimal) for kind in kinds]
    for row in draw.sample(range(rows), rows // 10):
        spot = draw.randrange(len(kinds))
        columns[spot][0][row], columns[spot][1][row] = "" if kinds[spot] == "text" else gap, None
    names = [f"column {k}" for k in range(len(kinds))]
    lines = [names, *map(list, zip(*(cells for cells, _ in columns), strict=True))]
    if draw.random() < 0.2:
        lines = [[*line, ""] for line in lines]
    for _ in range(draw.choice([0, 0, 3])):
        extra = draw.choice([[], [""] * len(names), lines[0]])
        lines.insert(draw.randint(1, len(lines)), extra)
    lines = draw.choice([[], [["A title"], []], [["# a comment"]]]) + lines
    out, line_end = io.StringIO(), draw.choice(["\n", "\r\n"])
    quoting = draw.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    csv.writer(out, delimiter=separator, lineterminator=line_end, quoting=quoting).writerows(lines)
    text = out.getvalue().removesuffix(draw.choice(["", line_end]))
    content = text.encode(draw.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    table = {name: values for name, (_, values) in zip(names, columns, strict=True)}
    return table, gzip.compress(content) if draw.random() < 0.2 else content


@pytest.mark.parametrize("chunks", ["one", "many"])
@pytest.mark.parametrize("expected", [True, False])
def test_a_random_table_reads_back_or_names_a_line(read, save, request, chunks, expected):
    if chunks == "many":
        request.getfixturevalue("small_chunks")
    refusals, trials = 0, 120
    for seed in range(trials):
        table, content = table_and_file(random.Random(f"{chunks} {expected} {seed}"))
        try:
            assert read(save(content), expect=list(table) if expected else []) == table, seed
        except InputError as error:
            assert re.search(r"on line \d+.*--(decimal|dates)", str(error)), (seed, error)
            refusals += 1
    assert refusals < trials / 10


def test_separators_are_counted_line_by_line():
    draw = random.Random(0)
    for _ in range(300):
        counts = [draw.choice([3] * 30 + [2, 4]) for _ in range(draw.randint(1, 30))]
        lines = [",".join("x" * draw.choice([0, 1, 40]) for _ in range(n + 1)) for n in counts]
        chunk = Chunk("".join(line + "\n" for line in lines).encode(), 1)
        assert chunk.has_on_each_line(3, ",") == (set(counts) == {3})
