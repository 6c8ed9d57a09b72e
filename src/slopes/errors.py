"""The errors and warnings that slopes raises, and the wording they share."""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Sequence
from types import ModuleType


class InputError(ValueError):
    """The data, formula, option or file cannot be used. The message says what to change."""


class MissingExtraError(InputError, ImportError):
    """What was asked for needs a package that comes with one of our extras."""


class SlopesWarning(UserWarning):
    """Something to know about a result that was still returned."""


def printable(text: str) -> str:
    """Spell out control characters, so that a user's text cannot steer a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def quoted(text: object, limit: int = 60) -> str:
    """A user's text as it appears in a message: printable, shortened and in quotes."""
    shown = str(text)
    return f'"{printable(shown if len(shown) <= limit else shown[: limit - 1] + "…")}"'


def listed(names: Sequence[object], limit: int = 5) -> str:
    """The first few names, quoted, and how many more there are."""
    shown = ", ".join(quoted(name) for name in names[:limit])
    return shown if len(names) <= limit else f"{shown} and {len(names) - limit:,} more"


def counted(count: int, noun: str) -> str:
    """A count with its noun: "1 row", "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def near_match(word: str, choices: Iterable[str]) -> str:
    """A sentence that suggests the nearest choice, with a space before it; or nothing."""
    import difflib

    by_case = {choice.casefold(): choice for choice in choices}
    folded = word.casefold()
    close = difflib.get_close_matches(folded, by_case, n=1)
    close = close or [choice for choice in by_case if folded and folded in choice]
    return f" Did you mean {quoted(by_case[close[0]])}?" if close else ""


def misspelling(word: str, choices: Iterable[str]) -> str:
    """As `near_match`, but only for a slip of the keys: "hac" is near "hc1", and is not it."""
    import difflib

    digits = [c for c in word if c.isdigit()]
    alike = [choice for choice in choices if [c for c in choice if c.isdigit()] == digits]
    close = difflib.get_close_matches(word.casefold(), alike, n=1, cutoff=0.8)
    return f" Did you mean {quoted(close[0])}?" if close else ""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that comes with one of our extras, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs {module}, which comes with slopes[{extra}]. "
            f'In a clone of slopes, run: pip install ".[{extra}]"'
        ) from error
