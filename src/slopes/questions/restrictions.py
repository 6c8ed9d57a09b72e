"""Reading restrictions, such as "educ = 0.1, tenure = 0", as exact sums of the coefficients."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import pairwise, product
from math import isfinite
from typing import TypeAlias

from slopes.errors import InputError, listed, near_match, quoted
from slopes.formula.design import Design
from slopes.formula.expression import label
from slopes.formula.tokens import MAX_LENGTH, MAX_NESTING
from slopes.questions.terms import formula_terms
from slopes.results.fit import FitResult
from slopes.results.prediction_tables import table_design

Sum: TypeAlias = dict[int, Fraction]
"""A multiple of each coefficient, counting the intercept as 0. None of them is zero."""
CONSTANT = -1
"""The key, in a `Sum`, of the part that is only a number."""

_NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.])")
_PIECE = re.compile(r"`(?:[^`]|``)*`|[\w.]+| +(?=\w)|\s*:\s*|\s*(?:\^|\*\*)\s*-?[0-9.]+")
_SPACE = re.compile(r"\s*")
_EXAMPLE = 'as in "a = b, 2*c + d = 1"'


@dataclass(frozen=True)
class Restriction:
    """The claim that a sum is zero. It is the left side less the right."""

    text: str
    sum: Sum


def added(total: Sum, more: Sum, multiple: Fraction) -> Sum:
    """total + multiple × more"""
    total = total | {k: total.get(k, 0) + multiple * value for k, value in more.items()}
    return {k: value for k, value in total.items() if value}


def parse_restrictions(text: str, model: FitResult) -> list[Restriction]:
    if not isinstance(text, str) or not text.strip():
        raise InputError(f"Give the restrictions as text, {_EXAMPLE}.")
    if len(text) > MAX_LENGTH:
        raise InputError(f"Restrictions may be at most {MAX_LENGTH:,} characters long.")
    return _Parser(text, _Names(model, table_design(model))).restrictions()


@dataclass(frozen=True)
class _Names:
    """What each name stands for: one coefficient, all of a term's, or none for a baseline."""

    model: FitResult
    design: Design

    @cached_property
    def exact(self) -> dict[str, list[int]]:
        terms = {term.name: term.places for term in formula_terms(self.design)}
        own = {name: [j + 1] for j, name in enumerate(self.model.design.names)}
        intercept = {"Intercept": [0]} if self.design.intercept else {}
        return terms | self._baselines() | own | intercept

    def _baselines(self) -> dict[str, list[int]]:
        """Every cell of each term that has a category. Those with columns get them later."""
        names: list[str] = []
        for span in (span for span in self.design.spans if span.levels):
            choices = (
                [f.name] if f.power else [f"{f.name}[{v}]" for v in self.design.levels[f.source]]
                for f in span.term
            )
            names += map(":".join, product(*choices))
        return {name: [] for name in names}

    @cached_property
    def lengths(self) -> list[int]:
        return sorted(set(map(len, self.exact)), reverse=True)

    @cached_property
    def _loose(self) -> dict[tuple[str, ...], list[str]]:
        names = defaultdict(list)
        for name in self.exact:
            names[_loosely(name)].append(name)
        return names

    def find(self, name: str) -> list[int]:
        """Spaces, backticks, letter case and the order of an interaction's factors may differ."""
        if name in self.exact:
            return self.exact[name]
        plain = name[1:-1].replace("``", "`") if name[0] == name[-1] == "`" else name
        found = [plain] if plain in self.exact else self._loose.get(_loosely(name), [])
        if len(found) > 1:
            raise InputError(f"{quoted(name)} could be {listed(found)}. Write it as coef does.")
        if not found:
            raise InputError(self._unknown(name))
        return self.exact[found[0]]

    def _unknown(self, name: str) -> str:
        for source, levels in self.design.levels.items():
            category = label(source)
            pattern = rf"(?:^|:)\s*`?{re.escape(category)}`?\[(.*?)\](?=\s*:|$)"
            if (match := re.search(pattern, name)) and match[1] not in levels:
                return (
                    f"{quoted(category)} has no level {quoted(match[1])}. "
                    f"Its levels are {listed(levels, 12)}."
                )
        names = list(self.model.coef)
        if splines := [f"spline({name}, {k})" for s, k in self.design.knots if label(s) == name]:
            return f"{quoted(name)} is in a spline. To test all of that, write {splines[0]}."
        hint = near_match(name, names[:10_000]) or f" Its coefficients are {listed(names, 12)}."
        return f"The model has no coefficient {quoted(name)}.{hint}"


def _loosely(name: str) -> tuple[str, ...]:
    name = re.sub(r"(?:^|(?<=:))\s*C\(([^()]*)\)", r"\1", name).replace("**", "^")
    return tuple(sorted(re.sub(r"[\s`]", "", name).casefold().split(":")))


class _Parser:
    """From the loosest operator to the tightest: a comma, then =, then + and −, then * and /."""

    def __init__(self, text: str, names: _Names) -> None:
        self.text, self.names = text, names
        self.at = self.start = self.depth = 0
        self.baselines: list[str] = []

    def restrictions(self) -> list[Restriction]:
        found = self.equation()
        while self.take(","):
            found += self.equation()
        if self.at < len(self.text):
            raise self.unexpected()
        return found

    def equation(self) -> list[Restriction]:
        self.start, self.baselines = self.at, []
        if whole_term := self.whole_term():
            return whole_term
        sides = [self.sum()]
        while self.take("==", "="):
            sides.append(self.sum())
        pairs = pairwise(sides if len(sides) > 1 else [*sides, {}])
        sums = [added(left, right, Fraction(-1)) for left, right in pairs]
        ended = self.at == len(self.text) or self.text[self.at] == ","
        if ended and all(own.keys() <= {CONSTANT} for own in sums):
            why = f": {listed(self.baselines)} is a baseline, and so 0" if self.baselines else ""
            raise InputError(f"{quoted(self.so_far())} says nothing of any coefficient{why}.")
        return [Restriction(self.so_far(), own) for own in sums]

    def whole_term(self) -> list[Restriction]:
        """A term of several coefficients, alone or with "= 0", claims that each is zero."""
        name = self.name_ahead()
        places = self.names.find(name) if name else []
        if len(places) < 2:
            return []
        rest = re.compile(r"\s*(?:==?\s*0(?:\.0*)?\s*)?(?=,|$)").match(
            self.text, self.at + len(name)
        )
        if rest is None:
            return []
        self.at = rest.end()
        return [Restriction(self.so_far(), {place: Fraction(1)}) for place in places]

    def sum(self) -> Sum:
        total: Sum = {}
        sign = self.sign() or "+"
        while sign:
            total = added(total, self.product(), Fraction(1 if sign == "+" else -1))
            sign = self.take("+", "-", "−")
        return total

    def sign(self) -> str:
        return "" if self.name_ahead() else self.take("+", "-", "−")

    def product(self) -> Sum:
        value = self.atom()
        while operator := self.take("*", "×", "/"):
            other = self.atom()
            if operator != "/" and value.keys() <= {CONSTANT}:
                value, other = other, value
            if not other.keys() <= {CONSTANT}:
                raise InputError(
                    f"{quoted(self.so_far())} is not linear: a coefficient can be multiplied or "
                    "divided only by a number. An interaction's is written a:b."
                )
            number = other.get(CONSTANT, Fraction(0))
            if operator == "/" and not number:
                raise InputError(f"{quoted(self.so_far())} divides by zero.")
            value = added({}, value, 1 / number if operator == "/" else number)
        return value

    def atom(self) -> Sum:
        sign = Fraction(-1 if self.sign() in ("-", "−") else 1)
        if name := self.name_ahead():
            self.at += len(name)
            return added({}, self.coefficient(name), sign)
        if number := _NUMBER.match(self.text, self.at):
            self.at = number.end()
            if not isfinite(value := float(number[0])):
                raise InputError(f"{quoted(number[0])} is too large a number.")
            return added({}, {CONSTANT: Fraction(repr(value))}, sign)
        if self.depth == MAX_NESTING or not self.take("("):
            raise self.unexpected()
        self.depth += 1
        inside = self.sum()
        self.depth -= 1
        if not self.take(")"):
            raise self.unexpected()
        return added({}, inside, sign)

    def coefficient(self, name: str) -> Sum:
        places = self.names.find(name)
        if len(places) > 1:
            own = [self.names.model.design.names[place - 1] for place in places]
            raise InputError(
                f"{quoted(name)} has {len(own):,} coefficients: {listed(own, 3)}. Name one of "
                f"them or, to test that all are zero, write {quoted(name + ' = 0')}."
            )
        if not places:
            self.baselines.append(name)
        return dict.fromkeys(places, Fraction(1))

    def name_ahead(self) -> str:
        """The longest that is either spelt as the model spells it, or shaped like a name."""
        self.take()
        shaped = self.text[self.at : _end_of_name(self.text, self.at)]
        number = _NUMBER.match(self.text, self.at)
        if number and len(number[0]) >= len(shaped):
            shaped = ""
        least = max(len(shaped), len(number[0]) + 1 if number else 1)
        for length in self.names.lengths:
            spelt = self.text[self.at : self.at + length]
            goes_on = self.text[self.at + length : self.at + length + 1].isalnum()
            if len(spelt) >= least and spelt in self.names.exact and not goes_on:
                return spelt
        return shaped

    def take(self, *symbols: str) -> str:
        """Pass any spaces, and then the first of these symbols that is next."""
        space = _SPACE.match(self.text, self.at)
        self.at = space.end() if space else self.at
        symbol = next((s for s in symbols if self.text.startswith(s, self.at)), "")
        self.at += len(symbol)
        return symbol

    def so_far(self) -> str:
        return self.text[self.start : self.at].strip()

    def unexpected(self) -> InputError:
        rest = self.text[self.at :]
        fault = f"has {quoted(rest, 20)} where it cannot" if rest else "ends too soon"
        return InputError(
            f"The restriction {quoted(self.text[self.start :].strip())} {fault}. "
            f"Write equations between sums of coefficients, {_EXAMPLE}."
        )


def _end_of_name(text: str, start: int) -> int:
    """A name is words, each with any brackets and power after it, and colons between."""
    at, depth = start, 0
    while at < len(text):
        if text[at] in "([" and at > start:
            depth += 1
        elif depth and text[at] in ")]":
            depth -= 1
        elif piece := _PIECE.match(text, at):
            at = piece.end() - 1
        elif not depth:
            break
        at += 1
    return at
