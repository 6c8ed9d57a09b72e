"""A lasso or sign-constrained fit in square-root form, which loses half the digits moments do."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slopes.compute.arrays import EPSILON, Floats, Indices
from slopes.descent.point import Point
from slopes.losses.penalty import Penalty
from slopes.moments.whiten import REDUNDANT

_LEVEL = REDUNDANT / 10
"""A mix of the columns that is no longer than this is taken to change nothing."""


@dataclass(slots=True)
class SupportPoint(Point):
    support: Indices
    """The slopes that may move: those that are not zero and, at most, one that should not be."""
    signs: Floats
    step: Floats
    """To the minimum over the support, if none of its slopes were to change sign."""


@dataclass(frozen=True)
class Factored:
    """½ ‖b − A w‖² + penalty, where each column of A is of length 1 or less.

    Optimality is how far the fitted values would move, beyond rounding, over the residual's length:
    on the support, or else by freeing a slope that is pulled away from zero.
    """

    A: Floats
    b: Floats
    penalty: Penalty
    rounding: float
    """That of the target, before it was centred."""

    def at(self, w: Floats) -> SupportPoint:
        penalty, residual = self.penalty, self.b - self.A @ w
        cost = float(residual @ residual) / 2 + penalty.value(w)
        length = np.sqrt(2 * cost) or 1.0
        rounding = self.rounding + 2 * EPSILON * float(np.linalg.norm(w))
        support, signs = np.flatnonzero(w), np.sign(w[w != 0])
        Q, R, move = self._towards_minimum(w, residual, support, signs)
        distance = float(np.linalg.norm(move)) - rounding

        if distance <= 1e-10 * length:
            entering, sign, reach = self._most_pulled(w, residual, Q, R, move, rounding)
            if reach > 0:
                support, signs = np.append(support, entering), np.append(signs, sign)
                Q, R, move = self._towards_minimum(w, residual, support, signs)
                distance = max(reach, 1e-9 * length)  # A small gain may open the way to others.
        gradient = penalty.l2 * w - residual @ self.A
        step = np.asarray(np.linalg.solve(R, move), dtype=np.float64)
        return SupportPoint(w, cost, gradient, max(distance, 0) / length, support, signs, step)

    def _towards_minimum(
        self, w: Floats, residual: Floats, support: Indices, signs: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Factors Q R of the support's columns, and the step to its minimum, times R.

        A direction that changes no fitted value is followed only for the sake of the penalty.
        """
        penalty = self.penalty[support]
        Q, R = np.linalg.qr(np.vstack([self.A[:, support], np.diag(np.sqrt(penalty.l2))]))
        if np.abs(R.diagonal()).min(initial=1) < 1e-8:
            turn, lengths, directions = np.linalg.svd(R)
            Q = Q @ turn * (lengths > _LEVEL)
            R = np.maximum(lengths, _LEVEL)[:, None] * directions
        shrink = penalty.l2 * w[support] + penalty.l1 * signs
        return Q, R, residual @ Q[: len(residual)] - np.linalg.solve(R.T, shrink)

    def _most_pulled(
        self, w: Floats, residual: Floats, Q: Floats, R: Floats, move: Floats, rounding: float
    ) -> tuple[int, float, float]:
        """The zero slope whose release would move the fit most: its column, sign, and that move."""
        on_rows = Q[: len(residual)]
        shared = on_rows.T @ self.A
        apart = np.sqrt(((self.A - on_rows @ shared) ** 2).sum(axis=0) + self.penalty.l2)
        apart = np.hypot(apart, np.linalg.norm(Q[len(residual) :] @ shared, axis=0))
        # Taken at the support's very minimum, the pull is free of the rounding in the slopes.
        left = residual - on_rows @ move
        pull = left @ self.A
        mix = 1 + np.linalg.norm(np.linalg.solve(R, shared), axis=0)
        noise = 8 * EPSILON * mix * (np.linalg.norm(residual) + self.penalty.l1) + rounding * apart
        beyond = self.penalty.pull(-pull) - self.penalty.l1 - noise
        reach = np.where(w == 0, beyond / np.maximum(apart, REDUNDANT), 0)
        best = int(reach.argmax())
        return best, float(np.sign(pull[best])), float(reach[best])
