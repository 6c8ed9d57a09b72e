"""Computing an expression on columns, and undoing a transformed target."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from slopes.columns import Field
from slopes.compute.arrays import Array, Floats
from slopes.formula.expression import Call, Name, Node, is_condition, walk
from slopes.formula.functions import FUNCTIONS, Growth

_OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power,
    "negate": np.negative, **{name: function.call for name, function in FUNCTIONS.items()},
}  # fmt: skip

Numbers = Mapping[str, tuple[Field, Floats]]
"""Each numeric column by name, with the way it was read."""


def evaluate(node: Node, numbers: Numbers, known: Mapping[Node, Floats] | None = None) -> Array:
    """The value of arithmetic for each row. Outside a function's domain it is not finite.

    The values of any conditions in it must be `known`.
    """
    if known and node in known:
        return known[node]
    if isinstance(node, Name):
        field, values = numbers[node.column]
        return values + field.origin if field.origin else values
    if not isinstance(node, Call):
        return node
    with np.errstate(all="ignore"):
        arguments = (evaluate(part, numbers, known) for part in node.arguments)
        return _OPERATIONS[node.function](*arguments)


def own_quantity(target: Node) -> Node:
    """What the target is a transform of, and so what is predicted: Price for log(Price + 1).

    Unwrapping stops at anything that cannot be undone, such as abs, a reciprocal or a ratio.
    """
    while (step := _outermost(target)) is not None:
        target = step[0]
    return target


def growths(target: Node) -> set[Growth]:
    """How the steps that undo a target bend. Those that are straight are left out."""
    steps = set(walk(target)) - set(walk(own_quantity(target)))
    names = {node.function for node in steps if isinstance(node, Call)}
    found: set[Growth] = {FUNCTIONS[name].growth for name in names if name in FUNCTIONS}
    if "^" in names:
        found.add("power")
    return found - {"straight"}


def log_of_base(target: Node) -> float:
    """How many natural-log units one unit of a logged target is. It is 0 if there is no log."""
    for node in walk(target):
        if isinstance(node, Call) and node.function in FUNCTIONS and node.function != "I":
            return FUNCTIONS[node.function].log_of_base
    return 0.0


def undo(target: Node, values: Floats) -> Floats:
    """From values of the target to values of its own quantity."""
    with np.errstate(all="ignore"):
        while (step := _outermost(target)) is not None:
            target, values = step[0], step[1](values)
    return values


def _outermost(node: Node) -> tuple[Node, Callable[[Floats], Floats]] | None:
    """The argument of the node's last operation, and the inverse of that operation."""
    if not isinstance(node, Call) or is_condition(node):
        return None
    varying = [
        any(isinstance(part, Name) for part in walk(argument)) for argument in node.arguments
    ]
    if sum(varying) != 1:
        return None
    first = varying[0]
    inner, *constant = node.arguments if first else node.arguments[::-1]
    c = evaluate(constant[0], {}) if constant else 0.0
    inverses: dict[str, Callable[[Floats], Floats]] = {
        **{name: function.inverse for name, function in FUNCTIONS.items() if function.inverse},
        "negate": np.negative,
        "+": lambda v: v - c,
        "-": lambda v: v + c if first else c - v,
        "*": lambda v: v / c,
        "/": lambda v: v * c,
        "^": lambda v: _root(v, c) if first else np.log(v) / np.log(c),
    }
    if (node.function == "/" and not first) or (node.function == "^" and first and c <= 0):
        return None  # Past the pole of a reciprocal, a fitted value stands for nothing.
    return (inner, inverses[node.function]) if node.function in inverses else None


def _root(values: Floats, power: float) -> Floats:
    if power % 2 == 1:
        return np.sign(values) * np.abs(values) ** (1 / power)
    return np.maximum(values, 0) ** np.divide(1, power)
