"""What a formula or a filter needs to know about a table."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol, TypeAlias

from slopes.columns import Field
from slopes.errors import InputError, quoted
from slopes.formula.expression import Call, Name


class Schema(Protocol):
    @property
    def names(self) -> tuple[str, ...]: ...
    @property
    def unnamed(self) -> frozenset[str]: ...
    def resolve(self, name: str) -> str: ...
    def field(self, name: str) -> Field: ...


FieldOf: TypeAlias = Callable[[str], Field]
"""From a column's name to the kind of thing that it holds."""


def as_number(field: Field) -> Field:
    """A column read as a number. If it holds text, reading it says which cells are at fault."""
    return Field(field.name, "number") if field.kind == "text" else field


def date_under(part: Call, field_of: FieldOf) -> Field:
    """The column that month(d) or the like is a part of. It is read by its own zone's clock."""
    (argument,) = part.arguments
    if not isinstance(argument, Name):
        raise InputError(f"{part.function}(…) takes the name of one column of dates.")
    field = field_of(argument.column)
    if field.kind != "date":
        held = "numbers" if field.kind == "number" else "text"
        raise InputError(
            f"{part.function}(…) takes dates, and {quoted(field.name)} holds {held}. "
            "Use the column as it is, or write its dates as 2024-01-31."
        )
    return replace(field, local=True)


def on_one_clock(fields: list[Field]) -> dict[Field, Field]:
    """For each field, the one to read: a column of which some part is used is local throughout."""
    local = {field.name: field for field in fields if field.local}
    return {f: local.get(f.name, f) if f.kind == "date" else f for f in fields}
