"""The things that have an effect, and rows in which one of them is set to a chosen value.

A variable is a column, a part of a date, or a condition. Each can move while the others are held.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import inf, nextafter
from typing import Any, TypeAlias

import numpy as np

from slopes.columns import Field, Labels
from slopes.compute.arrays import Floats, Indices
from slopes.formula.arithmetic import evaluate
from slopes.formula.date_parts import DATE_PARTS
from slopes.formula.design import Design, Span
from slopes.formula.expression import Call, Name, Node, columns_in, is_condition, is_date_part, tree
from slopes.formula.filters import Filter, Test, condition
from slopes.formula.quantities import Columns, among, pieces, quantities, values_of
from slopes.questions.derivatives import substituted
from slopes.results.prediction_tables import level_codes

_NO_LEVEL = "\0"
"""Text that no condition looks for."""


@dataclass(frozen=True)
class Setting:
    """A value for a variable, in each of the ways that it is used. None leaves that use alone."""

    variable: Node
    number: float | None = None
    code: int | None = None
    """Which level of its category."""
    compared: float | None = None
    """The number that conditions see. At a threshold it is on one side or the other."""
    text: str | None = None
    """The text that conditions see."""


@dataclass(frozen=True)
class Variables:
    """Where a design uses each variable."""

    design: Design

    @cached_property
    def in_quantity(self) -> dict[str, list[Node]]:
        return {source: _variables_in(tree(source)) for source in self.design.quantities}

    @cached_property
    def fields(self) -> dict[str, list[Field]]:
        """The ways in which each column is read."""
        fields = defaultdict(list)
        for each in self.design.inputs:
            fields[each.name].append(each)
        return fields

    @cached_property
    def conditions(self) -> dict[Node, Filter | Test]:
        field_of = among(self.design.formula.fields)
        used = (variable for own in self.in_quantity.values() for variable in own)
        return {node: condition(node, field_of) for node in used if is_condition(node)}

    @cached_property
    def categories(self) -> dict[Node, str]:
        return {tree(source): source for source in self.design.levels}

    @cached_property
    def numeric(self) -> set[Node]:
        """The variables that are used as numbers, or that a condition compares."""
        own = {variable for used in self.in_quantity.values() for variable in used}
        return own | {variable for node in self.conditions for variable in compared_in(node)}

    @cached_property
    def spans(self) -> dict[Node, list[Span]]:
        """The terms that hold each variable, in the formula's order. It may be in a condition."""
        spans: dict[Node, dict[int, Span]] = defaultdict(dict)
        for number, span in enumerate(self.design.spans):
            for factor in span.term:
                own = self.in_quantity[factor.source] if factor.power else [tree(factor.source)]
                for variable in own:
                    for each in [variable, *compared_in(variable)]:
                        spans[each][number] = span
        return {variable: list(own.values()) for variable, own in spans.items()}

    def at_levels(self, variable: Node) -> list[Setting]:
        """A category at each of its levels. Where it is also used as a number, that follows."""
        levels = self.design.levels[self.categories[variable]]
        numbers: Sequence[float | None] = self.numbers_of_levels(variable) or [None] * len(levels)
        return [
            Setting(variable, number, code, number, level)
            for code, (level, number) in enumerate(zip(levels, numbers, strict=True))
        ]

    def numbers_of_levels(self, variable: Node) -> Sequence[float] | None:
        """None if the category's levels are not numbers."""
        levels = self.design.levels[self.categories[variable]]
        if is_date_part(variable) and (part := DATE_PARTS[variable.function]).levels:
            return [float(part.first + part.levels.index(level)) for level in levels]
        try:
            return [float(level) for level in levels]
        except ValueError:
            return None

    def across(self, node: Node) -> tuple[Setting, Setting]:
        """Where a condition is false, and where it is true.

        One that compares a variable with a value has the variable at that value, or just beside
        it. Any other is switched, and the variables in it are left alone.
        """
        test, subjects = self.conditions[node], compared_in(node)
        if isinstance(test, Test) and len(test.operands) == 2 and subjects[0] in test.operands:
            subject, (left, right) = subjects[0], test.operands
            value = right if left == subject else left
            if isinstance(value, str) and test.function in ("==", "!="):
                other, same = Setting(subject, text=_NO_LEVEL), Setting(subject, text=value)
                return (other, same) if test.function == "==" else (same, other)
            if isinstance(value, float):
                # Of two points with one truth the later is kept: the value itself, or else the side
                # on which fewer other conditions change. Beside x > 12, x == 12 is met from below.
                points = nextafter(value, -inf), nextafter(value, inf), value
                *beside, at = (Setting(subject, value, compared=point) for point in points)
                beside.sort(key=lambda side: -self._changes(at, side))
                sides = {_holds(test, each): each for each in (*beside, at)}
                return sides[False], sides[True]
        return Setting(node, 0.0), Setting(node, 1.0)

    def _changes(self, one: Setting, other: Setting) -> int:
        """How many of the conditions on one number alone differ between two settings of it."""
        own = (
            test for node, test in self.conditions.items() if compared_in(node) == [one.variable]
        )
        return sum(_holds(test, one) != _holds(test, other) for test in own)


Entry: TypeAlias = tuple[Span, Indices, Floats]
"""A term, with each row's column in it and its value there. One number may stand for all rows."""


@dataclass(frozen=True)
class Scenario:
    """Some rows, as they are or with one variable set."""

    variables: Variables
    columns: Columns
    numbers: Mapping[str, Floats]
    """Each quantity's values."""
    codes: Mapping[str, Indices]
    known: dict[Node, Floats] = field(default_factory=dict)
    """The values of those variables that have been needed so far."""

    @classmethod
    def of(cls, variables: Variables, columns: Columns) -> Scenario:
        design = variables.design
        numbers = quantities(design.quantities, design.inputs, columns)
        return cls(variables, columns, numbers, level_codes(design, columns))

    def value_of(self, variable: Node) -> Floats:
        if variable not in self.known:
            fields = [f for name in columns_in(variable) for f in self.variables.fields[name]]
            self.known[variable] = values_of(variable, fields, self.columns)
        return self.known[variable]

    def evaluated(self, node: Node, changed: Mapping[Node, Floats] | None = None) -> Floats:
        known = {variable: self.value_of(variable) for variable in _variables_in(node)}
        return np.atleast_1d(evaluate(node, {}, known | dict(changed or {})))

    def entries(self, spans: Sequence[Span], setting: Setting | None = None) -> list[Entry]:
        """Those of some terms, with a variable set in every row."""
        design, numbers, codes = self.variables.design, self.numbers, self.codes
        if setting is not None:
            sources = {f.source for span in spans for f in span.term if f.power}
            numbers = {source: self._quantity(source, setting) for source in sources}
            if setting.code is not None:
                source = self.variables.categories[setting.variable]
                codes = {**codes, source: np.array([setting.code])}
        values = design.at(numbers)
        return [entry_of(design, span, codes, values.of(span.term)) for span in spans if span.size]

    def change_in_offset(self, setting: Setting) -> Floats | float:
        source = self.variables.design.formula.offset
        return 0.0 if source is None else self._quantity(source, setting) - self.numbers[source]

    def _quantity(self, source: str, setting: Setting) -> Floats:
        changed = {}
        for variable in self.variables.in_quantity[source]:
            if variable == setting.variable and setting.number is not None:
                changed[variable] = np.array([setting.number])
            elif setting.variable in compared_in(variable):
                test = self.variables.conditions[variable]
                changed[variable] = _truth(test, self.columns, setting)
        if not changed:
            return self.numbers[source]
        return self.evaluated(tree(source), changed) - self.variables.design.origins.get(source, 0)


def entry_of(design: Design, span: Span, codes: Mapping[str, Indices], values: Floats) -> Entry:
    columns, present = design.cells(span, codes)
    return span, columns, values * present if span.levels else values


def compared_in(variable: Node) -> list[Node]:
    """The columns and parts of dates in a condition. Another variable has none."""
    if not is_condition(variable):
        return []
    inner = (own for argument in variable.arguments for own in _variables_in(argument))
    return list(dict.fromkeys(each for own in inner for each in compared_in(own) or [own]))


def _variables_in(node: Node) -> list[Node]:
    return list(dict.fromkeys(piece for piece in pieces(node) if isinstance(piece, Name | Call)))


def _holds(test: Filter | Test, setting: Setting) -> bool:
    """For a condition on the number that is set, and on nothing else."""
    return bool(_truth(test, dict.fromkeys(test.fields, np.zeros(1)), setting).all())


def _truth(test: Filter | Test, columns: Columns, setting: Setting) -> Floats:
    """A condition as 1 or 0 in each row, with one of the variables in it set."""
    own: dict[Field, Any] = {each: columns[each] for each in test.fields}
    for each, cells in own.items():
        if isinstance(cells, Labels) and Name(each.name) == setting.variable and setting.text:
            own[each] = Labels(np.zeros_like(cells.codes), (setting.text,))
    return np.atleast_1d(_with_number(test, setting).truth(own)).astype(np.float64)


def _with_number(test: Filter | Test, setting: Setting) -> Filter | Test:
    if isinstance(test, Filter):
        return replace(test, parts=tuple(_with_number(part, setting) for part in test.parts))
    if setting.compared is None or test.fields[0].kind == "text":
        return test
    operands = (substituted(each, setting.variable, setting.compared) for each in test.operands)
    return replace(test, operands=tuple(operands))
