"""Checking a student's gradient against the true one, and naming the slip."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from slopes.compute.arrays import Floats
from slopes.descent.point import vector_of
from slopes.errors import InputError, listed
from slopes.losses.custom import takes
from slopes.results.descent import DescentSetup

_POINTS = 4
_TOLERANCE = 1e-6
"""Loose enough for a gradient by central differences, and tight enough to tell m − 1 from m."""


@dataclass(frozen=True, repr=False, eq=False)
class GradientMismatch:
    """What `check_gradient` gives for a wrong gradient. It is falsy, and prints what differs."""

    message: str
    w: Floats
    """A point at which the two differ."""
    expected: Floats
    got: Floats | None
    """None if it was not a number for each parameter."""

    def __bool__(self) -> Literal[False]:
        return False

    def __repr__(self) -> str:
        return self.message


def check_gradient(
    setup: DescentSetup, gradient: Callable[[Floats], ArrayLike]
) -> Literal[True] | GradientMismatch:
    if not takes(gradient, 1):
        raise InputError(
            "check_gradient needs a function of the parameters alone. If yours takes more, "
            "wrap it: lambda w: gradient(X, y, w)."
        )
    points = _points(setup)
    expected = np.array([setup.cost.gradient(w) for w in points])
    answers = [gradient(w.copy()) for w in points]
    try:
        got = np.array([vector_of(each, points.shape[1], "The gradient") for each in answers])
    except InputError as error:
        return GradientMismatch(str(error), points[0], expected[0], None)
    wrong = ~_agree(got, expected)
    if not wrong.any():
        return True
    slip = next(_slips(setup, points, got, expected))
    k, j = np.argwhere(wrong)[0]
    example = (
        f"At w = {np.array2string(points[k], precision=4, separator=', ', threshold=8)}, the "
        f"derivative by {listed([setup.names[j]])} is {expected[k, j]:.7g}, and yours gives "
        f"{got[k, j]:.7g}."
    )
    return GradientMismatch(f"{slip} {example}", points[k], expected[k], got[k])


def _points(setup: DescentSetup) -> Floats:
    """About the minimum, but clear of it and of zero, where a wrong gradient can look right."""
    book = setup.book
    sizes = book.hessian.diagonal()
    reach = np.sqrt((2 * book.form.height or 1) / np.where(sizes > 0, sizes, 1) / len(sizes))
    return setup.best + reach * np.random.default_rng(0).normal(size=(_POINTS, len(sizes)))


def _agree(got: Floats, expected: Floats) -> NDArray[np.bool_]:
    size = np.maximum(np.abs(expected).max(axis=0), 1e-9 * np.abs(expected).max())
    return np.abs(got - expected) <= _TOLERANCE * size


def _slips(setup: DescentSetup, points: Floats, got: Floats, expected: Floats) -> Iterator[str]:
    """The explanations that fit, the most exact first. There is always one."""
    if not np.isfinite(got).all():
        yield "Your gradient holds NaN or infinity."
    if scaled := _factor(setup, got, expected):
        yield f"Your gradient {scaled}"
    if setup.design.intercept and _agree(np.roll(got, 1, axis=1), expected).all():
        yield "Your derivatives are right, but in another order: the bias comes first."
    bias_last = [np.roll(setup.cost.gradient(np.roll(w, 1)), -1) for w in points]
    if setup.design.intercept and _agree(got, np.array(bias_last)).all():
        yield "Your gradient takes the bias to be the last parameter. Here it comes first."
    wrong = np.flatnonzero(~_agree(got, expected).all(axis=0))
    if not setup.cost.penalty.absent:
        loss = np.array([setup.cost.loss.gradient(w) for w in points])
        if _agree(got, loss).all():
            yield "Your gradient leaves out the penalty."
        if scaled := _factor(setup, got - loss, expected - loss):
            yield f"The penalty's part of your gradient {scaled}"
        if setup.design.intercept and wrong.tolist() == [0]:
            yield "Only the derivative by the bias is wrong. The bias has no penalty."
    if len(wrong) < points.shape[1]:
        names = listed([setup.names[j] for j in wrong])
        scaled = _factor(setup, got[:, wrong], expected[:, wrong])
        yield f"Your gradient is right except for {names}" + (
            f", where it {scaled}" if scaled else "."
        )
    hint = "that w holds the bias first, and " if setup.design.intercept else ""
    yield (
        f"Your gradient is not that of {setup.taught.formula}. Check {hint}that your columns are "
        "scaled as `scaling` says, with a standard deviation that divides by m."
    )


def _factor(setup: DescentSetup, got: Floats, expected: Floats) -> str | None:
    """The end of a sentence, if `got` is one multiple of `expected` throughout."""
    with np.errstate(all="ignore"):
        ratio = float(np.vdot(got, expected) / np.vdot(expected, expected))
    if not (ratio and _agree(got / ratio, expected).all()):
        return None
    m = setup.count
    means = [
        (1.0, ""),
        (m, f"the 1/m is lost, so it is a sum over the {m:,} rows and not their mean"),
        (1 / m, "it is divided by m twice"),
        (m / (m - 1), "it is divided by m − 1 and not by m"),
        ((m - 1) / m, "a standard deviation divides by m − 1, as pandas' does, and not by m"),
    ]
    if setup.weight is not None:
        means.append((setup.weight, "the 1/m is lost, where m is the total of the weights"))
    twos = (1.0, ""), (2.0, "a factor of 2 is too many"), (0.5, "a factor of 2 is missing")
    signs = (1, ""), (-1, "the sign is wrong, since a gradient points uphill")
    readings = [
        [cause for _, cause in slips if cause]
        for slips in product(means, twos, signs)
        if abs(ratio / prod(factor for factor, _ in slips) - 1) <= _TOLERANCE
    ]
    if not readings or [] in readings:
        return f"is {ratio:.7g} times the true one."
    # With very few rows, one slip looks like another.
    likeliest = sorted(readings, key=len)[:2]
    return f"is {ratio:.6g} times the true one: {'; or else '.join(map('; and '.join, likeliest))}."
