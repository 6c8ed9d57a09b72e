"""A family's loss on the rows. A pass gathers the Hessian only where the last will not serve."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import inf, log

import numpy as np

from slopes.compute.arrays import Array, Floats, total_of, widened
from slopes.compute.policy import use_kernels
from slopes.descent.quadratic import QuadraticForm
from slopes.hessians.data import Data
from slopes.losses.penalty import Penalty
from slopes.losses.protocol import Family, RowTerms
from slopes.moments.margins import AnyMoments
from slopes.moments.whiten import Whitening
from slopes.objectives.curved import CurvedPoint
from slopes.objectives.exact import WithLevel
from slopes.objectives.smooth import SmoothObjective
from slopes.rows.block import Block
from slopes.rows.line import Line

_COLUMNS_A_PASS = 20
"""For each so many columns, gathering the Hessian costs as much again as the gradient."""
_WELL_APART = 1e8
"""Under this variance inflation, one whitened step is as good as Newton's."""
_LONGEST_RESIDUAL = 1e12
"""A row that is far on the wrong side has almost no information. It is given enough for this."""
_NEAR = 0.1
"""After a longer step than this, no earlier Hessian is trusted."""


@dataclass(slots=True)
class DeviancePoint(CurvedPoint):
    step: Floats
    """Newton's, from here."""
    staleness: float
    """About how far off its curvature is, as a share. It is 0 if that was gathered here."""
    inverse: WithLevel | None = None


@dataclass(frozen=True)
class DevianceObjective(SmoothObjective):
    """w = (level, slopes).

    Optimality is the root mean square of what Newton's step would add to the linear predictions.
    A link leaves those no units. And where the cost falls for ever, it never gets small.
    """

    loss: Family
    tolerance: float
    """Knowing where descent is to stop, it can tell whether a new Hessian would pay."""

    def at(
        self,
        w: Floats,
        damping: float,
        earlier: DeviancePoint | None = None,
        staleness: float = 0.0,
    ) -> DeviancePoint:
        """With the curvature of an `earlier` point, or else with its own."""
        line, data = self.line(w), self.data
        read = partial(self._read, line, damping, earlier is None)
        cost, gradient, moments = data.slices.reduce(read)
        if earlier is not None:
            return self._point(w, cost, gradient, earlier.curvature, staleness, earlier.inverse)
        assert moments is not None
        curvature = type(data)(data.rows.map(partial(self._curved, line, damping)), moments)
        return self._point(w, cost, gradient, curvature.ready_for_steps(), 0.0)

    def after(self, point: CurvedPoint, step: Floats, damping: float) -> DeviancePoint:
        assert isinstance(point, DeviancePoint)
        staleness = point.staleness + point.optimality
        if self._serves(point, staleness) and step is point.step:
            trial = self.at(point.w + step, damping, point, staleness)
            # The step shows how well that Hessian really did.
            trial.staleness = trial.optimality / point.optimality if point.staleness else staleness
            return trial
        return self.at(point.w + step, damping)

    def _serves(self, point: DeviancePoint, staleness: float) -> bool:
        """Whether the steps left with the kept Hessian would cost less than gathering another."""
        if not 0 < staleness < _NEAR:
            return False
        expected = point.optimality * (point.staleness + point.optimality / 2)
        further_steps = log(self.tolerance / max(expected, 1e-300)) / log(staleness)
        return further_steps < 1 + self.data.hessian_cost / _COLUMNS_A_PASS

    def newton_step(self, point: CurvedPoint, damping: float) -> Floats:
        assert isinstance(point, DeviancePoint)
        return point.step

    def under(
        self, penalty: Penalty, point: DeviancePoint
    ) -> tuple[DevianceObjective, DeviancePoint]:
        """The same objective and point under another penalty. It takes no pass."""
        slopes, gradient = point.w[self.slopes], point.gradient.copy()
        gradient[self.slopes] -= self.penalty.l2 * slopes
        cost, other = point.cost - self.penalty.value(slopes), replace(self, penalty=penalty)
        return other, other._point(point.w, cost, gradient, point.curvature, point.staleness)

    def _point(
        self,
        w: Floats,
        cost: float,
        gradient: Floats,
        curvature: Data,
        staleness: float,
        inverse: WithLevel | None = None,
    ) -> DeviancePoint:
        """From the loss's own cost and gradient."""
        cost += self.penalty.value(w[self.slopes])
        gradient[self.slopes] += self.penalty.l2 * w[self.slopes]
        rounding = 1e-12 * (abs(cost) + curvature.moments.weight * (1 + abs(w[0])))
        point = DeviancePoint(
            w, cost, gradient, inf, curvature, rounding, w * np.nan, staleness, inverse
        )
        if np.isfinite(cost + curvature.moments.squares[:-1].sum() + gradient.sum()):
            point.step = self._step(point)
            point.optimality = self._reach(point.step) / self.loss.unit(w[0])
        else:
            point.cost = inf
        return point

    def _step(self, point: DeviancePoint) -> Floats:
        """A smooth penalty's is one solve, if the Hessian is written out and well conditioned."""
        if point.inverse is None and self.penalty.smooth:
            hessian = point.curvature.quadratic_form(self.intercept).hessian
            metric = hessian.preconditioner(self.penalty.l2)
            if isinstance(metric, Whitening) and metric.is_within(_WELL_APART):
                moments = point.curvature.moments
                point.inverse = WithLevel.of(metric, moments, self.anchor, self.intercept)
        if point.inverse is None:
            return super().newton_step(point, 0.0)
        return -point.inverse.solve(point.gradient)

    @cached_property
    def _squares(self) -> QuadraticForm:
        return self.data.quadratic_form(self.intercept)

    def _reach(self, step: Floats) -> float:
        slopes = step[self.slopes]
        at_mean = step[0] + self.metric.away @ slopes
        variance = slopes @ self._squares.hessian.dot(slopes) / self.weight
        return float(np.sqrt(at_mean**2 + abs(variance)))

    def _read(
        self, line: Line, damping: float, curves: bool, block: Block
    ) -> tuple[float, Floats, AnyMoments | None]:
        terms = terms_of(self.loss, block, line.predict(block.X))
        pull = block.weighted(terms.gradient)
        of_level, of_slopes = total_of(pull), block.X.transposed_times(pull, line.anchor)
        moments = self.data.moments_of(damped(block, terms, damping)) if curves else None
        return block.total(terms.cost), np.concatenate([[of_level], of_slopes]), moments

    def _curved(self, line: Line, damping: float, block: Block) -> Block:
        return damped(block, terms_of(self.loss, block, line.predict(block.X)), damping)


def terms_of(family: Family, block: Block, prediction: Array) -> RowTerms:
    if isinstance(prediction, np.ndarray) and use_kernels(block.compiled):
        from slopes.losses.kernels.terms import compiled_terms

        return compiled_terms(family, block.y, prediction)
    return family.terms(widened(block.y), prediction)


def damped(block: Block, terms: RowTerms, damping: float) -> Block:
    """The block weighted by its curvature. No row can ask for a step of more than 1 / `damping`."""
    weights: Array = abs(terms.gradient)
    weights *= damping
    weights += terms.curvature
    weights += 1e-200
    return replace(block, X=block.X.with_offset(None), weights=block.weighted(weights))


def working_block(family: Family, prediction: Array, block: Block) -> Block:
    """The block weighted by its expected information, with its gradient over that as a residual."""
    gradient = terms_of(family, block, prediction).gradient
    information = family.information(prediction) + (abs(gradient) / _LONGEST_RESIDUAL + 1e-200)
    return replace(
        block, y=prediction - gradient / information, weights=block.weighted(information)
    )
