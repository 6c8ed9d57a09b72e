"""Reading a formula into its target and its terms."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from slopes.errors import InputError, quoted
from slopes.formula.date_parts import DATE_PARTS
from slopes.formula.expression import (
    Call,
    Name,
    Node,
    columns_in,
    from_tokens,
    is_date_part,
    label,
    tree,
    written,
)
from slopes.formula.quantities import fields_in
from slopes.formula.schema import Schema, on_one_clock
from slopes.formula.terms import MAX_DEGREE, MAX_SPLINE_COLUMNS, Factor, Formula, Term
from slopes.formula.tokens import WORDS, Token, backticked, tokenize

MAX_TERMS = 50_000
_TOO_MANY = f"The formula expands to more than the limit of {MAX_TERMS:,} terms."
_LONE_OFFSET = (
    "An offset has a coefficient of 1, so it is added by itself: y ~ x + offset(log(years)). "
    "Any arithmetic goes inside it."
)
_BAD_EFFECTS = (
    "Fixed effects follow one bar, as in y ~ x | firm + year, or y ~ 1 | firm. Each is a column, a "
    "part of a date, or a combination such as firm:year. They have no slopes and no instruments."
)
_TRUTHS = ("True", "TRUE", "true", "False", "FALSE", "false")


def parse(text: str, schema: Schema, reserved: Collection[str] = ()) -> Formula:
    """Read a formula against a table. `.` passes over the `reserved` columns."""
    tokens = tokenize(text)
    tildes = [i for i, token in enumerate(tokens) if token.text == "~"]
    if len(tildes) != 1 or tildes[0] in (0, len(tokens) - 1):
        raise InputError(
            f'A formula is a target, "~" and terms, as in "y ~ x". Got {quoted(text)}.'
        )
    _check_spaces(tokens)
    target = from_tokens(tokens[: tildes[0]], schema.resolve)
    fields = list(fields_in(target, schema.field))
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
    right, effects = _without_effects(tokens[tildes[0] + 1 :], schema)
    absorbed = [source for effect in effects for source in effect]
    if written(target) in absorbed:
        raise InputError(f"The target {quoted(written(target, str))} is also a fixed effect.")
    taken |= _in_offsets(tokens, schema) | {c for s in absorbed for c in columns_in(tree(s))}
    others = [name for name in schema.names if name not in taken]
    parser = _Parser(right, schema, others)
    terms = parser.whole()
    if effects:
        terms = _beside_effects(terms, effects, parser.baselines)
    if not terms and not parser.intercept and not effects:
        raise InputError(
            f"{quoted(text)} has no terms and no intercept, so there is nothing to fit."
        )
    if (Factor(written(target)),) in terms:
        raise InputError(
            f"The target {quoted(written(target, str))} is also a term. Remove it there."
        )

    factors = [*(f for term in terms for f in term), *(Factor(s, None) for s in absorbed)]
    for source, power in dict.fromkeys((f.source, f.power) for f in factors):
        if power or is_date_part(tree(source)):
            fields += fields_in(tree(source), schema.field)
    if parser.offset is not None:
        fields += fields_in(parser.offset, schema.field)
    read = dict.fromkeys(on_one_clock(fields).values())
    categories = {factor.source for term in terms for factor in term if not factor.power}
    return Formula(
        text=text,
        target=written(target),
        terms=tuple(terms),
        intercept=parser.intercept and not effects,
        numbers=tuple(field for field in read if field.kind != "text"),
        swept=tuple(source for source in parser.swept if source not in parser.named),
        texts=tuple(field for field in read if field.kind == "text"),
        baselines=tuple(pair for pair in parser.baselines.items() if pair[0] in categories),
        offset=None if parser.offset is None else written(parser.offset),
        effects=effects,
    )


def _without_effects(
    tokens: list[Token], schema: Schema
) -> tuple[list[Token], tuple[tuple[str, ...], ...]]:
    """The tokens before any bar, and the fixed effects after it."""
    bars = [k for k, token in enumerate(tokens) if token.text == "|"]
    if not bars:
        return tokens, ()
    left, right = tokens[: bars[0]], tokens[bars[0] + 1 :]
    if len(bars) > 1 or not left or any(token.text in ("^", ".", "-") for token in right):
        raise InputError(_BAD_EFFECTS)
    parser = _Parser(right, schema, [])
    terms = parser.whole()
    nodes = (tree(factor.source) for term in terms for factor in term)
    plain = all((f.power or 1, f.spline) == (1, 0) for term in terms for f in term)
    if not (terms and plain and all(isinstance(n, Name) or is_date_part(n) for n in nodes)):
        raise InputError(_BAD_EFFECTS)
    if parser.offset is not None:
        raise InputError("An offset goes before the bar: y ~ x + offset(log(years)) | g.")
    effects = (tuple(dict.fromkeys(factor.source for factor in term)) for term in terms)
    return left, tuple({frozenset(effect): effect for effect in effects}.values())


def _beside_effects(
    terms: list[Term], effects: tuple[tuple[str, ...], ...], baselines: Collection[str]
) -> list[Term]:
    """Without a term that is an effect too. With the term that a chosen baseline stands for."""
    rests = [
        tuple(other for other in term if other != factor)
        for term in terms
        for factor in term
        if len(term) > 1 and not factor.power and factor.source in baselines
    ]
    own = {frozenset(Factor(source, None) for source in effect) for effect in effects}
    lacking = [rest for rest in rests if frozenset(rest) not in map(frozenset, terms)]
    return [term for term in _distinct([*lacking, *terms]) if frozenset(term) not in own]


def _in_offsets(tokens: list[Token], schema: Schema) -> set[str]:
    """The columns that an offset uses, which `.` passes over as it does the weights."""
    starts = [k + 1 for k, pair in enumerate(pairwise(tokens)) if _opens_offset(*pair)]
    readers = (_Parser(tokens[start:], schema, []) for start in starts)
    return {name for own in readers for name in columns_in(own.read(own.bracketed()))}


def _opens_offset(first: Token, second: Token) -> bool:
    return (first.text, second.text) == ("offset", "(")


def read_alike(formulas: Sequence[Formula]) -> tuple[Formula, ...]:
    """Formulas that share rows must read each column of dates by the same clock."""
    read = on_one_clock([field for formula in formulas for field in formula.numbers])
    return tuple(replace(f, numbers=tuple(read[field] for field in f.numbers)) for f in formulas)


def _adds_columns(target: Node) -> bool:
    """Whether + joins columns outside any function, as it joins terms right of the ~."""
    if not (isinstance(target, Call) and target.function in ("+", "-")):
        return False
    if target.function == "+" and all(map(columns_in, target.arguments)):
        return True
    return any(map(_adds_columns, target.arguments))


def _check_spaces(tokens: Sequence[Token]) -> None:
    """Two words in a row are most likely one name without its backticks."""
    words: list[str] = []
    for token in [*tokens, Token("end", "")]:
        if token.kind in ("name", "number") and token.text not in WORDS:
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


def _arguments(bracketed: list[Token]) -> list[list[Token]]:
    """What lies between a function's brackets, cut at its own commas."""
    arguments: list[list[Token]] = [[]]
    depth = 0
    for token in bracketed[1:-1]:
        depth += (token.text in ("(", "[")) - (token.text in (")", "]"))
        if token.text == "," and not depth:
            arguments.append([])
        else:
            arguments[-1].append(token)
    return arguments


def _level(token: Token, node: Node) -> str:
    """A level as a table's cells would spell it. A month may be given by its number."""
    level = str(from_tokens([token])) if token.kind == "text" else token.text.removesuffix(".0")
    if is_date_part(node):
        part = DATE_PARTS[node.function]
        by_number = {str(k): name for k, name in enumerate(part.levels, part.first)}
        return by_number.get(level, level) if node.function == "month" else level
    return level.lower() if level in _TRUTHS else level


def _share_a_quantity(one: Term, other: Term) -> bool:
    """Whether they hold different powers of one quantity, or different columns of its spline."""
    return any(a.power and b.power and a.source == b.source and a != b for a in one for b in other)


class _Parser:
    """From the loosest operator to the tightest: + and −, then *, then :, then ^, then one term."""

    def __init__(self, tokens: list[Token], schema: Schema, others: list[str]) -> None:
        self.ahead, self.schema, self.others = tokens[::-1], schema, others
        self.intercept, self.depth = True, 0
        self.swept: list[str] = []
        self.named: set[str] = set()
        self.baselines: dict[str, str] = {}
        self.offset: Node | None = None
        self.budget = 20 * MAX_TERMS

    def take(self, *texts: str) -> str | None:
        return self.ahead.pop().text if self.ahead and self.ahead[-1].text in texts else None

    def unexpected(self) -> InputError:
        if not self.ahead:
            return InputError("The formula ends where a term should follow.")
        return InputError(
            f"Unexpected {quoted(self.ahead[-1].text)} in the formula. Terms are joined by +, : "
            "or *; arithmetic and conditions go inside I(…); an unusual name goes in backticks."
        )

    def spend(self, terms: int) -> None:
        self.budget -= terms
        if self.budget < 0:
            raise InputError(_TOO_MANY)

    def whole(self) -> list[Term]:
        terms = self.sum()
        if self.ahead:
            raise self.unexpected()
        return terms

    def sum(self) -> list[Term]:
        terms: dict[frozenset[Factor], Term] = {}
        sign = self.take("+", "-") or "+"
        while sign:
            if constant := self.take("0", "1"):
                self.intercept = (constant == "1") == (sign == "+")
            elif len(self.ahead) > 1 and _opens_offset(self.ahead[-1], self.ahead[-2]):
                self.add_offset(sign)
            else:
                for term in self.product():
                    if sign == "+":
                        terms.setdefault(frozenset(term), term)
                    else:
                        terms.pop(frozenset(term), None)
            sign = self.take("+", "-") or ""
        return _distinct(terms.values())

    def add_offset(self, sign: str) -> None:
        """Several offsets add up to one."""
        self.ahead.pop()
        node = self.read(self.bracketed())
        if sign == "-" or self.depth or self.take(":", "*", "^", "**"):
            raise InputError(_LONE_OFFSET)
        self.offset = node if self.offset is None else Call("+", (self.offset, node))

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
            return self.up_to_order([(factor,) for factor in factors])
        if self.take("("):
            self.depth += 1
            terms = self.sum()
            self.depth -= 1
            if not self.take(")"):
                raise self.unexpected()
            return self.up_to_order(terms)
        if self.ahead and self.ahead[-1].kind == "text":
            self.read([self.ahead[-1]])
        if not self.ahead or self.ahead[-1].kind not in ("name", "quoted"):
            raise self.unexpected()

        head = self.ahead.pop()
        rest = self.bracketed() if self.ahead and self.ahead[-1].text == "(" else []
        if rest and head.text == "offset":
            raise InputError(_LONE_OFFSET)
        if rest and head.text == "poly":
            source, degree = self.with_count("poly", "degree", _arguments(rest), MAX_DEGREE)
            return [(Factor(source, power),) for power in range(1, degree + 1)]
        if rest and head.text == "spline":
            source, size = self.with_count("spline", "df", _arguments(rest), MAX_SPLINE_COLUMNS)
            return [(Factor(source, 1, size, column),) for column in range(1, size + 1)]
        if rest and head.text in ("C", "factor"):
            factor = self.category(_arguments(rest))
        elif self.take("^", "**"):
            factor = self.power(self.read([head, *rest]))
        else:
            factor = self.alone(self.read([head, *rest]))
        self.named.add(factor.source)
        return [(factor,)]

    def up_to_order(self, terms: list[Term]) -> list[Term]:
        """With ^2 after them, the terms and the interaction of each two; with ^3, of each three."""
        if not self.take("^", "**"):
            return terms
        order = self.ahead.pop().text if self.ahead else ""
        if not (order.isdecimal() and 1 <= float(order) <= MAX_DEGREE) or len(terms) < 2:
            raise InputError(
                "(a + b + c)^2 is two or more terms, with the interaction of each two. "
                "For a power of a number, write I((a + b)^2)."
            )
        found = terms
        for _ in range(min(int(order), len(terms)) - 1):
            self.spend(len(found) * len(terms))
            products = (a + b for a in found for b in terms if not _share_a_quantity(a, b))
            found = _distinct([*found, *products])
        return found

    def alone(self, node: Node) -> Factor:
        """A term that is one expression. Text, and a month or the like, is a category."""
        if isinstance(node, Name):
            return self.plain(node.column)
        has_levels = is_date_part(node) and DATE_PARTS[node.function].levels
        return Factor(written(node), None if has_levels else 1)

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
        node = from_tokens(tokens, self.schema.resolve)
        if not list(fields_in(node, self.schema.field)):
            raise InputError(f"The term {quoted(written(node, str))} names no column.")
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

    def with_count(
        self, function: str, keyword: str, arguments: list[list[Token]], most: int
    ) -> tuple[str, int]:
        """The expression in poly or spline, and the number of columns to make of it."""
        given = [token for token in arguments[-1] if token.text not in (f"{keyword}=", "k=")]
        if len(arguments) != 2 or len(given) != 1 or given[0].kind != "number":
            raw = " Its powers are always raw." if function == "poly" else ""
            raise InputError(
                f"{function} takes a column and a number, as in {function}(x, 3).{raw}"
            )
        count = float(given[0].text)
        if not (1 <= count <= most and count.is_integer()):
            raise InputError(
                f"The number in {function}() is a whole one from 1 to {most}, not {given[0].text}."
            )
        return written(self.read(arguments[0])), int(count)

    def category(self, arguments: list[list[Token]]) -> Factor:
        node = self.read(arguments[0])
        if not (isinstance(node, Name) or is_date_part(node)):
            raise InputError(
                "C(…) takes the name of one column, or a part of a date. "
                "For a condition, write I(x > 12)."
            )
        source = written(node)
        match arguments[1:]:
            case []:
                return Factor(source, None)
            case [[Token(_, "ref="), Token("text" | "number" | "name") as token]]:
                level = _level(token, node)
            case [[Token(_, "ref="), Token(_, "-"), Token("number") as token]]:
                level = f"-{_level(token, node)}"
            case _:
                raise InputError(f"A baseline is chosen as in C({source}, ref='level').")
        if self.baselines.setdefault(source, level) != level:
            raise InputError(
                f"{quoted(label(source))} is given two baselines, "
                f"{quoted(self.baselines[source])} and {quoted(level)}. Choose one."
            )
        return Factor(source, None)
