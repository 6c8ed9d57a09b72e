"""Numbers as people write them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache

ERRORS = frozenset(
    {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"}
    | {"#field!", "#blocked!", "#connect!", "#busy!", "#unknown!", "#python!", "#getting_data"}
)
"""What a spreadsheet shows for a formula with no result, in lower case. Nobody's label."""
MARKERS = ERRORS | frozenset(
    {"", "?", "-", "--", "–", "—", ".", "..", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat"}
    | {"null", "none", "\\n"}
)
"""What stands for a missing number or date, in lower case."""

_CURRENCY = r"[A-Z]{0,2}\$|[£€¥₹₩₽₺₪]"
_LONGEST = 400
"""No decorated number is longer, and the grammar's time grows faster than a cell's length."""
PLAIN = re.compile(r"(?i)[-+]?(?:(?:\d++\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?|inf(?:inity)?)", re.ASCII)

_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_TYPOGRAPHY = _FULL_WIDTH | str.maketrans("−–‐‑\xa0\u202f\u2009’￥", "----   '¥")


@cache
def _grammar(decimal: str) -> re.Pattern[str]:
    group = "[, ']" if decimal == "." else "[. ']"
    money = rf"(?:\ *+(?:{_CURRENCY})\ *+)?"
    return re.compile(
        rf"""(?P<before> [-+(]? {money} [-(]? ) \ *
        (?=[{decimal}]?\d)
        (?P<whole> [1-9]\d{{0,2}} (?:{group}\d{{2,3}})* {group}\d{{3}} | \d* )
        (?: [{decimal}] (?P<fraction>\d+) )?
        (?: [eE] (?P<exponent>[-+]?\d{{1,3}}) )?
        (?P<after> \ ?%? {money} [-)]? {money} )""",
        re.VERBOSE | re.ASCII,
    )


def plain_number(text: str, decimal: str) -> str | None:
    """The number in a cell, spelt for `float`; None if it holds no number with that decimal mark.

    Digits are only rearranged, so that the one rounding is `float`'s. "12%" is 0.12.
    """
    if PLAIN.fullmatch(text) and (decimal == "." or "." not in text):
        return text
    if len(text) > _LONGEST or not any(map(str.isdigit, text[:6])):
        return None
    match = _grammar(decimal).fullmatch(text if text.isascii() else text.translate(_TYPOGRAPHY))
    if match is None:
        return None
    trim = match["before"] + match["after"]
    signs = "".join(mark for mark in trim if mark in "-()")
    if signs not in ("", "-", "()"):
        return None
    whole = "".join(filter(str.isdigit, match["whole"]))
    fraction = f".{match['fraction']}" if match["fraction"] else ""
    exponent = int(match["exponent"] or 0) - 2 * ("%" in trim)
    return f"{'-' if signs else ''}{whole}{fraction}{f'e{exponent}' if exponent else ''}"


def any_number(text: str) -> str | None:
    """The number in a cell under either decimal mark, the point first."""
    return plain_number(text, ".") or plain_number(text, ",")


def marks_shown(cells: Iterable[str]) -> list[str]:
    """The decimal mark of each cell that is a number under only one: "2,5" but not "2,500"."""
    marked = (cell for cell in cells if "." in cell or "," in cell)
    fits = ([mark for mark in ".," if plain_number(cell, mark)] for cell in marked)
    return [marks[0] for marks in fits if len(marks) == 1]


def reads_two_ways(cell: str) -> bool:
    """Whether the cell's mark may set off decimals or thousands: "2,500" but not "2,5"."""
    point, comma = plain_number(cell, "."), plain_number(cell, ",")
    return point is not None and comma is not None and point != comma


def mark_of_text(cells: Iterable[str]) -> tuple[str | None, bool]:
    """The decimal mark of numbers stored as text, and whether they show it. If not, the point."""
    marks = set(marks_shown(cell.strip() for cell in cells))
    return None if len(marks) == 2 else max(marks, default="."), len(marks) == 1


def signs_in(text: str) -> list[str]:
    """The currency and % signs in some text."""
    return re.findall(f"{_CURRENCY}|%", text if text.isascii() else text.translate(_TYPOGRAPHY))
