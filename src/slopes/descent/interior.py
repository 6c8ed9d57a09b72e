"""The step rule that ends a robust fit on its exact optimum."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from slopes.compute.arrays import Floats
from slopes.descent.linear_program import Iterate, LinearProgram
from slopes.descent.point import Point
from slopes.moments.whiten import factor, invert_lower

_FLAT = 1e4
"""From this variance inflation up, a step needs more digits than moments have."""
_BOLD_STEPS = 30
"""With a ridge, the predictor and corrector may go round in a cycle. Later steps are cautious."""


@dataclass(frozen=True)
class InteriorPoint:
    """Mehrotra's predictor and corrector.

    At the optimum each part of a residual, times its slack, is zero. A step aims all those products
    at one small value. It is a whitened step, weighted towards the rows that the line will touch.
    """

    enough: float
    """From this optimality down, a step that does not help shows that only rounding is left."""

    def steps(self, program: LinearProgram, point: Point) -> Iterator[Point]:
        for count in itertools.count():
            w: Iterate = point.w
            if not np.vdot(w.parts, w.slack) > 1e-20 * program.size:
                return
            ratio = w.parts / w.slack
            system = _System.of(program, 1 / (ratio[0] + ratio[1] + program.corner))

            if count < _BOLD_STEPS:
                step, primal, dual = _corrected(program, point, system)
            else:
                products = w.parts * w.slack
                step, primal, dual = _towards(
                    program, point, system, products.mean() / 3 - products
                )
                primal, dual = 0.9 * primal, 0.9 * dual
            if program.ridge.any() or np.any(program.corner):  # These tie the line to the scores.
                primal = dual = min(primal, dual)
            line, parts = w.line + primal * step.line, w.parts + primal * step.parts
            trial = program.at(Iterate(line, parts, w.slack + dual * step.slack))
            if point.optimality <= self.enough and not trial.optimality < point.optimality:
                return
            yield (point := trial)


@dataclass(frozen=True)
class _System:
    """The weighted rows and the ridge, as Q R. `root` is R⁻¹."""

    closeness: Floats
    root: Floats
    Q: Floats | None
    """Its part for the rows. It is formed only where the rows leave some direction flat, as they
    do when the optimum is not one point: their moments would lose the balance of the scores."""

    @classmethod
    def of(cls, program: LinearProgram, closeness: Floats) -> _System:
        rows = program.X * np.sqrt(closeness)[:, None]
        whitening = factor(rows.T @ rows + program.ridge.T @ program.ridge)
        if whitening.inflation.max(initial=0) < _FLAT:
            return cls(closeness, whitening.root, None)
        Q, R = np.linalg.qr(np.vstack([rows, program.ridge]))
        return cls(closeness, invert_lower(R.T).T, Q[: len(rows)])

    def solve(self, X: Floats, gradient: Floats, push: Floats) -> tuple[Floats, Floats]:
        """The change to the line, and the fall in each row's score, that balance the scores."""
        if self.Q is None:
            line = -self.root @ ((gradient + (self.closeness * push) @ X) @ self.root)
            return line, self.closeness * (X @ line + push)
        weight = np.sqrt(self.closeness)
        whitened = -(gradient @ self.root + (weight * push) @ self.Q)
        return self.root @ whitened, weight * (self.Q @ whitened + weight * push)


def _corrected(
    program: LinearProgram, point: Point, system: _System
) -> tuple[Iterate, float, float]:
    """See how far a step that aims at zero would get, and aim by that."""
    w: Iterate = point.w
    products = w.parts * w.slack
    bold, primal, dual = _towards(program, point, system, -products)
    gap = products.sum()
    hoped = np.vdot(w.parts + primal * bold.parts, w.slack + dual * bold.slack)
    aim = (hoped / gap) ** 3 * gap / products.size - products - bold.parts * bold.slack
    return _towards(program, point, system, aim)


def _towards(
    program: LinearProgram, point: Point, system: _System, aim: Floats
) -> tuple[Iterate, float, float]:
    """The step that changes the products by `aim`, and how much of it keeps everything positive."""
    w: Iterate = point.w
    wanted = aim / w.slack
    line, fall = system.solve(program.X, point.gradient, wanted[0] - wanted[1])
    slack = np.array([fall, -fall])
    parts = wanted - w.parts / w.slack * slack
    return Iterate(line, parts, slack), _room(w.parts, parts), _room(w.slack, slack)


def _room(values: Floats, step: Floats) -> float:
    return 0.9995 / max(-float((step / values).min()), 0.9995)
