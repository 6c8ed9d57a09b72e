"""Where the table lies in a grid of cells: its header, any units below that, and its columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from slopes.dates import period
from slopes.errors import listed
from slopes.tables.names import loosely, unique_name
from slopes.tables.numerals import MARKERS
from slopes.tables.options import ReadOptions
from slopes.tables.profile import Profile, Row, count_filled, is_value
from slopes.tables.raw import ABOVE, EMPTY

TOP_ROWS = 100
"""How far down the header may be."""
_MOST_UNIT_ROWS = 2
"""Data loggers write the units, and below them how each reading was taken."""


@dataclass(frozen=True)
class Layout:
    header: Row
    """Empty if there is no header."""
    start: int
    """The first row below the header and its units."""
    profile: Profile
    above: Sequence[Row] = ()
    units: Sequence[Row] = ()
    double_spaced: bool = False
    """Whether every row follows an empty one, so that a gap ends nothing."""

    @property
    def headings(self) -> list[Row]:
        return [row for row in (self.header, *self.units) if row]

    def stated_units(self, spots: Iterable[int]) -> tuple[str, ...]:
        """The unit of each of these columns without its brackets, or "" where none is given."""
        given = dict(enumerate(self.units[0] if self.units else ()))
        units = (given.get(spot, "").strip("()[] ") for spot in spots)
        return tuple("" if unit in ("-", "–", "—") else unit for unit in units)

    @property
    def titles(self) -> set[str]:
        return {cell for row in self.above for cell in row}

    @property
    def skipped(self) -> Counter[str]:
        counts = Counter(ABOVE if any(row) else EMPTY for row in self.above)
        return counts + Counter({"of units": len(self.units)})

    @property
    def notes(self) -> tuple[str, ...]:
        cells = [cell for row in self.units for cell in row if cell]
        return (f"Below the header are units, not data: {listed(cells)}.",) if cells else ()


def find_layout(rows: Sequence[Row], options: ReadOptions) -> Layout:
    """Find the header among the top rows, whose cells are stripped, below any titles or notes."""
    found, start = _find_header(rows, options.expect)
    header = () if found is None else rows[found]
    body = [row for row in rows[start:] if any(row) and not row[0].startswith("# ")]
    width = extent(header) or max(map(extent, body), default=1)
    units: list[Row] = []
    for row in rows[start : start + _MOST_UNIT_ROWS] if header else ():
        if row == header or not _holds_units(row, body[len(units) + 1 :], width, options):
            break
        units.append(row)
    profile = Profile(body[len(units) :], width, options)
    above, below = rows[: start - 1 if header else start], rows[start + len(units) :]
    double_spaced = len(body) > 2 and not any(any(a) and any(b) for a, b in pairwise(below))
    return Layout(header, start + len(units), profile, above, units, double_spaced)


def extent(row: Row) -> int:
    """The length of a row without its empty cells at the end."""
    length = len(row)
    while length and not row[length - 1].strip():
        length -= 1
    return length


def _holds_units(row: Row, below: Sequence[Row], width: int, options: ReadOptions) -> bool:
    """Whether the row has words where the rows below have numbers, and is not itself a record."""
    if not any(row) or row[0].startswith("# ") or extent(row) > width:
        return False
    profile = Profile(below, width, options)
    values = [spot for spot, cell in enumerate(row) if profile.content(cell) == "value"]
    words = [spot for spot, cell in enumerate(row) if profile.content(cell) == "word"]
    if any(row[spot] != "1" for spot in values) or profile.has_label(row):  # 1 is no unit at all.
        return False
    units = [row[spot] for spot in set(words).intersection(profile.measured)]
    if profile.has_spoilt_number(row):
        return False
    if options.predicting and not any(known.stated_unit for known in options.conventions.values()):
        return len(set(units)) > 1 and not profile.has_new_label(row)
    if len(units) != 1 or values:
        return len(units) > 1
    # One word among numbers may be a slip, such as "about 12" or "unknown" beside a name.
    if any(part.lstrip("<>~")[:1].isdigit() for part in units[0].split()):
        return False
    return len(words) == 1 or not units[0].replace(" ", "").isalpha()


def _find_header(rows: Sequence[Row], expect: Sequence[str]) -> tuple[int | None, int]:
    """The header's row, if there is one, and the first row that may be data."""
    filled = {number: row for number, row in enumerate(rows) if any(row)}
    body = list(filled.values())[len(filled) // 2 :][-9:]
    if not body:
        return None, 0
    usual = sorted(map(count_filled, body))[len(body) // 2]
    wide = {
        number: row
        for number, row in filled.items()
        if 2 * count_filled(row) >= usual and (usual == 1 or any(row[1:]))
    }
    if (found := _expected_header(wide, expect)) is not None:
        return found, found + 1
    width = Counter(map(len, body)).most_common(1)[0][0]
    measured = [spot for spot in range(width) if _is_measured(body, spot)]
    if (found := _likeliest_header(rows, wide, measured, width)) is not None:
        return found, found + 1
    valued = (n for n, row in filled.items() if any(map(_is_value, _cells_at(row, measured))))
    return None, next(valued, 0)


def _cells_at(row: Row, spots: Sequence[int]) -> list[str]:
    return [row[spot] for spot in spots if spot < len(row) and row[spot].lower() not in MARKERS]


def _is_value(cell: str) -> bool:
    """Months and quarters are left out, because they often name columns."""
    return is_value(cell) and period(cell) is None


def _is_measured(body: Sequence[Row], spot: int) -> bool:
    cells = [cell for row in body for cell in _cells_at(row, [spot])]
    return 2 * sum(map(_is_value, cells)) > len(cells)


def _expected_header(wide: dict[int, Row], expect: Sequence[str]) -> int | None:
    keys = {loosely(name) for name in expect}
    best, most = None, 0
    for number, row in wide.items():
        if most == len(keys):
            break
        if (matches := len(keys.intersection(map(loosely, row)))) > most:
            best, most = number, matches
    return best if 2 * most > len(keys) else None


def _likeliest_header(
    rows: Sequence[Row], wide: dict[int, Row], measured: Sequence[int], width: int
) -> int | None:
    """The fullest row above the data that has words where the data has numbers or dates."""
    if not measured:
        return next((n for n, row in wide.items() if not row[0].startswith("# ")), None)
    ranks = {}
    for number, row in wide.items():
        cells = _cells_at(row, measured)
        if not all(map(_is_value, cells)) or _counts_columns(row):
            misfit = abs(count_filled(row) - width) + (1.5 if row[0].startswith("#") else 0)
            after_gap = number > 0 and not any(rows[number - 1])
            ranks[number] = (-misfit, after_gap, -number)
        elif 2 * len(cells) > len(measured) and not row[0].startswith("#"):
            break
    return max(ranks, key=ranks.__getitem__, default=None)


def _counts_columns(row: Row) -> bool:
    """Whether this is the "0,1,2" that pandas writes for columns without names."""
    cells = list(row if row[0] else row[1:])
    return len(row) > 2 and cells == [str(number) for number in range(len(cells))]


def name_columns(header: Row, used: Sequence[bool]) -> tuple[dict[int, str], frozenset[str]]:
    """Names by grid column, and those made up for data under an empty header cell."""
    if not header:
        spots = [spot for spot, has_data in enumerate(used) if has_data]
        return {spot: f"x{spot - spots[0] + 1}" for spot in spots}, frozenset()
    names, unnamed, taken = {}, set(), set(map(loosely, header))
    for spot, has_data in enumerate(used):
        if spot < len(header) and header[spot].strip():
            names[spot] = header[spot]
        elif has_data:
            name = f"x{spot + 1}"
            names[spot] = unique_name(name, header) if name in taken else name
            unnamed.add(names[spot])
    return names, frozenset(unnamed)
