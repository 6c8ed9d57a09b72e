"""From a table's columns to the quantities and categories that terms are made of."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np

from slopes.columns import Column, Field, Labels
from slopes.compute.arrays import Floats
from slopes.formula.arithmetic import evaluate
from slopes.formula.date_parts import DATE_PARTS
from slopes.formula.expression import (
    Call,
    Name,
    Node,
    check_arithmetic,
    columns_in,
    is_condition,
    is_date_part,
    tree,
)
from slopes.formula.filters import UNKNOWN, condition
from slopes.formula.schema import FieldOf, as_number, date_under

Columns: TypeAlias = Mapping[Field, Column]


def pieces(node: Node) -> Iterator[Node]:
    """What arithmetic is done on: columns, constants, conditions and parts of dates."""
    if isinstance(node, Call) and not jumps(node):
        for argument in node.arguments:
            yield from pieces(argument)
    else:
        yield node


def smooth_columns(source: str) -> list[str]:
    """Those that move a quantity smoothly. A condition or a month can change while they do not."""
    return [piece.column for piece in pieces(tree(source)) if isinstance(piece, Name)]


def jumps(node: Node) -> bool:
    return is_condition(node) or is_date_part(node)


def fields_in(node: Node, field_of: FieldOf) -> Iterator[Field]:
    """How to read each column that a quantity uses. What gives no number is refused."""
    for piece in pieces(node):
        if isinstance(piece, Name):
            yield as_number(field_of(piece.column))
        elif is_condition(piece):
            yield from condition(piece, field_of).fields
        elif is_date_part(piece):
            yield date_under(piece, field_of)
        else:
            check_arithmetic(piece)


def among(fields: Sequence[Field]) -> FieldOf:
    """Finds a column in a formula's own fields. Its numbers come before its text."""
    ranked = sorted(fields, key=lambda field: field.kind != "text")
    return {field.name: field for field in ranked}.__getitem__


def quantities(
    sources: Sequence[str], fields: Sequence[Field], columns: Columns
) -> dict[str, Floats]:
    """Each expression's values. A column by itself stays as read, less its origin."""
    field_of, trees = among(fields), {source: tree(source) for source in sources}
    return {
        source: _numbers(columns[field_of(node.column)])
        if isinstance(node, Name)
        else _computed(node, field_of, columns)
        for source, node in trees.items()
    }


def values_of(node: Node, fields: Sequence[Field], columns: Columns) -> Floats:
    """An expression's value in each row."""
    return _computed(node, among(fields), columns)


def _computed(node: Node, field_of: FieldOf, columns: Columns) -> Floats:
    fields = (field_of(piece.column) for piece in pieces(node) if isinstance(piece, Name))
    numbers = {field.name: (field, _numbers(columns[field])) for field in fields}
    known = {piece: _stepped(piece, field_of, columns) for piece in pieces(node) if jumps(piece)}
    return evaluate(node, numbers, known)


def _stepped(node: Node, field_of: FieldOf, columns: Columns) -> Floats:
    """A part of a date as a number, or a condition as 1 or 0. Both are NaN for a missing cell."""
    if is_date_part(node):
        return DATE_PARTS[node.function](_numbers(columns[date_under(node, field_of)]))
    truth = condition(node, field_of).truth(columns).astype(np.float64)
    return np.where(truth == UNKNOWN, np.nan, truth)


def category_field(source: str) -> Field:
    """The column that a category is read from: as text, or as dates if it is a part of those."""
    node = tree(source)
    name = columns_in(node)[0]
    return Field(name, "date", local=True) if is_date_part(node) else Field(name, "text")


def labels_of(source: str, columns: Columns) -> Labels:
    """Each row's level of a category."""
    node, column = tree(source), columns[category_field(source)]
    if is_date_part(node):
        return DATE_PARTS[node.function].labels(_numbers(column))
    assert isinstance(column, Labels)
    return column


def _numbers(column: Column) -> Floats:
    assert not isinstance(column, Labels)
    return column
