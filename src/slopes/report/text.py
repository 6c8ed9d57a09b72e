"""Numbers, sentences and screens of plain text."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from math import floor, isfinite, isnan, log10

from slopes.columns import Account
from slopes.errors import counted, printable

WIDTH = 100


def number(value: float | None, digits: int = 5) -> str:
    """About `digits` significant digits, in plain notation unless very large or small."""
    if value is None or isnan(value):
        return ""
    if not isfinite(value) or (value and not 1e-4 <= abs(value) < 1e12):
        return f"{value:.{digits - 1}g}"
    places = max(digits - 1 - floor(log10(abs(value))), 0) if value else 0
    text = f"{value:z{',' if abs(value) >= 1e4 else ''}.{places}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def bounds(lower: float, upper: float, digits: int = 4) -> str:
    """Such as "3 to 4", with as many more digits as it takes to tell the two apart."""
    while digits < 15 and lower != upper and number(lower, digits - 1) == number(upper, digits - 1):
        digits += 1
    return f"{number(lower, digits)} to {number(upper, digits)}"


def probability(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def moves(target: str, amount: float, unit: str = "") -> str:
    """Such as "raises the predicted price by 12%"."""
    if not amount:
        return f"leaves the predicted {target} unchanged"
    verb = "raises" if amount > 0 else "lowers"
    return f"{verb} the predicted {target} by {number(abs(amount), 3 if unit else 4)}{unit}"


def shortened(text: str, limit: int = 40) -> str:
    """A user's text for one cell. The end often tells two long names apart, so the middle goes."""
    text = printable(text)
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[1 - limit // 2 :]}"


def joined(*sentences: str) -> str:
    """One paragraph, of those that are not empty."""
    return " ".join(filter(None, sentences))


def first_of(shown: int, total: int, noun: str) -> str:
    """A sentence to say that a list was cut short, if it was."""
    return f"These are the first {shown:,} of {counted(total, noun)}." if shown < total else ""


def wrapped(*paragraphs: str) -> list[str]:
    """Lines no wider than the screen. Those after a paragraph's first are indented."""
    wrapper = textwrap.TextWrapper(WIDTH, subsequent_indent="  ", break_on_hyphens=False)
    return [line for paragraph in paragraphs for line in wrapper.wrap(printable(paragraph))]


def screen(*blocks: Sequence[str]) -> str:
    """Blocks of lines, with a blank line between each and the next."""
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def equation(target: str, coef: Mapping[str, float], limit: int = 6, digits: int = 5) -> str:
    """The fitted line, such as "price = 1200 + 3.5 × area". A long one loses its zeros."""
    terms = [(name, value) for name, value in coef.items() if value or len(coef) < limit]
    text = ""
    for name, value in terms[:limit]:
        if value < 0:
            text += " - " if text else "-"
        elif text:
            text += " + "
        size = number(abs(value), digits) or "?"
        text += size if name == "Intercept" else f"{size} × {name}"
    if len(terms) > limit:
        text += f" + … ({len(terms) - limit:,} more)"
    return f"{target} = {text or 0}"


def rows_line(used: int, dropped: Mapping[str, int], skipped: Mapping[str, int]) -> str:
    """How many rows were used, and why the others were not."""
    reasons = [f"{count:,} {reason}" for reason, count in dropped.items()]
    if len(reasons) > 4:
        reasons[3:] = [f"{sum(list(dropped.values())[3:]):,} for other reasons"]
    gone = (
        f"{sum(dropped.values()):,} dropped ({'; '.join(reasons)})" if dropped else "none dropped"
    )
    if skipped:
        reasons = [f"{count:,} {reason}" for reason, count in skipped.items()]
        gone += f", {sum(skipped.values()):,} skipped ({'; '.join(reasons)})"
    return f"Rows: {used:,} used, {gone}"


def account_lines(used: int, dropped: Mapping[str, int], account: Account) -> list[str]:
    """What became of a table's rows, and what else reading it came across."""
    warnings = (f"! {warning}" for warning in account.warnings)
    return wrapped(rows_line(used, dropped, account.skipped), *account.notes, *warnings)
