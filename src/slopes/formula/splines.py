"""Natural cubic splines: where the knots go, and the columns. Both are those of R's `ns`."""

from __future__ import annotations

from collections.abc import Sequence
from math import factorial

import numpy as np

from slopes.compute.arrays import Floats
from slopes.errors import InputError, quoted
from slopes.formula.expression import label

_DEGREE = 3


def knots_for(
    source: str, values: Floats, ends: tuple[float, float], columns: int
) -> tuple[float, ...]:
    """The two ends, and between them `columns` − 1 evenly spaced quantiles of the values."""
    ordered, shares = np.sort(values), np.arange(1, columns) / columns
    distinct = np.concatenate([ends[:1], ordered, ends[1:]])
    distinct = distinct[np.append(True, distinct[1:] > distinct[:-1])]
    if len(distinct) <= columns:
        remedy = (
            f"Ask for {len(distinct) - 1}, or fewer." if len(distinct) > 2 else "Use no spline."
        )
        raise InputError(
            f"A spline of {columns} columns needs {columns + 1} different values, and "
            f"{quoted(label(source))} has {len(distinct)}. {remedy}"
        )
    inner = _moved_inside(_quantiles(ordered, shares), *ends)
    knots = np.concatenate([ends[:1], inner, ends[1:]])
    if not are_knots(knots):  # One value fills so many rows that the curve would break there.
        knots[1:-1] = _quantiles(distinct, shares)
    return tuple(knots.tolist())


def are_knots(knots: Sequence[float] | Floats) -> bool:
    """Whether they rise, with neither end repeated and no other so often that the curve jumps."""
    repeats = np.unique(knots, return_counts=True)[1]
    rising = (np.diff(knots) >= 0).all() and 0 < knots[-1] - knots[0] < np.inf
    return bool(rising and repeats[0] == repeats[-1] == 1 and repeats.max() <= _DEGREE)


def _quantiles(ordered: Floats, shares: Floats) -> Floats:
    places = shares * (len(ordered) - 1)
    below = places.astype(np.intp)
    return ordered[below] + (places - below) * (ordered[below + 1] - ordered[below])


def _moved_inside(knots: Floats, low: float, high: float) -> Floats:
    """A knot that falls on an end goes an eighth of the way to the nearest that does not."""
    for end in low, high:
        if len(others := knots[knots != end]):
            nearest = others[np.abs(others - end).argmin()]
            knots = np.where(knots == end, end + (nearest - end) / 8, knots)
    return knots


class Spline:
    """Cubic between the knots and straight beyond the outer ones. Each column is 0 at the first."""

    def __init__(self, knots: tuple[float, ...]) -> None:
        from numpy.polynomial.polynomial import polyder
        from scipy.interpolate import BSpline

        # On a range of 0 to 1, second derivatives neither overflow nor vanish.
        self._low, self._width = knots[0], knots[-1] - knots[0]
        padded = np.pad((np.array(knots) - self._low) / self._width, _DEGREE, mode="edge")
        # The first B-spline is left to the intercept.
        b_splines = np.eye(len(padded) - _DEGREE - 1)[:, 1:]
        bends = BSpline(padded, b_splines, _DEGREE)([0, 1], nu=2)
        natural = np.linalg.qr(bends.T, mode="complete").Q[:, 2:]  # Mixes with no bend at the ends.
        curves = BSpline(padded, b_splines @ natural, _DEGREE)

        # A column is quicker to compute as a polynomial in the distance from the last knot passed.
        self._breaks = np.unique(padded)
        self._starts = np.append(0, self._breaks)  # The first piece is the one below the data.
        taylor = np.array([curves(self._starts, nu=k) / factorial(k) for k in range(_DEGREE + 1)])
        taylor[2:, [0, -1]] = 0  # The outer pieces are straight.
        self._values = np.ascontiguousarray(taylor.transpose(2, 0, 1))
        self._slopes = polyder(self._values, scl=1 / self._width, axis=1)

    def __call__(self, x: Floats) -> list[Floats]:
        """Each column at these values."""
        return self._evaluate(self._values, x)

    def slopes(self, x: Floats) -> list[Floats]:
        """The derivative of each column."""
        return self._evaluate(self._slopes, x)

    def _evaluate(self, polynomials: Floats, x: Floats) -> list[Floats]:
        """By Horner's rule. There is a coefficient for each column, power and piece."""
        scaled, passed = (x - self._low) / self._width, np.zeros(len(x), np.uint8)
        for knot in self._breaks:  # A binary search would be slower, by its wrong guesses.
            passed += (scaled >= knot).view(np.uint8)
        piece = passed.astype(np.intp)
        distance, columns = scaled - self._starts.take(piece), []
        for *lower, highest in polynomials:
            column = highest.take(piece, mode="clip")  # To clip is quicker than to check.
            for coefficients in reversed(lower):
                column *= distance
                column += coefficients.take(piece, mode="clip")
            columns.append(column)
        return columns
