"""Notes on the rows that got no prediction, or one that cannot be trusted."""

from __future__ import annotations

import inspect
import warnings
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from slopes.columns import Labels, Place
from slopes.errors import SlopesWarning, counted, quoted

UNIDENTIFIED = "No prediction for a combination of values that the training rows say nothing about"


@dataclass
class Notes:
    """How many rows have each kind of trouble, and where the first of them is."""

    counts: Counter[str] = field(default_factory=Counter)
    firsts: dict[str, str] = field(default_factory=dict)
    skipped: Counter[str] = field(default_factory=Counter)
    """How many lines were taken not to be rows at all, by reason."""

    def add(
        self, trouble: str, rows: NDArray[np.bool_], place: Place, labels: Labels | None = None
    ) -> None:
        if count := int(np.count_nonzero(rows)):
            row = int(rows.argmax())
            value = f"{quoted(labels.levels[labels.codes[row]])} " if labels else ""
            self.firsts.setdefault(trouble, f"{value}on {place.describe(row)}")
            self.counts[trouble] += count

    def messages(self) -> list[str]:
        skips = [
            f"Skipped {counted(count, 'line')} {reason}, with no place among the predictions."
            for reason, count in self.skipped.items()
        ]
        return skips + [
            f"{trouble}: {counted(count, 'row')}, first {self.firsts[trouble]}."
            for trouble, count in self.counts.items()
        ]

    def warn(self) -> None:
        warn(*self.messages())


def warn(*messages: str) -> None:
    """Give each as a `SlopesWarning`, from the line that called into slopes."""
    for message in messages:
        warnings.warn(message, SlopesWarning, stacklevel=_level_outside_package())


def _level_outside_package() -> int:
    """The `stacklevel`, for the function that asks, of the nearest frame that is not ours."""
    frame, level = inspect.currentframe(), 0
    while frame is not None and frame.f_globals.get("__name__", "").startswith("slopes."):
        frame, level = frame.f_back, level + 1
    return level
