"""How a prediction follows from the fitted value. It is all that effects know of the target."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from slopes.compute.arrays import Floats
from slopes.formula.arithmetic import evaluate, own_quantity, undo
from slopes.formula.design import Design
from slopes.formula.expression import Node, tree, walk
from slopes.losses.protocol import Family
from slopes.questions.derivatives import derivative
from slopes.results.predictor import Predictor, own_units


class InverseLink(Protocol):
    """The prediction as a function g of the fitted value."""

    def __call__(self, fitted: Floats) -> Floats: ...

    def slope(self, fitted: Floats) -> Floats:
        """g′"""

    def bend(self, fitted: Floats) -> Floats:
        """g″"""

    @property
    def straight(self) -> float | None:
        """g′, if it is the same everywhere."""

    @property
    def growth(self) -> float | None:
        """The b for which g is an exponential, a + c exp(b fitted), if it is one."""


def inverse_link(design: Design, predictor: Predictor) -> InverseLink:
    return _OfFamily(predictor.family) if predictor.family else _Undoing(design, predictor.smear)


def _growth(link: InverseLink, low: float, high: float) -> float | None:
    fitted = np.linspace(low, high, 5)
    with np.errstate(all="ignore"):
        rates = link.bend(fitted) / link.slope(fitted)
        steady = high > low and np.ptp(rates) < 1e-12 * abs(rates[0])
    return float(rates[0]) if steady else None


@dataclass(frozen=True)
class _OfFamily:
    family: Family
    straight: None = None

    def __call__(self, fitted: Floats) -> Floats:
        return self.family.mean(fitted)

    def slope(self, fitted: Floats) -> Floats:
        return self.family.mean_slope(fitted)

    def bend(self, fitted: Floats) -> Floats:
        return self.family.mean_bend(fitted)

    @cached_property
    def growth(self) -> float | None:
        return _growth(self, -1, 1)


@dataclass(frozen=True)
class _Undoing:
    """That of a transformed target, as from log(price) to price."""

    design: Design
    smear: float

    def __call__(self, fitted: Floats) -> Floats:
        return own_units(self.design, fitted, self.smear)

    def slope(self, fitted: Floats) -> Floats:
        return self._smeared(fitted, order=1)

    def bend(self, fitted: Floats) -> Floats:
        return self._smeared(fitted, order=2)

    @cached_property
    def straight(self) -> float | None:
        first = self._derivatives[0]
        return None if self._own in walk(first) else 1 / float(evaluate(first, {}))

    @cached_property
    def growth(self) -> float | None:
        return _growth(self, *self.design.ranges[self.design.formula.target])

    @cached_property
    def _own(self) -> Node:
        return own_quantity(tree(self.design.formula.target))

    @cached_property
    def _derivatives(self) -> tuple[Node, Node]:
        """The first two of the target, by its own quantity."""
        first = derivative(tree(self.design.formula.target), self._own)
        return first, derivative(first, self._own)

    def _smeared(self, fitted: Floats, order: int) -> Floats:
        if not self.smear:
            return self._of_inverse(fitted, order)
        below, above = (self._of_inverse(fitted + d, order) for d in (-self.smear, self.smear))
        return (below + above) / 2

    def _of_inverse(self, fitted: Floats, order: int) -> Floats:
        """The inverse of t has the derivatives 1 / t′ and −t″ / t′³."""
        own = undo(tree(self.design.formula.target), fitted)
        first, second = self._derivatives
        value = 1 / evaluate(first, {}, {self._own: own})
        if order == 2:
            value = -evaluate(second, {}, {self._own: own}) * value * value * value
        # A root or a square that is undone is cut off at zero, and is flat there.
        return np.where(np.isfinite(value), value, 0.0)
