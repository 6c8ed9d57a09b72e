"""What the objectives that Newton's rule descends have in common."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slopes.compute.arrays import EPSILON, Floats
from slopes.descent.hessian import Hessian
from slopes.descent.penalised import minimise_quadratic
from slopes.descent.point import Point
from slopes.descent.quadratic import QuadraticForm
from slopes.hessians.data import Data
from slopes.losses.penalty import Penalty
from slopes.objectives.exact import WithLevel
from slopes.rows.line import Line

_STEP_ERROR = 1e-3
"""Newton's step is itself a guess, so it is found only to this share."""
_LASSO_STEPS = 20
"""With few rows that curve, the quadratic may have no minimum, so a rough step has to do."""


@dataclass(slots=True)
class CurvedPoint(Point):
    curvature: Data
    """The rows, each weighted by its curvature. Their moments are the Hessian."""
    cost_rounding: float


@dataclass(frozen=True)
class LineObjective:
    """Σ weight loss + penalty, as a function of w = (level, slopes, any parameter of the loss).

    The gradient is that of the smooth part: all but a lasso penalty.
    """

    data: Data
    penalty: Penalty
    anchor: Floats
    metric: WithLevel
    """That of squared loss, in which optimality is measured."""
    resolution: float
    """The rounding error of a residual at the start."""
    sizes: Floats
    """How large each input typically is."""

    @property
    def weight(self) -> float:
        return self.data.moments.weight

    @property
    def intercept(self) -> bool:
        return self.metric.inverse_weight > 0

    @property
    def slopes(self) -> slice:
        """Where they stand in w."""
        return slice(1, 1 + len(self.anchor))

    def at(self, w: Floats, damping: float) -> CurvedPoint:
        raise NotImplementedError

    def after(self, point: CurvedPoint, step: Floats, damping: float) -> CurvedPoint:
        return self.at(point.w + step, damping)

    def line(self, w: Floats) -> Line:
        return Line(self.anchor, float(w[0]), w[self.slopes])

    def rounding_at(self, line: Line) -> float:
        """The rounding error of a residual from this line."""
        return max(self.resolution, EPSILON * np.abs(line.slopes).dot(self.sizes))

    def whitened_pull(self, line: Line, gradient: Floats) -> float:
        """The whitened length of the line's shortest subgradient, for each unit of weight."""
        shortest = gradient[: self.slopes.stop].copy()
        if not self.penalty.smooth:
            shortest[self.slopes] = self.penalty.subgradient(line.slopes, shortest[self.slopes])
        return float(self.metric.norm(shortest) / np.sqrt(self.weight))

    def improves(self, point: CurvedPoint, trial: CurvedPoint, step: Floats) -> bool:
        """Whether the cost fell. Where rounding hides the change, the gradients tell."""
        if not abs(trial.cost - point.cost) <= point.cost_rounding:
            return bool(trial.cost < point.cost)
        return bool(
            (trial.gradient + point.gradient) @ step / 2 + self.lasso_rise(point, trial) < 0
        )

    def lasso_rise(self, point: Point, trial: Point) -> float:
        return float(
            self.penalty.l1 @ (np.abs(trial.w[self.slopes]) - np.abs(point.w[self.slopes]))
        )


@dataclass(frozen=True)
class NewtonSystem:
    """Newton's equations at a point. The level is unpenalised, so it is eliminated."""

    objective: LineObjective
    point: CurvedPoint
    softness: float
    """The Hessian is the moments of the point's curvature over this."""
    centre: Floats
    level_gradient: float
    gradient: Floats
    """The loss's, times the softness, for the parameters after the level."""

    @classmethod
    def at(cls, objective: LineObjective, point: CurvedPoint, softness: float = 1) -> NewtonSystem:
        gradient = point.gradient * softness
        gradient[objective.slopes] -= softness * objective.penalty.l2 * point.w[objective.slopes]
        centre = np.zeros(len(gradient) - 1)
        if objective.intercept:
            centre = (point.curvature.moments.mean - np.append(objective.anchor, 0))[: len(centre)]
        rest = gradient[1:] - centre * gradient[0]
        return cls(objective, point, softness, centre, gradient[0], rest)

    def slopes_step(self, hessian: Hessian, gradient: Floats) -> Floats:
        """To the minimum of the penalty plus the quadratic with these derivatives."""
        objective, start = self.objective, self.point.w[self.objective.slopes]
        penalty, metric, steps = objective.penalty * self.softness, None, _LASSO_STEPS
        form = QuadraticForm(hessian, gradient, self.softness * abs(self.point.cost), start)
        if penalty.smooth:
            metric = hessian.preconditioner(penalty.l2, earlier=objective.metric.slopes)
            steps = hessian.smooth_steps
        run = minimise_quadratic(form, penalty, start, 0, _STEP_ERROR, metric, steps)
        return run.point.w - start

    def with_level(self, step: Floats) -> Floats:
        """The whole step, from that of the parameters after the level."""
        level = 0.0
        if self.objective.intercept:
            weight = self.point.curvature.moments.weight
            level = -self.level_gradient / weight - float(self.centre @ step)
        return np.append(level, step)
