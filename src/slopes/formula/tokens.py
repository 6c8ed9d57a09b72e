"""Cutting a formula or a filter into tokens."""

from __future__ import annotations

import re
from dataclasses import dataclass

from slopes.errors import InputError, quoted

MAX_LENGTH = 200_000
MAX_NESTING = 50

_TOKEN = re.compile(
    r"""
      (?P<keyword> (?<=,) \s* \w+ \s* =(?!=) )
    | (?P<space> \s+ )
    | (?P<prefix> (?:np|numpy|math|as)\.(?!startswith|endswith|contains)(?=\w+\s*\() )
    | (?P<quoted> `(?:[^`]|``)*` )
    | (?P<text> '(?:[^'\\\n]|\\.)*' | "(?:[^"\\\n]|\\.)*" )
    | (?P<number> (?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.]) )
    | (?P<method> (?<=[\w`])\.\w+(?=\s*\() )
    | (?P<name> \w+(?:\.\w+\b(?!\s*\())* )
    | (?P<symbol> \*\*|[=!<>]=|[-+*/^:~.,()\[\]<>|] )
    """,
    re.VERBOSE,
)
_HINTS = {
    "=": "A formula joins its sides with ~, a condition compares with ==, and a baseline is chosen "
    "as in C(g, ref='a').",
    "&": "Join conditions with and.",
    "|": "Join conditions with or. Fixed effects end a formula, outside brackets: y ~ x | g.",
    "%": "For R's %in%, write x in [1, 2]. A name that holds a % goes in backticks.",
    "`": "A backtick is not closed.",
    "'": "A quote is not closed.",
    '"': "A quote is not closed.",
}


@dataclass(frozen=True)
class Token:
    kind: str
    text: str

    @property
    def name(self) -> str:
        """The column that a name, in backticks or not, stands for."""
        return self.text[1:-1].replace("``", "`") if self.kind == "quoted" else self.text


_TILDE = Token("symbol", "~")


def backticked(name: str) -> str:
    """A column's name as it is written in a formula."""
    plain = name.isidentifier() and name.isascii() and name not in WORDS
    return name if plain else "`" + name.replace("`", "``") + "`"


WORDS = frozenset(["and", "or", "not", "in", "True", "False", "true", "false"])


def tokenize(text: str) -> list[Token]:
    if not isinstance(text, str):
        raise InputError(f"A formula or filter is text, not {type(text).__name__}.")
    if len(text) > MAX_LENGTH:
        raise InputError(f"A formula or filter may be at most {MAX_LENGTH:,} characters long.")
    tokens, position, depth = [], 0, 0
    while position < len(text):
        match = _TOKEN.match(text, position)
        if match is None or (match.group() == "|" and (depth or _TILDE not in tokens)):
            hint = _HINTS.get(
                text[position], "A name that holds it goes in backticks: `like this`."
            )
            raise InputError(f"Unexpected {quoted(text[position])} in {quoted(text)}. {hint}")
        position = match.end()
        depth += (match.group() in "([") - (match.group() in ")]")
        if depth > MAX_NESTING:
            raise InputError(f"Brackets may be nested at most {MAX_NESTING} deep.")
        if match.lastgroup == "keyword":
            tokens.append(Token("keyword", "".join(match.group().split())))
        elif match.lastgroup not in ("space", "prefix"):  # The np. of np.log(x) adds nothing.
            tokens.append(Token(str(match.lastgroup), match.group()))
    if depth:
        raise InputError(f"The brackets in {quoted(text)} do not match.")
    return tokens
