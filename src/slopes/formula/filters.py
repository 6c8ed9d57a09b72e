"""Conditions: in a filter they choose the rows to use, and in a formula they are 1 or 0.

A condition on a missing cell is neither true nor false. Truth is 1, falsehood 0 and that ½, so
that `and` is the least of its parts and `or` the greatest.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import reduce
from typing import Any

import numpy as np

from slopes.columns import Batch, Column, Field, Labels
from slopes.compute.arrays import Array
from slopes.dates import period
from slopes.errors import InputError, listed, near_match, quoted
from slopes.formula.arithmetic import evaluate
from slopes.formula.date_parts import DATE_PARTS
from slopes.formula.expression import (
    METHODS,
    Call,
    Name,
    Node,
    check_arithmetic,
    columns_in,
    from_tokens,
    is_date_part,
    walk,
)
from slopes.formula.schema import FieldOf, Schema, as_number, date_under
from slopes.formula.tokens import tokenize

UNKNOWN = 0.5
"""The truth of a condition on a missing cell."""

_TESTS: dict[str, Callable[..., Any]] = {
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le,
    ">": operator.gt, ">=": operator.ge,
    "startswith": np.strings.startswith, "endswith": np.strings.endswith,
    "contains": lambda text, part: np.strings.find(text, part) >= 0,
    "in": lambda x, *choices: reduce(operator.or_, (x == choice for choice in choices), x != x),
}  # fmt: skip
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


@dataclass(frozen=True)
class Test:
    """One comparison, of text or of numbers."""

    function: str
    operands: tuple[Node, ...]
    fields: tuple[Field, ...]

    def truth(self, read: Mapping[Field, Column]) -> Array:
        columns: dict[str, Any] = {field.name: read[field] for field in self.fields}
        if self.fields[0].kind == "text":
            return self._of_text(columns)
        numbers = {field.name: (field, columns[field.name]) for field in self.fields}
        values = [evaluate(operand, numbers) for operand in self.operands]
        unknown = reduce(operator.or_, map(np.isnan, values))
        return np.where(unknown, np.float32(UNKNOWN), _TESTS[self.function](*values))

    def _of_text(self, columns: dict[str, Labels]) -> Array:
        text = {name: np.array([*c.levels, ""], dtype="T") for name, c in columns.items()}
        if len(columns) > 1:
            text = {name: levels[columns[name].codes] for name, levels in text.items()}
        values = [text[o.column] if isinstance(o, Name) else o for o in self.operands]
        truth = _TESTS[self.function](*values).astype(np.float32)
        if len(columns) == 1:  # Each level was tested once, not each row.
            truth = truth[columns[self.fields[0].name].codes]
        for column in columns.values():
            truth[column.codes < 0] = UNKNOWN
        return truth

    def named_levels(self) -> Iterator[tuple[Field, str]]:
        """The text that a column is tested for being equal to."""
        if self.function in ("==", "!=", "in"):
            yield from ((self.fields[0], o) for o in self.operands if isinstance(o, str))


@dataclass(frozen=True)
class Filter:
    """Conditions joined by "and", "or" or "not"."""

    join: str
    parts: tuple[Filter | Test, ...]

    @property
    def fields(self) -> tuple[Field, ...]:
        return tuple(dict.fromkeys(field for part in self.parts for field in part.fields))

    def truth(self, read: Mapping[Field, Column]) -> Array:
        truths = (part.truth(read) for part in self.parts)
        truth = reduce(np.maximum if self.join == "or" else np.minimum, truths)
        return 1 - truth if self.join == "not" else truth

    def named_levels(self) -> Iterator[tuple[Field, str]]:
        return (named for part in self.parts for named in part.named_levels())

    def hint(self, batch: Batch) -> str:
        """A suggestion, if this looks for text that a column does not hold."""
        for field, wanted in self.named_levels():
            column = batch.columns[field]
            if isinstance(column, Labels) and wanted not in column.levels:
                lack = f" {quoted(field.name)} has no {quoted(wanted)}."
                return lack + near_match(wanted, column.levels[:10_000])
        return ""


def parse_filter(text: str, schema: Schema) -> Filter:
    return Filter("and", (condition(from_tokens(tokenize(text), schema.resolve), schema.field),))


def condition(node: Node, field_of: FieldOf) -> Filter | Test:
    if isinstance(node, Call) and node.function in ("and", "or", "not"):
        return Filter(node.function, tuple(condition(part, field_of) for part in node.arguments))
    if not (isinstance(node, Call) and node.function in _TESTS and columns_in(node)):
        raise InputError(
            "A condition compares columns with values, as in area > 500 or kind == 'flat'."
        )
    if any(map(is_date_part, walk(node))) and node.function not in METHODS:
        return _of_date_parts(node, field_of)

    operands, fields = node.arguments, [field_of(name) for name in columns_in(node)]
    kinds = {field.kind for field in fields}
    has_text = any(isinstance(operand, str) for operand in operands)
    if "date" in kinds and node.function not in METHODS:
        if any(not isinstance(o, str) and not columns_in(o) for o in operands):
            raise InputError(
                f"Compare {quoted(fields[0].name)} with a date in quotes, as '2024-01-31'."
            )
        return _of_dates(node, tuple(map(as_number, fields)))
    if has_text or node.function in METHODS or (kinds == {"text"} and len(fields) > 1):
        if any(isinstance(operand, Call | float) for operand in operands):
            raise InputError(f"The condition on {quoted(fields[0].name)} mixes text and numbers.")
        if node.function[0] in "<>" and "number" in kinds:
            raise InputError(
                f"{quoted(fields[0].name)} is numeric. Leave the quotes off the number."
            )
        truths = ("True", "TRUE", "False", "FALSE") * (node.function not in METHODS)
        operands = tuple(str(o).lower() if o in truths else o for o in operands)
        return Test(node.function, operands, tuple(Field(field.name, "text") for field in fields))
    operands = tuple(map(check_arithmetic, operands))
    return Test(node.function, operands, tuple(map(as_number, fields)))


def _of_date_parts(comparison: Call, field_of: FieldOf) -> Test:
    """A month is compared with a name or a number. Libraries differ on weekdays' numbers."""
    dates = [date_under(node, field_of) for node in walk(comparison) if is_date_part(node)]
    fields = {name: as_number(field_of(name)) for name in columns_in(comparison)}
    fields |= {field.name: field for field in dates}
    operands = comparison.arguments
    if part := next((o.function for o in operands if is_date_part(o)), None):
        if part == "weekday" and any(isinstance(operand, float) for operand in operands):
            raise InputError("Compare a weekday with names, as in weekday(d) in ['Sat', 'Sun'].")
        operands = tuple(_number_for(o, part) if isinstance(o, str) else o for o in operands)
    operands = tuple(map(check_arithmetic, operands))
    return Test(comparison.function, operands, tuple(fields.values()))


def _number_for(name: str, part: str) -> float:
    levels = DATE_PARTS[part].levels
    if name.capitalize() not in levels:
        choices = f"Write one of {listed(levels, 12)}." if levels else "Leave the quotes off."
        raise InputError(f"{quoted(name)} is no {part}. {choices}")
    return float(levels.index(name.capitalize()) + DATE_PARTS[part].first)


def _of_dates(comparison: Call, fields: tuple[Field, ...]) -> Filter | Test:
    """A date with no time stands for its whole day, and a month such as '2024-03' for all of it."""
    function, (subject, *others) = comparison.function, comparison.arguments
    if function == "in" and others:
        tests = (_of_dates(Call("==", (subject, choice)), fields) for choice in others)
        return Filter("or", tuple(tests))
    if not columns_in(comparison):
        raise InputError(f"The condition on {quoted(fields[0].name)} compares text with text.")
    if isinstance(subject, str):
        return _of_dates(Call(_MIRRORED.get(function, function), (*others, subject)), fields)
    check_arithmetic(subject)
    if not (others and isinstance(others[0], str)):
        return Test(function, (subject, *map(check_arithmetic, others)), fields)
    start, end = _span(others[0])
    if start == end:
        return Test(function, (subject, start), fields)
    bounds = {"<": ("<", start), "<=": ("<", end), ">": (">=", end), ">=": (">=", start)}
    edges = {sign: Test(test, (subject, day), fields) for sign, (test, day) in bounds.items()}
    if function == "==":
        return Filter("and", (edges[">="], edges["<="]))
    return Filter("or", (edges["<"], edges[">"])) if function == "!=" else edges[function]


def _span(text: str) -> tuple[float, float]:
    """The start and the end, in days, of the period, day or moment that the text names."""
    if span := period(text):
        return span
    try:
        moment = datetime.fromisoformat(text)
        start = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86_400
    except ValueError:
        raise InputError(f"{quoted(text)} is not a date. Write it as '2024-01-31'.") from None
    try:
        date.fromisoformat(text)
    except ValueError:
        return start, start
    return start, start + 1
