"""What a pass over a table came across besides its data. The findings of two tables add up."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from slopes.columns import Convention
from slopes.errors import InputError, quoted
from slopes.tables.labels import plain_spellings
from slopes.tables.numerals import MARKERS
from slopes.tables.raw import ABOVE, EMPTY


@dataclass
class Notation:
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
    stated_units: dict[str, str] = field(default_factory=dict)
    """What rows of units gave for it, each with the table that did."""
    bare: set[str] = field(default_factory=set)
    """Where it was seen to hold a number with no % sign that is too large for a fraction."""
    short_years: set[str] = field(default_factory=set)
    """A cell such as "Jan-05", whose figure was taken for a year."""

    def __or__(self, other: Notation) -> Notation:
        return Notation(**{name: own | vars(other)[name] for name, own in vars(self).items()})

    def check_one_scale(self, name: str) -> None:
        """Refuse a column whose parts, each sound by itself, are not on one scale."""
        if "%" in self.units and self.bare:
            raise InputError(
                f"{quoted(name)} is in percentages, but the number on {min(self.bare)} has no "
                "% sign. Add it."
            )
        if len(self.stated_units) > 1:
            one, other, *_ = (f"{quoted(u)} in {where}" for u, where in self.stated_units.items())
            raise InputError(
                f"The row of units gives {quoted(name)} as {one}, but as {other}. "
                "Convert its numbers to one unit, and spell that the same way."
            )

    def convention(self, earlier: Convention, levels: Collection[str]) -> Convention:
        """The earlier convention, with what this notation adds to it and the `levels` call for."""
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
            earlier.stated_unit or _only(set(self.stated_units)),
        )


@dataclass
class Findings:
    skipped: Counter[str] = field(default_factory=Counter)
    notes: dict[str, None] = field(default_factory=dict)
    """In order, without repeats."""
    notations: defaultdict[str, Notation] = field(default_factory=lambda: defaultdict(Notation))
    """By column."""

    def __add__(self, other: Findings) -> Findings:
        notations = defaultdict(Notation, self.notations)
        for name, own in other.notations.items():
            notations[name] |= own
        return Findings(self.skipped + other.skipped, self.notes | other.notes, notations)

    @property
    def passed_over(self) -> Counter[str]:
        """The skipped lines that lie below the header and hold something."""
        return Counter(
            {why: n for why, n in self.skipped.items() if n and why not in (EMPTY, ABOVE)}
        )

    def settling(self, earlier: Mapping[str, Convention]) -> dict[str, Convention]:
        """A model's conventions, with the decimal marks and orders of dates that were found."""
        conventions = dict(earlier)
        for name, notation in self.notations.items():
            own = earlier.get(name, Convention())
            decimal = _only(notation.decimals) or own.decimal
            dates = _only(notation.orders) or own.dates
            conventions[name] = replace(own, decimal=decimal, dates=dates)
        return conventions


def _only(choices: set[str]) -> Any:
    return next(iter(choices)) if len(choices) == 1 else None
