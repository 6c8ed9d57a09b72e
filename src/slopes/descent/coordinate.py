"""The step rule for a quadratic form with a lasso penalty or a sign constraint."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from slopes.compute.arrays import Floats
from slopes.compute.policy import use_kernels
from slopes.descent.hessian import FLAT, sparse_product
from slopes.descent.point import Point
from slopes.descent.quadratic import LassoObjective
from slopes.moments.whiten import factor

_COMPILED_SWEEPS = 40
_COLUMNS_A_PLAIN_SWEEP = 100
"""Uncompiled, a sweep costs as much as the whitened steps, until their factor grows large."""
_GUESSES = 24
_MOSTLY_RIGHT = 0.15
"""A guess with a larger share of wrong signs is taken back, and made with fewer new slopes."""
_MOST_ENTERING = 64
"""With more at once, the slopes in use could soon outnumber the rows."""


@dataclass(frozen=True)
class Coordinate:
    """Minimise over one slope at a time, in sweeps.

    Sweeps soon find which slopes are zero, but crawl where columns are correlated. So a step whose
    sweeps do not settle ends with whitened steps on the slopes that are not zero. Uncompiled
    sweeps are slow, so they are left for where guessing the signs fails, and skip the idle slopes.
    """

    hessian: Floats
    tolerance: float
    compiled: bool

    def steps(self, objective: LassoObjective, point: Point) -> Iterator[Point]:
        if compiled := use_kernels(self.compiled):
            from slopes.descent.sweep_kernel import sweep

            sweeps = _COMPILED_SWEEPS
        else:
            from slopes.descent.sweep import sweep

            sweeps = 1 + len(self.hessian) // _COLUMNS_A_PLAIN_SWEEP
            while (guess := _by_guessing_signs(objective, self.hessian, point)) is not None:
                yield (point := guess)

        hessian, penalty = np.ascontiguousarray(self.hessian), objective.penalty
        settled = (self.tolerance / 30) ** 2 * float(objective.form.height)
        while True:
            w, gradient = point.w.copy(), point.gradient.copy()
            limits = penalty.l1, penalty.l2, penalty.positive
            swept = compiled | (w != 0) | (penalty.pull(gradient) > penalty.l1)
            if not sweep(hessian, w, gradient, *limits, settled, sweeps, np.flatnonzero(swept)):
                w = _along_support(objective, w, gradient)
            if (w == point.w).all():
                return
            settled /= 100
            yield (point := objective.at(w))


def _by_guessing_signs(objective: LassoObjective, hessian: Floats, point: Point) -> Point | None:
    """Guess every sign, go to the minimum under those signs, and guess again from there.

    It needs no loop over the columns. None if the guesses do not settle on a lower point.
    """
    penalty, w, gradient, signs = objective.penalty, point.w, point.gradient, None
    most = _MOST_ENTERING
    for _ in range(_GUESSES):
        # A slope that has crossed zero is left there for a turn.
        kept = np.sign(w) if signs is None else signs * (w * signs > 0)
        need = (penalty.pull(gradient) - penalty.l1) * (w == 0)
        entering = np.flatnonzero(need > 0)
        if signs is not None and not len(entering) and (kept == signs).all():
            trial = objective.at(w)
            return trial if trial.cost < point.cost else None
        if len(entering) > most:
            need = need[entering] / np.sqrt(objective.squares[entering])
            entering = entering[np.argpartition(-need, most)[:most]]
        before, signs = signs, kept
        signs[entering] = -np.sign(gradient[entering])
        support, moved = np.flatnonzero(signs), w * (signs != 0)
        rows, ridge = hessian.take(support, axis=0), penalty.l2[support]
        among = rows.take(support, axis=1)
        among.flat[:: len(support) + 1] += ridge
        pull = (gradient + signs * penalty.l1)[support] + rows @ (moved - w)
        try:
            step = np.linalg.solve(among, pull)
        except np.linalg.LinAlgError:
            return None
        if not step @ pull >= FLAT * (step * among.diagonal()) @ step:  # Rounding steered it.
            return None
        moved[support] -= step
        if np.count_nonzero(moved * signs < 0) > max(len(support) * _MOSTLY_RIGHT, 4):
            if not len(entering):
                return None
            most, signs = len(entering) // 4, np.sign(w) if before is None else before
            continue
        gradient = gradient + sparse_product(hessian, moved - w) + penalty.l2 * (moved - w)
        w = moved
    return None


def _along_support(objective: LassoObjective, w: Floats, gradient: Floats) -> Floats:
    """Go to the minimum that keeps every sign, letting go of each slope that reaches zero."""
    support = np.flatnonzero(w)
    penalty, hessian = objective.penalty[support], objective.form.hessian.block(support)
    # The faint extra ridge keeps the step finite where there are more slopes than rows.
    root = factor(hessian, penalty.l2 + 1e-12 * hessian.diagonal()).root
    slopes, signs = w[support], np.sign(w[support])
    step = -root @ ((gradient[support] + signs * penalty.l1) @ root)
    for _ in support:
        reach = np.divide(-slopes, step, out=np.full(len(step), np.inf), where=step * signs < 0)
        first = reach.argmin()
        slopes = slopes + min(reach[first], 1) * step
        if reach[first] >= 1:
            break
        # Project the rest of the step, and the metric, onto the plane where that slope stays zero.
        normal = root[first] / np.linalg.norm(root[first])
        column = root @ normal
        step = (1 - reach[first]) * (step - column * step[first] / column[first])
        root = root - np.outer(column, normal)
        slopes[first] = step[first] = root[first] = 0
    moved = np.zeros_like(w)
    moved[support] = np.where(slopes * signs > 0, slopes, 0)
    return moved
