"""Arithmetic and conditions as trees. Python's parser reads them; only listed forms get through."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from math import inf, isfinite, pi
from typing import TypeAlias, TypeGuard

from slopes.errors import InputError, quoted
from slopes.formula.date_parts import DATE_PARTS
from slopes.formula.functions import FUNCTIONS, no_such_function
from slopes.formula.tokens import WORDS, Token, backticked, tokenize

METHODS = ("startswith", "endswith", "contains")
PI = ("pi", "np.pi", "numpy.pi", "math.pi")
MAX_DEPTH = 150

_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "^", ast.USub: "negate",
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=",
    ast.And: "and", ast.Or: "or", ast.Not: "not",
}  # fmt: skip
_ARITHMETIC = {"+": 1, "-": 1, "*": 2, "/": 2, "negate": 3, "^": 4}
_COMPARISONS = dict.fromkeys(("==", "!=", "<", "<=", ">", ">=", "in", *METHODS), 0)
_CONDITIONS = {"or": -3, "and": -2, "not": -1, **_COMPARISONS}
_PRECEDENCE = _CONDITIONS | _ARITHMETIC


@dataclass(frozen=True)
class Name:
    column: str


@dataclass(frozen=True)
class Call:
    """An operator, function or method, with its arguments."""

    function: str
    arguments: tuple[Node, ...]


Node: TypeAlias = Name | Call | float | str


@lru_cache(maxsize=4096)
def tree(text: str) -> Node:
    """The tree of an expression."""
    return from_tokens(tokenize(text))


def from_tokens(tokens: Sequence[Token], resolve: Callable[[str], str] = str) -> Node:
    """The tree of an expression, with each name passed through `resolve`."""
    if len(tokens) == 1 and _is_name(tokens[0]):  # Most are, and Python's parser is slow to start.
        return Name(resolve(tokens[0].name))
    names: list[str] = []
    pieces = []
    for token in tokens:
        if token.text in PI and len(tokens) > 1 and not _is_column(token.text, resolve):
            pieces.append(repr(pi))
        # Python sees only placeholders, so a column may be called `class` or `Sepal.Length`.
        elif _is_name(token):
            pieces.append(f"_{len(names)}")
            names.append(token.name)
        elif token.kind == "number":
            pieces.append(repr(float(token.text)) if isfinite(float(token.text)) else "?")
        else:
            pieces.append("**" if token.text == "^" else token.text)
    shown = quoted(" ".join(token.text for token in tokens))
    try:
        with warnings.catch_warnings(action="ignore"):
            syntax = ast.parse(" ".join(pieces), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        hint = "A name with spaces or symbols goes in backticks, and text goes in quotes."
        raise InputError(f"Cannot read {shown}. {hint}") from None
    return _Reader(names, resolve, shown).read(syntax, 0)


def _is_name(token: Token) -> bool:
    return token.kind == "quoted" or (token.kind == "name" and token.text not in WORDS)


def _is_column(name: str, resolve: Callable[[str], str]) -> bool:
    try:
        return resolve(name) == name
    except InputError:
        return False


@dataclass(frozen=True)
class _Reader:
    names: list[str]
    resolve: Callable[[str], str]
    shown: str

    def read(self, syntax: ast.AST, depth: int) -> Node:
        if depth > MAX_DEPTH:
            raise InputError(f"An expression may be at most {MAX_DEPTH} operations deep.")

        def call(function: str, *arguments: ast.AST) -> Call:
            return Call(function, tuple(self.read(argument, depth + 1) for argument in arguments))

        match syntax:
            case ast.Constant(bool(value)) | ast.Name("true" | "false" as value):
                return str(value).lower()
            case ast.Constant(float(value) | str(value)):
                return value
            case ast.Name(placeholder):
                return Name(self.resolve(self.names[int(placeholder[1:])]))
            case ast.UnaryOp(ast.UAdd(), operand):
                return self.read(operand, depth + 1)
            case ast.UnaryOp(ast.USub(), ast.Constant(float(value))):
                return -value
            case ast.UnaryOp(operator, operand) if type(operator) in _OPERATORS:
                return call(_OPERATORS[type(operator)], operand)
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return call(_OPERATORS[type(operator)], left, right)
            case ast.BoolOp(operator, operands):
                return call(_OPERATORS[type(operator)], *operands)
            case ast.Compare(left, [ast.In() | ast.NotIn() as operator], [right]):
                choices = right.elts if isinstance(right, ast.List | ast.Tuple) else [right]
                among = call("in", left, *choices)
                return among if isinstance(operator, ast.In) else Call("not", (among,))
            case ast.Compare(left, operators, rest) if all(
                type(o) in _OPERATORS for o in operators
            ):
                pairs = zip(operators, pairwise([left, *rest]), strict=True)
                tests = tuple(call(_OPERATORS[type(o)], *pair) for o, pair in pairs)
                return Call("and", tests) if len(tests) > 1 else tests[0]
            case ast.Call(ast.Attribute(subject, method), [argument], []) if method in METHODS:
                return call(method, subject, argument)
            case ast.Call(ast.Name(placeholder), arguments, named) if placeholder[0] == "_":
                function = self.names[int(placeholder[1:])]
                if function not in FUNCTIONS:
                    raise no_such_function(function)
                if len(arguments) == 1 and not named:
                    return call(function, *arguments)
        raise InputError(f"{self.shown} is not something that a formula or filter may hold.")


def walk(node: Node) -> Iterator[Node]:
    """The node and everything below it."""
    yield node
    if isinstance(node, Call):
        for argument in node.arguments:
            yield from walk(argument)


def columns_in(node: Node) -> list[str]:
    return list(dict.fromkeys(part.column for part in walk(node) if isinstance(part, Name)))


def is_condition(node: Node) -> TypeGuard[Call]:
    return isinstance(node, Call) and node.function in _CONDITIONS


def is_date_part(node: Node) -> TypeGuard[Call]:
    return isinstance(node, Call) and node.function in DATE_PARTS


def check_arithmetic(node: Node) -> Node:
    """Refuse a tree that holds text or a condition."""
    for part in walk(node):
        if isinstance(part, str):
            raise InputError(
                f"{quoted(part)} is text. To name a column, use backticks: `like this`."
            )
        if is_condition(part):
            raise InputError("A condition cannot be compared. Join conditions with and, or or not.")
    return node


def written(node: Node, quote: Callable[[str], str] = backticked, least: float = -inf) -> str:
    """An expression as text. With the default quoting, `tree` reads it back; `str` is for show.

    It is put in brackets if its last operation has a precedence below `least`.
    """
    if isinstance(node, Name):
        return quote(node.column)
    if node == pi and quote is str:  # To `tree`, which knows of no table, pi is a column.
        return "pi"
    if not isinstance(node, Call):
        text = repr(node).removesuffix(".0")
        return f"({text})" if text[0] == "-" and least > _PRECEDENCE["^"] + 0.5 else text
    if node.function in FUNCTIONS:
        return f"{node.function}({written(node.arguments[0], quote)})"
    text = _operation(node, quote)
    return f"({text})" if _PRECEDENCE[node.function] < least else text


def _operation(node: Call, quote: Callable[[str], str]) -> str:
    function, rank, first = node.function, _PRECEDENCE[node.function], node.arguments[0]
    tighter = [written(argument, quote, rank + 0.5) for argument in node.arguments[1:]]
    if function in ("negate", "not"):
        return ("-" if function == "negate" else "not ") + written(first, quote, rank + 0.5)
    if function == "^":
        return f"{written(first, quote, rank + 1)}^{tighter[0]}"
    if function in METHODS:
        return f"{written(first, quote, inf)}.{function}({tighter[0]})"
    left = written(first, quote, rank if function in _ARITHMETIC else rank + 0.5)
    if function == "in":
        return f"{left} in [{', '.join(tighter)}]"
    return f" {function} ".join([left, *tighter])


def label(source: str) -> str:
    """An expression as it is shown, without backticks."""
    return written(tree(source), str)
