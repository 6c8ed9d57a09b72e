"""Cells that can be read two ways, and what other cells of their column show about them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal, Protocol

from slopes.dates import days
from slopes.errors import InputError
from slopes.tables.numerals import marks_shown

Ambiguity = Literal["decimal", "dates"]
"""Named like the options that settle them."""

_THREE_PAIRS = re.compile(r"(\d\d)-\d\d-(\d\d)\b")


class UnsettledError(InputError):
    """A cell can be read two ways, and nothing in its table shows which."""


class Disambiguate(Protocol):
    def __call__(self, ambiguity: Ambiguity, *, thorough: bool) -> str | None:
        """What the column's other rows, the table's other files or the model settle.

        Unless `thorough`, only the top of each file is looked at.
        """


def mark_shown(cells: Sequence[str]) -> str | None:
    """The decimal mark that most cells show."""
    marks = marks_shown(cells)
    return Counter(marks).most_common(1)[0][0] if marks else None


def orders_that_fit(cells: Sequence[str], year_first: bool) -> list[str]:
    """The orders of day, month and year under which most cells are dates.

    "24-01-31" is taken to start with its year only if `year_first` says that it may, or if its
    first figure varies less than its last, as years do.
    """
    pairs = [match.groups() for cell in cells if (match := _THREE_PAIRS.match(cell))]
    firsts, lasts = {pair[0] for pair in pairs}, {pair[1] for pair in pairs}
    orders = ["dmy", "mdy"]
    if pairs and (year_first or len(firsts) < len(lasts)):
        orders.append("ymd")
    failures = [sum(days(cell, order) is None for cell in cells) for order in orders]
    return [order for order, count in zip(orders, failures, strict=True) if count == min(failures)]


def shown_by(cells: Sequence[str], ambiguity: Ambiguity, year_first: bool) -> str | None:
    """The one reading that the cells allow, if there is just one."""
    if ambiguity == "decimal":
        return mark_shown(cells)
    orders = orders_that_fit(cells, year_first)
    return orders[0] if len(orders) == 1 else None
