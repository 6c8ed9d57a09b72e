"""Putting a category's levels in order, and numbering its labels by them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import repeat

import numpy as np

from slopes.columns import Labels
from slopes.compute.arrays import Indices


def in_order(levels: Collection[str], declared: Sequence[str] = ()) -> tuple[str, ...]:
    """The `declared` ones in that order, then the rest sorted: by value if all are numbers."""
    present = set(levels)
    rest = sorted(present.difference(declared))
    with suppress(ValueError):
        rest = sorted(rest, key=float)
    return *(level for level in declared if level in present), *rest


class Coder:
    """Numbers the labels of any batch by one list of levels. A label not on it gets -1."""

    def __init__(self, levels: Collection[str]) -> None:
        self._levels = levels
        self._last: tuple[Sequence[str], Indices] = (), np.array([-1])

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return dict(zip(self._levels, range(len(self._levels)), strict=True))

    def __call__(self, labels: Labels) -> Indices:
        if labels.levels is self._levels:
            return labels.codes.astype(np.intp)
        levels, table = self._last
        if levels is not labels.levels:  # The slices of one batch share their levels.
            table = np.array([*map(self._numbers.get, labels.levels, repeat(-1)), -1])
            self._last = labels.levels, table
        return table.take(labels.codes)
