"""The step rule that ends a hard lasso or sign-constrained fit on its exact optimum."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from slopes.compute.arrays import Floats
from slopes.descent.factored import Factored, SupportPoint


@dataclass(frozen=True)
class ActiveSet:
    """Go towards the minimum over the slopes that are free, and stop where one reaches zero."""

    def steps(self, objective: Factored, point: SupportPoint) -> Iterator[SupportPoint]:
        while True:
            w, slopes, step = point.w.copy(), point.w[point.support], point.step
            shrinking = step * point.signs < 0
            reach = np.divide(-slopes, step, out=np.full(len(step), np.inf), where=shrinking)
            share = reach.min(initial=1)
            w[point.support] = np.where(reach <= share, 0, slopes + share * step)
            if (w == point.w).all():
                return
            yield (point := objective.at(w))


def dual_start(objective: Factored) -> Floats:
    """Slopes near the minimum, where every column has a ridge and there are few rows.

    Thousands of slopes may be in use, too many to free one by one. But each is a function of the
    residual, so Newton's steps are taken on that.
    """
    from scipy.optimize import brentq

    A, penalty = objective.A, objective.penalty
    ridge = np.where(penalty.l2 > 0, penalty.l2, np.inf)  # Only a column of zeros has none.

    def slopes_at(residual: Floats) -> Floats:
        return -penalty.subgradient(np.zeros(A.shape[1]), -residual @ A) / ridge

    def mismatch(residual: Floats) -> Floats:
        return residual + A @ slopes_at(residual) - objective.b

    def rise(share: float, residual: Floats, step: Floats) -> float:
        return float(mismatch(residual + share * step) @ step)

    residual = np.zeros(len(A))
    for _ in range(100):
        used = slopes_at(residual) != 0
        root = np.hstack([A[:, used] / np.sqrt(ridge[used]), np.eye(len(A))])
        turn, lengths, _ = np.linalg.svd(root, full_matrices=False)
        step = -turn @ (mismatch(residual) @ turn / np.maximum(lengths, 1) ** 2)
        if not rise(0, residual, step) < 0:
            break
        share = 1.0
        if rise(1, residual, step) > 0:
            share = brentq(rise, 0, 1, (residual, step), xtol=1e-300, disp=False)
        residual = residual + share * step
        if ((slopes_at(residual) != 0) == used).all():
            break
    return slopes_at(residual)
