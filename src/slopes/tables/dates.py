"""Dates and times as people write them."""

from __future__ import annotations

import re
from datetime import datetime, timedelta
from functools import cache

_EPOCH = datetime(1970, 1, 1)
_DAY = timedelta(days=1)
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: str(number)
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, None)
}


@cache
def _grammar() -> re.Pattern[str]:
    return re.compile(
        r"""(?: (?:mon|tue|wed|thu|fri|sat|sun)[a-z]* ,?\ )?
        (?P<first> \d{1,4} | [a-z]{3,9} ) (?:st|nd|rd|th)? (?P<gap> [-/.\ ] ) \ ?
        (?P<second> \d{1,2} | [a-z]{3,9} ) (?:st|nd|rd|th)? ,? (?P=gap) \ ?
        (?P<third> \d{1,4} )
        (?: (?: t | ,?\ + ) (?P<hour>\d\d?) : (?P<minute>[0-5]\d)
            (?: : (?P<seconds> [0-5]\d (?:\.\d+)? ) )? \ ? (?P<half> [ap]m )? \ ?
            (?: z | utc | gmt | (?P<sign>[-+]) (?P<zone_hour>\d\d) :? (?P<zone_minute>\d\d)? )?
        )?""",
        re.VERBOSE | re.ASCII,
    )


def days(text: str, order: str) -> float | None:
    """Days from 1970-01-01 to the date in a cell; None if it holds no date.

    `order` is "dmy" or "mdy", and matters only where the spelling leaves it open. A time with an
    offset is taken to UTC.
    """
    match = _grammar().fullmatch(text.lower()) if any(map(str.isdigit, text[-8:])) else None
    if match is None:
        return None
    try:
        return (_date(match, order) - _EPOCH + _time(match)) / _DAY
    except ValueError:
        return None


def any_days(text: str) -> float | None:
    """The date in a cell under either order, the day first."""
    value = days(text, "dmy")
    return days(text, "mdy") if value is None else value


def _date(match: re.Match[str], order: str) -> datetime:
    first, gap, second, third = match.group("first", "gap", "second", "third")
    if first.isdigit() and len(first) == 4:
        year, month, day = first, second, third
    elif first.isalpha() or (order == "mdy" and second.isdigit() and gap != "."):
        month, day, year = first, second, third
    else:
        day, month, year = first, second, third
    if len(year) not in (2, 4) or (gap == " " and month.isdigit()):
        raise ValueError("not a date")
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    return datetime(century + int(year), int(_MONTHS.get(month, month)), int(day))


def _time(match: re.Match[str]) -> timedelta:
    hour = int(match["hour"] or 0)
    if hour > 24:
        raise ValueError("not a time")
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] == "pm")
    offset = 60 * int(match["zone_hour"] or 0) + int(match["zone_minute"] or 0)
    minute = int(match["minute"] or 0) + (offset if match["sign"] == "-" else -offset)
    return timedelta(hours=hour, minutes=minute, seconds=float(match["seconds"] or 0))
