"""The step rule that ends a hard lasso or sign-constrained fit on its exact optimum."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from slopes.objectives.factored import Factored, SupportPoint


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
