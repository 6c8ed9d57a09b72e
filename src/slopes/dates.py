"""Dates and times as people write them."""

from __future__ import annotations

import re
from datetime import datetime, timedelta
from functools import cache

ORDERS = ("dmy", "mdy", "ymd")
_EPOCH = datetime(1970, 1, 1)
_DAY = timedelta(days=1)
_DATE_LIKE = re.compile(r"[-/. ,]\d|\d[-/. mqwMQW]")
"""Every date has this somewhere, and most labels do not."""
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


@cache
def _period_grammars() -> list[re.Pattern[str]]:
    year = r"(?P<year>(?:1[6-9]|2[01])\d\d)"
    name = r"(?P<month>[a-z]{3,9})"
    forms = (
        rf"{year}(?:[-/]|[- ]?m)(?P<month>\d\d)",
        rf"(?P<month>\d\d)[-/]{year}",
        rf"{year}[- ]{name}",
        rf"{name}[- ]{year}",
        rf"{name}-(?P<year>\d\d)",
        rf"{year}[- ]?q(?P<quarter>[1-4])",
        rf"q(?P<quarter>[1-4])[-/ ]{year}",
        rf"{year}-?w(?P<week>\d\d)",
    )
    return [re.compile(form, re.ASCII) for form in forms]


def period(text: str) -> tuple[float, float] | None:
    """The first day of the week, month or quarter in a cell, and the first day after it."""
    if week := re.fullmatch(r"(\d{4}-\d\d-\d\d)/(\d{4}-\d\d-\d\d)", text):  # As pandas writes it.
        first, last = (days(day, "ymd") for day in week.groups())
        return None if first is None or last is None or last < first else (first, last + 1)
    matches = (grammar.fullmatch(text.lower()) for grammar in _period_grammars())
    match = next(filter(None, matches), None) if 6 <= len(text) <= 14 else None
    if match is None:
        return None
    parts, year = match.groupdict(), _year(match["year"])
    try:
        if "week" in parts:
            start = datetime.fromisocalendar(year, int(parts["week"]), 1)
            end = start + 7 * _DAY
        elif "quarter" in parts:
            start = datetime(year, 3 * int(parts["quarter"]) - 2, 1)
            end = (start + 92 * _DAY).replace(day=1)
        else:
            start = datetime(year, int(_MONTHS.get(parts["month"], parts["month"])), 1)
            end = (start + 31 * _DAY).replace(day=1)
    except ValueError:
        return None
    return (start - _EPOCH) / _DAY, (end - _EPOCH) / _DAY


def duration(text: str) -> float | None:
    """The days in a length of time that is written "30:15:00" or "1 days 06:15:00"."""
    if ":" not in text:
        return None
    clock = r"(-?)(\d{1,6}):([0-5]\d):([0-5]\d(?:\.\d+)?)"
    match = re.fullmatch(rf"(?:(-?\d{{1,6}}) days?,? \+?)?{clock}", text, re.ASCII)
    if match is None:
        return None
    length = timedelta(hours=int(match[3]), minutes=int(match[4]), seconds=float(match[5]))
    return int(match[1] or 0) + (-length if match[2] else length) / _DAY


def days(text: str, order: str, local: bool = False) -> float | None:
    """Days from 1970-01-01 to the date in a cell; None if it holds no date.

    `order` is one of `ORDERS`, and matters only where the spelling leaves it open. A time with an
    offset is taken to UTC, unless `local`. A week, month or quarter is its first day.
    """
    if not any(map(str.isdigit, text[-10:])):
        return None
    match = _grammar().fullmatch(text.lower())
    if match is None:
        span = period(text)
        return span[0] if span else None
    try:
        return (_date(match, order) - _EPOCH + _time(match, local)) / _DAY
    except (ValueError, OverflowError):
        return None


def any_days(text: str) -> float | None:
    """The date in a cell under the first order that fits it."""
    if not _DATE_LIKE.search(text):
        return None
    readings = (days(text, order) for order in ORDERS)
    return next((value for value in readings if value is not None), None)


def _date(match: re.Match[str], order: str) -> datetime:
    first, gap, second, third = match.group("first", "gap", "second", "third")
    if first.isdigit() and (len(first) == 4 or order == "ymd"):
        year, month, day = first, second, third
    elif first.isalpha() or (order == "mdy" and second.isdigit() and gap != "."):
        month, day, year = first, second, third
    else:
        day, month, year = first, second, third
    if len(year) not in (2, 4) or (gap == " " and month.isdigit()):
        raise ValueError("not a date")
    return datetime(_year(year), int(_MONTHS.get(month, month)), int(day))


def _year(digits: str) -> int:
    century = 0 if len(digits) == 4 else 2000 if int(digits) < 69 else 1900
    return century + int(digits)


def _time(match: re.Match[str], local: bool) -> timedelta:
    hour = int(match["hour"] or 0)
    if hour > 24:
        raise ValueError("not a time")
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"] == "pm")
    offset = 0 if local else 60 * int(match["zone_hour"] or 0) + int(match["zone_minute"] or 0)
    minute = int(match["minute"] or 0) + (offset if match["sign"] == "-" else -offset)
    return timedelta(hours=hour, minutes=minute, seconds=float(match["seconds"] or 0))
