"""How a prediction follows from the fitted value. It is all that effects know of the target."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from slopes.compute.arrays import Floats
from slopes.formula.arithmetic import evaluate, own_quantity, undo
from slopes.formula.design import Design
from slopes.formula.expression import Node, tree, walk
from slopes.questions.derivatives import derivative
from slopes.results.predictor import own_units


@dataclass(frozen=True)
class InverseLink:
    """The prediction as a function g of the fitted value, as from log(price) to price."""

    design: Design
    smear: float

    def __call__(self, fitted: Floats) -> Floats:
        return own_units(self.design, fitted, self.smear)

    def slope(self, fitted: Floats) -> Floats:
        """g′"""
        return self._smeared(fitted, order=1)

    def bend(self, fitted: Floats) -> Floats:
        """g″"""
        return self._smeared(fitted, order=2)

    @cached_property
    def straight(self) -> float | None:
        """g′, if it is the same everywhere."""
        first = self._derivatives[0]
        return None if self._own in walk(first) else 1 / float(evaluate(first, {}))

    @cached_property
    def growth(self) -> float | None:
        """The b for which g is an exponential, a + c exp(b fitted), if it is one."""
        fitted = np.linspace(*self.design.ranges[self.design.formula.target], 5)
        with np.errstate(all="ignore"):
            rates = self.bend(fitted) / self.slope(fitted)
            steady = np.ptp(fitted) > 0 and np.ptp(rates) < 1e-12 * abs(rates[0])
        return float(rates[0]) if steady else None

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
