"""The step rule that ends a robust fit on its exact optimum."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from slopes.compute.arrays import Floats
from slopes.descent.linear_program import Iterate, LinearProgram
from slopes.descent.point import Point
from slopes.moments.whiten import invert_lower

_FLAT = 1e4
"""From this variance inflation up, a step needs more digits than moments have."""
_TOO_FLAT = 1e7
"""From this inflation up, whitened columns have too much rounding to serve the later steps."""
_BOLD_STEPS = 30
"""With a ridge, the predictor and corrector may go round in a cycle. Later steps are cautious."""
_SIDES = np.array([[1.0], [-1.0]])
"""As a score falls, its slack to the upper limit grows, and that to the lower one shrinks."""


@dataclass(frozen=True)
class InteriorPoint:
    """Mehrotra's predictor and corrector.

    At the optimum each part of a residual, times its slack, is zero. A step aims all those products
    at one small value. It is a whitened step, weighted towards the rows that the line will touch.
    """

    enough: float
    """From this optimality down, a step that does not help shows that only rounding is left."""

    def steps(self, program: LinearProgram, point: Point) -> Iterator[Point]:
        columns = given = _Columns.of(program, np.eye(program.X.shape[1]))
        ties_line_to_scores = program.ridge.any() or np.any(program.corner)
        for count in itertools.count():
            w: Iterate = point.w
            products = w.parts * w.slack
            gap = float(products.sum())
            if not gap > 1e-20 * program.size:
                return
            system = _System(columns, point, program.corner)
            if columns is given and _FLAT <= system.inflation < _TOO_FLAT:
                # The longest rows soon lose their weight, and the basis that suited them is poor.
                columns = _Columns.of(program, system.root)

            if count < _BOLD_STEPS:
                step = _corrected(system, products, gap)
                primal, dual = step.primal, step.dual
            else:
                step = system.towards(products.mean() / 3 / products - 1)
                primal, dual = 0.9 * step.primal, 0.9 * step.dual
            if ties_line_to_scores:
                primal = dual = min(primal, dual)
            line = w.line + primal * system.columns.basis.dot(step.line)
            parts, slack = w.parts * (1 + primal * step.parts), w.slack * (1 + dual * step.slack)
            trial = program.at(Iterate(line, parts, slack))
            if point.optimality <= self.enough and not trial.optimality < point.optimality:
                return
            yield (point := trial)


@dataclass(frozen=True)
class _Columns:
    """The columns of a program in the basis that steps are worked out in."""

    basis: Floats
    X: Floats
    ridge: Floats
    ridge_moments: Floats

    @classmethod
    def of(cls, program: LinearProgram, basis: Floats) -> _Columns:
        ridge = program.ridge @ basis
        # Rows are weighted far quicker where each column is contiguous.
        return cls(basis, (basis.T @ program.X.T).T, ridge, ridge.T @ ridge)


class _Step(NamedTuple):
    """Changes to an iterate. Those to its parts and its slack are shares of their values."""

    line: Floats
    parts: Floats
    slack: Floats
    primal: float
    """How much of the change to the line and the parts keeps them positive."""
    dual: float
    """The same for the slack."""


class _System:
    """Newton's equations at a point. The weighted rows and the ridge are Q R, and `root` is R⁻¹."""

    def __init__(self, columns: _Columns, point: Point, corner: Floats | float) -> None:
        w: Iterate = point.w
        self.columns, self._gradient = columns, point.gradient.dot(columns.basis)
        self._parts, self._signed_slack = w.parts, w.slack * _SIDES
        ratio = w.parts / w.slack
        self._closeness = 1 / (ratio[0] + ratio[1] + corner)
        self._weight = np.sqrt(self._closeness)

        rows = columns.X * self._weight[:, None]
        self.root, self.inflation = _root_of(rows.T.dot(rows) + columns.ridge_moments)
        self._Q: Floats | None = None
        """Its part for the rows. It is formed only where they leave some direction flat, as when
        the optimum is not one point: their moments would lose the balance of the scores."""
        if not self.inflation < _FLAT:
            Q, R = np.linalg.qr(np.vstack([rows, columns.ridge]))
            self.root, self._Q = invert_lower(R.T).T, Q[: len(rows)]

    def towards(self, aim: Floats | float) -> _Step:
        """The step that changes each product of a part and its slack by the share `aim`."""
        wanted = aim * self._parts
        line, fall = self._balance(wanted[0] - wanted[1])
        slack = fall / self._signed_slack
        parts = aim - slack
        return _Step(line, parts, slack, _room(parts), _room(slack))

    def _balance(self, push: Floats) -> tuple[Floats, Floats]:
        """The change to the line, and the fall in each row's score, that balance the scores."""
        X, root, weight = self.columns.X, self.root, self._weight
        if self._Q is None:
            line = -root.dot((self._gradient + (self._closeness * push).dot(X)).dot(root))
            return line, self._closeness * (X.dot(line) + push)
        whitened = -(self._gradient @ root + (weight * push) @ self._Q)
        return root @ whitened, weight * (self._Q @ whitened + weight * push)


def _root_of(moments: Floats) -> tuple[Floats, float]:
    """R⁻¹ and the largest variance inflation, which is infinite if there is no Cholesky factor."""
    lengths = np.sqrt(moments.diagonal())[:, None]
    try:
        root = invert_lower(np.linalg.cholesky(moments) / lengths).T
    except np.linalg.LinAlgError:
        return np.zeros_like(moments), np.inf
    return root / lengths, np.vecdot(root, root).max(initial=0)


def _corrected(system: _System, products: Floats, gap: float) -> _Step:
    """See how far a step that aims at zero would get, and aim by that."""
    bold = system.towards(-1.0)
    hoped = np.vdot(products * (1 + bold.primal * bold.parts), 1 + bold.dual * bold.slack)
    target = (hoped / gap) ** 3 * gap / products.size
    return system.towards(target / products - 1 - bold.parts * bold.slack)


def _room(shares: Floats) -> float:
    """How much of a step leaves positive the values that it changes by these shares."""
    return 0.9995 / max(-shares.item(shares.argmin()), 0.9995)
