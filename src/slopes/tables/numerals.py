"""Numbers as people write them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache

MARKERS = frozenset(
    {"", "?", "-", "--", "–", "—", ".", "..", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat"}
    | {"null", "none", "\\n", "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
"""What stands for a missing number or date, in lower case."""

PLAIN = re.compile(r"(?i)[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?|inf(?:inity)?)", re.ASCII)

_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_TYPOGRAPHY = _FULL_WIDTH | str.maketrans("−–‐‑\xa0\u202f\u2009’￥", "----   '¥")


@cache
def _grammar(decimal: str) -> re.Pattern[str]:
    group = "[, ']" if decimal == "." else "[. ']"
    money = r"(?:\ *(?:[A-Z]{0,2}\$|[£€¥₹₩₽₺₪])\ *)?"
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
    if not any(map(str.isdigit, text[:6])):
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


def mark_of_text(cells: Iterable[str]) -> str | None:
    """The decimal mark of numbers stored as text: the point, unless some show a comma."""
    marks = set(marks_shown(cell.strip() for cell in cells))
    return None if len(marks) == 2 else max(marks, default=".")
