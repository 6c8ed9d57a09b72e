"""Numbers such as -999 that stand for a missing value, and would otherwise be fitted."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from math import inf

import numpy as np

from slopes.compute.arrays import Floats

_CODE = re.compile(r"-?(?:9{2,}(?:\.9+)?|9{2,}[78]|8{3,}|7{3,})|-9|-9\.9+|-[1-9]00+|-3276[78]")
_MOST_CODES = 4
"""Surveys have a few, for "refused", "does not know" and the like."""
_FAR = 3
"""A code lies this many times the width of the other values away from them."""


@dataclass(frozen=True)
class Extremes:
    """The range of a column, but for values at its ends that are spelt like codes."""

    low: float = inf
    high: float = -inf
    suspects: Counter[float] = field(default_factory=Counter)

    @classmethod
    def of(cls, values: Floats, low: float, high: float) -> Extremes:
        """From the values and their range. Most columns take no further look."""
        suspects = Counter[float]()
        while len(suspects) < _MOST_CODES and (ends := [e for e in (low, high) if _is_code(e)]):
            others = values[values != ends[0]]
            suspects[ends[0]] = len(values) - len(others)
            values = others
            low, high = float(np.min(values, initial=inf)), float(np.max(values, initial=-inf))
        return cls(low, high, suspects)

    def __add__(self, other: Extremes) -> Extremes:
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Extremes(low, high, self.suspects + other.suspects)

    def codes(self) -> dict[str, int]:
        """The suspects that are far from all other values, each with its number of rows."""
        low, high, codes = self.low, self.high, {}
        # From the nearest outwards, as one that is no code widens the range for the rest.
        for value in sorted(self.suspects, key=lambda value: max(low - value, value - high)):
            reach, rows = _FAR * (high - low), self.suspects[value]
            is_far = not low - reach <= value <= high + reach or value <= -99 < 0 <= low
            if low < high and is_far and (rows > 1 or re.search("999|-99", _spelt(value))):
                codes[_spelt(value)] = rows
            else:
                low, high = min(low, value), max(high, value)
        return codes


def _is_code(value: float) -> bool:
    return _CODE.fullmatch(_spelt(value)) is not None


def _spelt(value: float) -> str:
    """A fraction has seven digits, so that -999.9 is found in float32 too."""
    return f"{value:.0f}" if value.is_integer() else f"{value:.7g}"
