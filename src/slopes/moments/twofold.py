"""Sums that keep what float64 rounds off."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slopes.compute.arrays import Array, Floats


def two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """a + b, rounded, and exactly what was rounded off (Knuth)."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


@dataclass(frozen=True)
class Twofold:
    """Numbers held as `high + low`, where low is what float64 rounds off."""

    high: Floats
    low: Floats

    def __add__(self, other: Twofold) -> Twofold:
        high, error = two_sum(self.high, other.high)
        return Twofold(*two_sum(high, error + self.low + other.low))

    def __sub__(self, step: Floats) -> Twofold:
        return self + Twofold(-step, np.zeros_like(step))
