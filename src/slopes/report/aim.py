"""Words for what a fit aims at: the middle of the target, a percentile, or a link of its mean."""

from __future__ import annotations

from math import exp, floor, log10, nan

from slopes.data.matrices import AnyDesign
from slopes.formula.design import Design
from slopes.formula.expression import written
from slopes.options import Options
from slopes.report.text import number
from slopes.results.predictor import predicted_name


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


def predicted(design: AnyDesign, options: Options) -> str:
    """What a prediction is of, in the target's own units."""
    if isinstance(design, Design):
        return predicted_name(design.formula, options.loss)
    return f"y == {written(design.labels[0])}" if design.labels else design.target


def fitted_name(design: AnyDesign, options: Options) -> str:
    """What the line gives, such as "log-odds(sold)"."""
    if family := options.loss.family:
        return family.wording.scale.format(predicted(design, options))
    return aimed_at(options, design.target)


def ratio_of(coefficient: float) -> float:
    """What a coefficient multiplies the odds or the mean by."""
    return exp(coefficient) if abs(coefficient) < 700 else nan


def multiplies(design: AnyDesign, options: Options, coefficient: float) -> str:
    """Such as "multiplies the odds of sold by 1.2"."""
    assert options.loss.family is not None
    what = f"the {options.loss.family.wording.multiplied} of {predicted(design, options)}"
    if not coefficient:
        return f"leaves {what} unchanged"
    return f"multiplies {what} by {ratio_text(coefficient) or f'e^{number(coefficient, 4)}'}"


def ratio_text(coefficient: float) -> str:
    """With the digits that it takes to tell it from 1."""
    leading = -floor(log10(abs(coefficient))) if 0 < abs(coefficient) < 1 else 1
    return number(ratio_of(coefficient), min(max(leading + 2, 4), 12))
