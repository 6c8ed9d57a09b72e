"""The parts of a date that a formula or a filter may ask for. Dates are days since 1970-01-01."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from slopes.columns import Labels
from slopes.compute.arrays import Floats

_MILLISECONDS_A_DAY = 86_400_000
_Times = NDArray[np.datetime64]


@dataclass(frozen=True)
class DatePart:
    count: Callable[[_Times], NDArray[np.int64]]
    """Of whole months, say, since the first month of the year."""
    first: int
    """The number that is given to a count of 0."""
    levels: tuple[str, ...] = ()
    """The name for each count. A part that has them is a category when it is a term."""

    def __call__(self, days: Floats) -> Floats:
        """The part as a number. Times are rounded, as a float may hold 07:00 as 06:59:59.9999."""
        known = np.isfinite(days)
        times = np.rint(np.where(known, days, 0) * _MILLISECONDS_A_DAY).astype("datetime64[ms]")
        return np.where(known, self.count(times) + self.first, np.nan)

    def labels(self, days: Floats) -> Labels:
        """The part as a category."""
        numbers = self(days)
        if self.levels:
            return Labels(np.nan_to_num(numbers - self.first, nan=-1).astype(np.int32), self.levels)
        distinct = np.unique(numbers[~np.isnan(numbers)])
        codes = np.where(np.isnan(numbers), -1, distinct.searchsorted(numbers))
        return Labels(codes.astype(np.int32), tuple(f"{number:.0f}" for number in distinct))


def _since_1970(times: _Times, unit: str) -> NDArray[np.int64]:
    return times.astype(f"datetime64[{unit}]").astype(np.int64)


_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_HOURS = tuple(map(str, range(24)))
_FIRST_WEEKDAY_OF_1970 = _WEEKDAYS.index("Thu")

DATE_PARTS = {
    "year": DatePart(lambda t: _since_1970(t, "Y"), 1970),
    "month": DatePart(lambda t: _since_1970(t, "M") % 12, 1, _MONTHS),
    "weekday": DatePart(lambda t: (_since_1970(t, "D") + _FIRST_WEEKDAY_OF_1970) % 7, 1, _WEEKDAYS),
    "hour": DatePart(lambda t: _since_1970(t, "h") % 24, 0, _HOURS),
}
