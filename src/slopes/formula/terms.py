"""Reading a formula into its target and its terms."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Protocol, TypeAlias

from slopes.columns import Field
from slopes.errors import InputError, quoted
from slopes.formula.expression import (
    Call,
    Name,
    Node,
    check_arithmetic,
    columns_in,
    from_tokens,
    label,
    tree,
    written,
)
from slopes.formula.tokens import Token, backticked, tokenize

MAX_DEGREE = 30
MAX_TERMS = 50_000
_TOO_MANY = f"The formula expands to more than the limit of {MAX_TERMS:,} terms."


class Schema(Protocol):
    """What a formula needs to know about a table."""

    @property
    def names(self) -> tuple[str, ...]: ...
    @property
    def unnamed(self) -> frozenset[str]: ...
    def resolve(self, name: str) -> str: ...
    def field(self, name: str) -> Field: ...


@dataclass(frozen=True)
class Factor:
    """An expression to a whole power or, with no power, the category that a column holds."""

    source: str
    power: int | None = 1

    @property
    def name(self) -> str:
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

    @property
    def quantities(self) -> list[str]:
        """The numeric expressions in the terms."""
        return list(dict.fromkeys(f.source for term in self.terms for f in term if f.power))

    @property
    def categories(self) -> list[str]:
        """The columns used as categories, as they are written in a formula."""
        return list(dict.fromkeys(f.source for term in self.terms for f in term if not f.power))


def mentioned(text: str) -> list[str]:
    """The names in a formula or filter that look like columns, before any table is open."""
    tokens = [*tokenize(text), Token("end", "")]
    names = [token for token, after in pairwise(tokens) if after.text != "("]
    return [token.name for token in names if token.kind in ("name", "quoted")]


def parse(text: str, schema: Schema, reserved: Collection[str] = ()) -> Formula:
    """Read a formula against a table. `.` passes over the `reserved` columns."""
    tokens = tokenize(text)
    tildes = [i for i, token in enumerate(tokens) if token.text == "~"]
    if len(tildes) != 1 or tildes[0] in (0, len(tokens) - 1):
        raise InputError(
            f'A formula is a target, "~" and terms, as in "y ~ x". Got {quoted(text)}.'
        )
    _check_spaces(tokens)
    target = check_arithmetic(from_tokens(tokens[: tildes[0]], schema.resolve))
    if not columns_in(target):
        raise InputError(
            "The target, left of the ~, must name a column. A numeric name needs backticks."
        )
    if _adds_columns(target):
        raise InputError(
            f"The target {quoted(written(target, str))} may mean several targets, and a formula "
            f"has one. Fit each on its own or, for their sum, write I({written(target)})."
        )

    taken = {*reserved, *schema.unnamed, *columns_in(target)}
    others = [name for name in schema.names if name not in taken]
    parser = _Parser(tokens[tildes[0] + 1 :], schema, others)
    terms = parser.sum()
    if parser.ahead:
        raise parser.unexpected()
    if not terms and not parser.intercept:
        raise InputError(
            f"{quoted(text)} has no terms and no intercept, so there is nothing to fit."
        )
    if (Factor(written(target)),) in terms:
        raise InputError(
            f"The target {quoted(written(target, str))} is also a term. Remove it there."
        )

    used = [target, *(tree(f.source) for term in terms for f in term if f.power)]
    names = dict.fromkeys(name for node in used for name in columns_in(node))
    numbers = tuple(numeric_field(schema, name) for name in names)
    swept = tuple(source for source in parser.swept if source not in parser.named)
    return Formula(text, written(target), tuple(terms), parser.intercept, numbers, swept)


def _adds_columns(target: Node) -> bool:
    """Whether + joins columns outside any function, as it joins terms right of the ~."""
    if not (isinstance(target, Call) and target.function in ("+", "-")):
        return False
    if target.function == "+" and all(map(columns_in, target.arguments)):
        return True
    return any(map(_adds_columns, target.arguments))


def numeric_field(schema: Schema, name: str) -> Field:
    """A column read as a number. If it holds text, reading it says which cells are at fault."""
    field = schema.field(name)
    return Field(field.name, "number") if field.kind == "text" else field


def _check_spaces(tokens: Sequence[Token]) -> None:
    """Two words in a row are most likely one name without its backticks."""
    words: list[str] = []
    for token in [*tokens, Token("end", "")]:
        if token.kind in ("name", "number"):
            words.append(token.text)
        elif len(words) > 1:
            raise InputError(
                f"{quoted(' '.join(words))} needs backticks if it is one name, or + between its "
                "parts. In a shell, put the formula in single quotes."
            )
        else:
            words = []


def _distinct(terms: Iterable[Term]) -> list[Term]:
    """Without repeats. The order of a term's factors does not matter."""
    seen: dict[frozenset[Factor], Term] = {}
    for term in terms:
        seen.setdefault(frozenset(term), tuple(dict.fromkeys(term)))
        if len(seen) > MAX_TERMS:
            raise InputError(_TOO_MANY)
    return list(seen.values())


class _Parser:
    """From the loosest operator to the tightest: + and −, then *, then :, then a single term."""

    def __init__(self, tokens: list[Token], schema: Schema, others: list[str]) -> None:
        self.ahead, self.schema, self.others = tokens[::-1], schema, others
        self.intercept = True
        self.swept: list[str] = []
        self.named: set[str] = set()
        self.budget = 20 * MAX_TERMS

    def take(self, *texts: str) -> str | None:
        return self.ahead.pop().text if self.ahead and self.ahead[-1].text in texts else None

    def unexpected(self) -> InputError:
        if not self.ahead:
            return InputError("The formula ends where a term should follow.")
        return InputError(
            f"Unexpected {quoted(self.ahead[-1].text)} in the formula. Terms are joined by +, : "
            "or *; arithmetic goes inside I(…); an unusual name goes in backticks."
        )

    def spend(self, terms: int) -> None:
        self.budget -= terms
        if self.budget < 0:
            raise InputError(_TOO_MANY)

    def sum(self) -> list[Term]:
        terms: dict[frozenset[Factor], Term] = {}
        sign = self.take("+", "-") or "+"
        while sign:
            if constant := self.take("0", "1"):
                self.intercept = (constant == "1") == (sign == "+")
            else:
                for term in self.product():
                    if sign == "+":
                        terms.setdefault(frozenset(term), term)
                    else:
                        terms.pop(frozenset(term), None)
            sign = self.take("+", "-") or ""
        return _distinct(terms.values())

    def product(self) -> list[Term]:
        terms = self.interaction()
        while self.take("*"):
            more = self.interaction()
            terms = _distinct([*terms, *more, *self.crossed(terms, more)])
        return terms

    def interaction(self) -> list[Term]:
        terms = self.atom()
        while self.take(":"):
            terms = self.crossed(terms, self.atom())
        return terms

    def crossed(self, left: list[Term], right: list[Term]) -> list[Term]:
        if left == right and len(left) == 1:
            raise InputError("A term cannot be crossed with itself. For its square, write x^2.")
        self.spend(len(right) * sum(map(len, left)) + len(left) * sum(map(len, right)))
        return _distinct(a + b for a in left for b in right)

    def atom(self) -> list[Term]:
        if self.take("."):
            self.spend(len(self.others))
            factors = [self.plain(name) for name in self.others]
            self.swept += [factor.source for factor in factors if not factor.power]
            return [(factor,) for factor in factors]
        if self.take("("):
            terms = self.sum()
            if not self.take(")"):
                raise self.unexpected()
            if self.take("^", "**"):
                raise InputError("For a power of a sum write I((a + b)^2); for interactions, a*b.")
            return terms
        if self.ahead and self.ahead[-1].kind == "text":
            self.read([self.ahead[-1]])
        if not self.ahead or self.ahead[-1].kind not in ("name", "quoted"):
            raise self.unexpected()

        head = self.ahead.pop()
        rest = self.bracketed() if self.ahead and self.ahead[-1].text == "(" else []
        if rest and head.text == "poly":
            return self.polynomial(rest[1:-1])
        if rest and head.text == "C":
            node = self.read(rest[1:-1])
            if not isinstance(node, Name):
                raise InputError("C(…) takes the name of one column.")
            factor = Factor(written(node), None)
        elif self.take("^", "**"):
            factor = self.power(self.read([head, *rest]))
        else:
            node = self.read([head, *rest])
            factor = self.plain(node.column) if isinstance(node, Name) else Factor(written(node))
        self.named.add(factor.source)
        return [(factor,)]

    def plain(self, name: str) -> Factor:
        field = self.schema.field(name)
        return Factor(backticked(field.name), None if field.kind == "text" else 1)

    def bracketed(self) -> list[Token]:
        """The tokens from an opening bracket to its closing one."""
        tokens, depth = [self.ahead.pop()], 1
        while depth and self.ahead:
            tokens.append(self.ahead.pop())
            depth += (tokens[-1].text == "(") - (tokens[-1].text == ")")
        return tokens

    def read(self, tokens: Sequence[Token]) -> Node:
        node = check_arithmetic(from_tokens(tokens, self.schema.resolve))
        if not columns_in(node):
            raise InputError(f"The term {quoted(written(node))} names no column.")
        return node

    def power(self, base: Node) -> Factor:
        sign = -1 if self.take("-") else 1
        if not self.ahead or self.ahead[-1].kind != "number":
            raise InputError("A power is a number, as in x^2.")
        power = sign * float(self.ahead.pop().text)
        if not abs(power) <= MAX_DEGREE:
            raise InputError(f"A power may be at most {MAX_DEGREE}.")
        if power >= 1 and power.is_integer():
            return Factor(written(base), int(power))
        return Factor(written(Call("^", (base, power))))

    def polynomial(self, inside: list[Token]) -> list[Term]:
        if len(inside) < 3 or inside[-2].text != "," or inside[-1].kind != "number":
            raise InputError("poly takes a column and a degree, as in poly(x, 3).")
        degree = float(inside[-1].text)
        if not (1 <= degree <= MAX_DEGREE and degree.is_integer()):
            raise InputError(f"The degree of poly is a whole number from 1 to {MAX_DEGREE}.")
        source = written(self.read(inside[:-2]))
        return [(Factor(source, power),) for power in range(1, int(degree) + 1)]
