"""What a pass over a table came across besides its data. The findings of two tables add up."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from slopes.columns import Convention
from slopes.tables.labels import plain_spellings
from slopes.tables.numerals import MARKERS


@dataclass
class Habits:
    """How one column was written. Each file of a glob may have its own way, hence the sets."""

    decimals: set[str] = field(default_factory=set)
    orders: set[str] = field(default_factory=set)
    units: set[str] = field(default_factory=set)
    markers: set[str] = field(default_factory=set)
    """The words among its labels that were taken as missing."""
    numeric_labels: bool = False
    """Whether its labels were numbers by their type."""
    digits_as_text: bool = False
    """Whether it was read as numbers, although by its type it is text."""
    assumed_decimal: bool = False
    """Whether cells such as "1.234" took the usual mark, as nothing showed one."""

    def __or__(self, other: Habits) -> Habits:
        return Habits(**{name: own | vars(other)[name] for name, own in vars(self).items()})

    def convention(self, earlier: Convention, levels: Collection[str]) -> Convention:
        """The earlier convention, with what these habits add to it and the `levels` call for."""
        kept = {level for level in levels if level.lower() in MARKERS}
        typed = plain_spellings(levels)
        spellings = {plain: level for plain, level in typed.items() if level}
        # Where NA was both a level and missing, only each file's own quotes can tell them apart.
        spellings |= {word: word if word in kept else "" for word in sorted(kept ^ self.markers)}
        by_value = self.numeric_labels and not typed and not any(earlier.spellings.values())
        return Convention(
            earlier.decimal or _only(self.decimals),
            earlier.dates or _only(self.orders),
            earlier.unit or _only(self.units),
            earlier.by_value or by_value,
            spellings | earlier.spellings,
        )


@dataclass
class Findings:
    skipped: Counter[str] = field(default_factory=Counter)
    notes: dict[str, None] = field(default_factory=dict)
    """In order, without repeats."""
    habits: defaultdict[str, Habits] = field(default_factory=lambda: defaultdict(Habits))

    def __add__(self, other: Findings) -> Findings:
        habits = defaultdict(Habits, self.habits)
        for name, own in other.habits.items():
            habits[name] = habits[name] | own
        return Findings(self.skipped + other.skipped, self.notes | other.notes, habits)

    def settling(self, earlier: Mapping[str, Convention]) -> dict[str, Convention]:
        """A model's conventions, with the decimal marks and orders of dates that were found."""
        conventions = dict(earlier)
        for name, habits in self.habits.items():
            own = earlier.get(name, Convention())
            decimal, dates = (
                _only(habits.decimals) or own.decimal,
                _only(habits.orders) or own.dates,
            )
            conventions[name] = replace(own, decimal=decimal, dates=dates)
        return conventions


def _only(choices: set[str]) -> Any:
    return next(iter(choices)) if len(choices) == 1 else None
