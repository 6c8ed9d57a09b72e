"""A formula once it has been read: its target, its terms and their factors."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

from slopes.columns import Field
from slopes.formula.expression import PI, label
from slopes.formula.tokens import WORDS, Token, tokenize

MAX_DEGREE = 30
MAX_SPLINE_COLUMNS = 200
"""The knots that a value has passed are counted in one byte."""


@dataclass(frozen=True)
class Factor:
    """An expression to a whole power, or one column of its spline. With no power, a category."""

    source: str
    power: int | None = 1
    spline: int = 0
    """How many columns the spline has, if this is one of them."""
    column: int = 0
    """Which of those it is, from 1."""

    @property
    def name(self) -> str:
        return f"{self.whole}[{self.column}]" if self.spline else self.whole

    @property
    def whole(self) -> str:
        """The name that it shares with the other columns of its spline or category."""
        if self.spline:
            return f"spline({label(self.source)}, {self.spline})"
        return label(self.source) + (f"^{self.power}" if (self.power or 0) > 1 else "")


Term: TypeAlias = tuple[Factor, ...]
"""The product of its factors."""


@dataclass(frozen=True)
class Formula:
    text: str
    target: str
    terms: tuple[Term, ...]
    intercept: bool
    numbers: tuple[Field, ...]
    """How to read each column that is used as a number, the target's too."""
    swept: tuple[str, ...] = ()
    """The categories that only `.` brought in."""
    every_level: bool = False
    """Whether baselines have columns too, as a penalty needs. See `baselines`."""
    texts: tuple[Field, ...] = ()
    """The columns that conditions read as text."""
    baselines: tuple[tuple[str, str], ...] = ()
    """Each category whose baseline is chosen, with that level."""
    offset: str | None = None
    """The quantity whose coefficient is 1."""
    non_event: str | float | None = None
    """Where the target was a column of two labels, the one that counts as 0."""
    effects: tuple[tuple[str, ...], ...] = ()
    """The fixed effects. Each has a level for every combination of some categories."""

    @property
    def holds_constant(self) -> bool:
        """Fixed effects stand in for the intercept."""
        return self.intercept or bool(self.effects)

    @property
    def effect_categories(self) -> list[str]:
        return list(dict.fromkeys(source for effect in self.effects for source in effect))

    @property
    def fields(self) -> tuple[Field, ...]:
        """All that the target and the quantities are computed from."""
        return *self.numbers, *self.texts

    @property
    def splines(self) -> list[tuple[str, int]]:
        """Each spline's quantity, with its number of columns."""
        factors = (factor for term in self.terms for factor in term if factor.spline)
        return list(dict.fromkeys((factor.source, factor.spline) for factor in factors))

    @property
    def quantities(self) -> list[str]:
        """The numeric expressions in the terms, and the offset."""
        sources = [f.source for term in self.terms for f in term if f.power]
        return list(dict.fromkeys([*sources, *filter(None, [self.offset])]))

    @property
    def categories(self) -> list[str]:
        """The columns and parts of dates used as categories, as they are written in a formula."""
        return list(dict.fromkeys(f.source for term in self.terms for f in term if not f.power))


def mentioned(text: str) -> list[str]:
    """The names in a formula or filter that look like columns, before any table is open."""
    tokens = [*tokenize(text), Token("end", "")]
    words = {*PI, *WORDS}
    names = [t for t, after in pairwise(tokens) if after.text != "(" and t.text not in words]
    return [token.name for token in names if token.kind in ("name", "quoted")]
