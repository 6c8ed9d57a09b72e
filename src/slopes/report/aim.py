"""Words for what a fit aims at: the middle of the target, or one of its percentiles."""

from __future__ import annotations

from slopes.options import Options


def percentile(options: Options) -> str:
    """Such as "90th percentile" or "median". It is empty for a fit that aims at no quantile."""
    share = options.loss.share_below
    if share is None or share == 0.5:
        return "" if share is None else "median"
    digits = f"{100 * share:.10g}"
    is_teen = digits[-2:-1] == "1"
    ending = "th" if is_teen else {"1": "st", "2": "nd", "3": "rd"}.get(digits[-1], "th")
    return f"{digits}{ending} percentile"


def aimed_at(options: Options, target: str) -> str:
    """The target, or "90th percentile of" it."""
    return f"{words} of {target}" if (words := percentile(options)) else target


def share_words(share: float) -> str:
    return f"{100 * share:.10g}%"
