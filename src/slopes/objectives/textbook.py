"""The cost that the classroom descends: a mean loss, from moments or rows, and a penalty."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import nan

import numpy as np

from slopes.compute.arrays import Floats, Indices
from slopes.descent.point import Point
from slopes.losses.custom import DifferentiableLoss
from slopes.losses.penalty import Penalty


@dataclass(frozen=True)
class MomentLoss:
    """Squared loss, height + slope · w + ½ wᵀ hessian w, which needs no rows."""

    hessian: Floats
    slope: Floats
    height: float
    best: Floats
    least: float
    """The loss at `best`. Near there it is measured from there, so that no digits cancel."""

    def gradient(self, w: Floats) -> Floats:
        return self.hessian.dot(w) + self.slope

    def values(self, w: Floats) -> Floats:
        """One for each row of `w`."""
        sizes, away = self.hessian.diagonal(), w - self.best
        from_zero = self.height + w @ self.slope + np.vecdot(w @ self.hessian, w) / 2
        from_best = self.least + away @ self.gradient(self.best)
        from_best += np.vecdot(away @ self.hessian, away) / 2
        return np.maximum(np.where(away**2 @ sizes < w**2 @ sizes, from_best, from_zero), 0)


@dataclass(frozen=True)
class RowLoss:
    """The weighted mean of any loss. Where there is a bias, X starts with a column of ones."""

    X: Floats
    y: Floats
    weights: Floats
    loss: DifferentiableLoss
    offset: Floats | None = None

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Indices | slice) -> RowLoss:
        offset = None if self.offset is None else self.offset[rows]
        return RowLoss(self.X[rows], self.y[rows], self.weights[rows], self.loss, offset)

    def predict(self, w: Floats) -> Floats:
        return self.X @ w if self.offset is None else self.X @ w + self.offset

    def gradient(self, w: Floats) -> Floats:
        return (self.weights * self.loss.gradient(self.y, self.predict(w))) @ self.X / len(self.y)

    def values(self, w: Floats) -> Floats:
        """One for each row of `w`."""
        totals = [self.weights @ self.loss.value(self.y, self.predict(each)) for each in w]
        return np.array(totals) / len(self.y)

    def curvature(self, w: Floats, width: float) -> Floats:
        """Each row's, averaged over ± `width` so that a corner has one too."""
        prediction = self.predict(w)
        high, low = (self.loss.gradient(self.y, prediction + h) for h in (width, -width))
        return np.maximum(high - low, 0) / (2 * width)

    def hessian(self, curvature: Floats | float) -> Floats:
        return (self.X.T * (self.weights * curvature)) @ self.X / len(self.y)


@dataclass(frozen=True)
class TextbookCost:
    loss: MomentLoss | RowLoss
    penalty: Penalty
    """On each parameter. That on the bias is zero."""

    @cached_property
    def gradient(self) -> Callable[[Floats], Floats]:
        """A function of w. At a lasso's corner it gives the shortest subgradient."""
        return self.loss.gradient if self.penalty.absent else self._penalised_gradient

    def _penalised_gradient(self, w: Floats) -> Floats:
        gradient = self.loss.gradient(w) + self.penalty.l2 * w
        return gradient if self.penalty.smooth else self.penalty.subgradient(w, gradient)

    def at(self, w: Floats) -> Point:
        """Only the gradient. The cost is left to `values`, which finds many at once."""
        return Point(w, nan, self.gradient(w), nan)

    def values(self, w: Floats) -> Floats:
        """The cost of each row of `w`."""
        if self.penalty.absent:
            return self.loss.values(w)
        return self.loss.values(w) + np.abs(w) @ self.penalty.l1 + w**2 @ self.penalty.l2 / 2


@dataclass
class StoppingAtZero:
    """A cost with a lasso, for one run. A weight that a step would take across zero stops there.

    It leaves zero only downhill. Without that, a fixed rate would jump about the corner for ever.
    """

    cost: TextbookCost
    last: Point
    by_batch: bool = False
    """Whether a step goes down a batch's own gradient, and so leaves zero only downhill anyway."""

    def at(self, w: Floats) -> Point:
        downhill = w if self.by_batch else -self.last.gradient
        side = np.sign(np.where(self.last.w == 0, downhill, self.last.w))
        crosses = (self.cost.penalty.l1 > 0) & (w * side <= 0)
        self.last = self.cost.at(np.where(crosses, 0, w))
        return self.last


def shuffled(count: int, size: int, seed: int) -> Iterator[Indices]:
    """Shuffle the rows and cut them into mini-batches, epoch after epoch."""
    random = np.random.default_rng(seed)
    while True:
        order = random.permutation(count)
        for first in range(0, count, size):
            yield order[first : first + size]


def batches(
    cost: TextbookCost, rows: RowLoss, size: int, seed: int
) -> Iterator[Callable[[Point], Floats]]:
    """The gradient of the cost on each mini-batch of all the rows."""

    def gradient(batch: Indices, point: Point) -> Floats:
        return replace(cost, loss=rows[batch]).gradient(point.w)

    return (partial(gradient, batch) for batch in shuffled(len(rows), size, seed))


def sampled_batches(sample: RowLoss, size: int, seed: int) -> Iterator[Callable[[Point], Floats]]:
    """The same for squared loss, where only a sample of the rows is at hand.

    A batch's gradient is the whole gradient plus the batch's departure from the sample.
    """
    hessian, slope = sample.hessian(1), sample.gradient(np.zeros(sample.X.shape[1]))

    def gradient(batch: Indices, point: Point) -> Floats:
        return point.gradient + sample[batch].gradient(point.w) - (hessian @ point.w + slope)

    return (partial(gradient, batch) for batch in shuffled(len(sample), size, seed))
