"""Filters: which rows to use.

A condition on a missing cell is neither true nor false. Truth is 1, falsehood 0 and that ½, so
that `and` is the least of its parts and `or` the greatest.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import reduce
from typing import Any

import numpy as np

from slopes.columns import Batch, Field, Labels
from slopes.compute.arrays import Array
from slopes.dates import period
from slopes.errors import InputError, near_match, quoted
from slopes.formula.arithmetic import evaluate
from slopes.formula.expression import (
    METHODS,
    Call,
    Name,
    Node,
    check_arithmetic,
    columns_in,
    from_tokens,
)
from slopes.formula.terms import Schema, numeric_field
from slopes.formula.tokens import tokenize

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

    def truth(self, batch: Batch) -> Array:
        columns: dict[str, Any] = {field.name: batch.columns[field] for field in self.fields}
        if self.fields[0].kind == "text":
            return self._of_text(columns)
        numbers = {field.name: (field, columns[field.name]) for field in self.fields}
        values = [evaluate(operand, numbers) for operand in self.operands]
        unknown = reduce(operator.or_, map(np.isnan, values))
        return np.where(unknown, np.float32(0.5), _TESTS[self.function](*values))

    def _of_text(self, columns: dict[str, Labels]) -> Array:
        text = {name: np.array([*c.levels, ""], dtype="T") for name, c in columns.items()}
        if len(columns) > 1:
            text = {name: levels[columns[name].codes] for name, levels in text.items()}
        values = [text[o.column] if isinstance(o, Name) else o for o in self.operands]
        truth = _TESTS[self.function](*values).astype(np.float32)
        if len(columns) == 1:  # Each level was tested once, not each row.
            truth = truth[columns[self.fields[0].name].codes]
        for column in columns.values():
            truth[column.codes < 0] = 0.5
        return truth

    def hint(self, batch: Batch) -> str:
        """A suggestion, if this looks for text that the column does not hold."""
        column = batch.columns[self.fields[0]]
        if isinstance(column, Labels) and self.function in ("==", "in"):
            for wanted in self.operands:
                if isinstance(wanted, str) and wanted not in column.levels:
                    lack = f" {quoted(self.fields[0].name)} has no {quoted(wanted)}."
                    return lack + near_match(wanted, column.levels[:10_000])
        return ""


@dataclass(frozen=True)
class Filter:
    """Conditions joined by "and", "or" or "not"."""

    join: str
    parts: tuple[Filter | Test, ...]

    @property
    def fields(self) -> tuple[Field, ...]:
        return tuple(dict.fromkeys(field for part in self.parts for field in part.fields))

    def truth(self, batch: Batch) -> Array:
        truths = (part.truth(batch) for part in self.parts)
        truth = reduce(np.maximum if self.join == "or" else np.minimum, truths)
        return 1 - truth if self.join == "not" else truth

    def hint(self, batch: Batch) -> str:
        return next(filter(None, (part.hint(batch) for part in self.parts)), "")


def parse_filter(text: str, schema: Schema) -> Filter:
    return Filter("and", (_condition(from_tokens(tokenize(text), schema.resolve), schema),))


def _condition(node: Node, schema: Schema) -> Filter | Test:
    if isinstance(node, Call) and node.function in ("and", "or", "not"):
        return Filter(node.function, tuple(_condition(part, schema) for part in node.arguments))
    if not (isinstance(node, Call) and node.function in _TESTS and columns_in(node)):
        raise InputError(
            "A filter compares columns with values, as in area > 500 or kind == 'flat'."
        )

    operands, fields = node.arguments, [schema.field(name) for name in columns_in(node)]
    kinds = {field.kind for field in fields}
    has_text = any(isinstance(operand, str) for operand in operands)
    if "date" in kinds and node.function not in METHODS:
        if any(not isinstance(o, str) and not columns_in(o) for o in operands):
            raise InputError(
                f"Compare {quoted(fields[0].name)} with a date in quotes, as '2024-01-31'."
            )
        return _of_dates(node, tuple(numeric_field(schema, field.name) for field in fields))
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
    numbers = tuple(numeric_field(schema, field.name) for field in fields)
    return Test(node.function, tuple(map(check_arithmetic, operands)), numbers)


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
