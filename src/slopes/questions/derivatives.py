"""The derivative of an expression, as another expression."""

from __future__ import annotations

from math import log

from slopes.formula.expression import Call, Name, Node, tree
from slopes.formula.quantities import jumps

DERIVATIVES = {
    "log": "1 / u",
    "log10": f"{1 / log(10)} / u",
    "log2": f"{1 / log(2)} / u",
    "log1p": "1 / (1 + u)",
    "sqrt": "0.5 / sqrt(u)",
    "exp": "exp(u)",
    "abs": "u / (abs(u) + 1e-300)",  # The sign, which is 0 at the corner.
    "sin": "cos(u)",
    "cos": "-sin(u)",
    "I": "1",
    "negate": "-1",
}
"""Of each function of u."""


def derivative(node: Node, variable: Node) -> Node:
    """By a column, or any other part of the expression. What moves only in jumps is held still."""
    if node == variable:
        return 1.0
    if not isinstance(node, Call) or jumps(node):
        return 0.0
    total: Node = 0.0
    for argument, partial in zip(node.arguments, _partials(node), strict=True):
        total = _plus(total, _times(partial, derivative(argument, variable)))
    return total


def substituted(node: Node, variable: Node, value: Node) -> Node:
    """The expression with a value in place of a variable, but not within what jumps."""
    if node == variable:
        return value
    if not isinstance(node, Call) or jumps(node):
        return node
    return Call(node.function, tuple(substituted(part, variable, value) for part in node.arguments))


def _partials(call: Call) -> tuple[Node, ...]:
    """The derivatives of the last operation, by each of its arguments."""
    u, v = call.arguments[0], call.arguments[-1]
    match call.function:
        case "+":
            return 1.0, 1.0
        case "-":
            return 1.0, -1.0
        case "*":
            return v, u
        case "/":
            return Call("/", (1.0, v)), Call("negate", (Call("/", (call, v)),))
        case "^":
            return _times(v, Call("^", (u, _plus(v, -1.0)))), _times(call, Call("log", (u,)))
    return (substituted(tree(DERIVATIVES[call.function]), Name("u"), u),)


def _plus(a: Node, b: Node) -> Node:
    if a == 0 or b == 0:
        return b if a == 0 else a
    return Call("+", (a, b))


def _times(a: Node, b: Node) -> Node:
    """Zero times anything is zero, even where that is undefined."""
    if a == 0 or b == 0:
        return 0.0
    if a == 1 or b == 1:
        return b if a == 1 else a
    return Call("*", (a, b))
