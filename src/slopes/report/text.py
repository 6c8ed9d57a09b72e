"""Numbers and tables as plain text."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from math import floor, isfinite, log10

from slopes.columns import Account
from slopes.errors import printable

WIDTH = 100


def number(value: float | None, digits: int = 5) -> str:
    """About `digits` significant digits, in plain notation unless very large or small."""
    if value is None or value != value:
        return ""
    if not isfinite(value) or (value and not 1e-4 <= abs(value) < 1e12):
        return f"{value:.{digits - 1}g}"
    places = max(digits - 1 - floor(log10(abs(value))), 0) if value else 0
    text = f"{value:{',' if abs(value) >= 1e4 else ''}.{places}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def probability(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def shortened(text: str, limit: int = 40) -> str:
    """A user's text for one cell. The end often tells two long names apart, so the middle goes."""
    text = printable(text)
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[1 - limit // 2 :]}"


def table(rows: Sequence[Sequence[str]], left: Sequence[int] = (0,)) -> list[str]:
    """Aligned lines. The columns in `left` are text; the rest are numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if k in left else cell.rjust(width)
            for k, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def wrapped(text: str, indent: str = "  ") -> list[str]:
    return textwrap.wrap(printable(text), WIDTH, subsequent_indent=indent, break_on_hyphens=False)


def equation(target: str, coef: Mapping[str, float], limit: int = 6, digits: int = 5) -> str:
    """The fitted line, such as "price = 1200 + 3.5 × area"."""
    text, shown = "", [(name, value) for name, value in coef.items() if value or len(coef) < limit]
    for name, value in shown[:limit]:
        sign = (" - " if value < 0 else " + ") if text else "-" * (value < 0)
        text += (
            sign
            + (number(abs(value), digits) or "?")
            + ("" if name == "Intercept" else f" × {name}")
        )
    return f"{target} = {text or 0}" + (
        f" + … ({len(shown) - limit:,} more)" if len(shown) > limit else ""
    )


def rows_line(used: int, dropped: Mapping[str, int], skipped: Mapping[str, int]) -> str:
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
    texts = rows_line(used, dropped, account.skipped), *account.notes, *warnings
    return [line for text in texts for line in wrapped(text)]
