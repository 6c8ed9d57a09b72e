"""The step rule for robust losses: precondition by the curvature of the rows near the line."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from slopes.compute.arrays import Floats
from slopes.descent.penalised import minimise_quadratic
from slopes.descent.quadratic import QuadraticForm
from slopes.moments.implicit import RowProducts
from slopes.moments.whiten import Deflated, Scaling
from slopes.objectives.robust import CurvedPoint, Robust


@dataclass(frozen=True)
class Newton:
    """Step to the bottom of the bowl that matches the loss here, and back up if it was too far."""

    damping: float

    def steps(self, objective: Robust, point: CurvedPoint) -> Iterator[CurvedPoint]:
        damping = self.damping
        while True:
            step = _step(objective, point, damping, fit_scale=objective.loss.scale_cost > 0)
            scale = point.w[-1]
            if step[-1] < -0.9 * scale:
                # As σ nears 0 the loss grows a corner on which a poor line would be caught.
                # Near rounding, only a line at its minimum bounds the excess cost by σ.
                near_rounding = scale < 1e9 * point.rounding
                if point.line_optimality > (1e-9 if near_rounding else 1e-3):
                    step = _step(objective, point, damping, fit_scale=False)
                else:
                    step *= -0.9 * scale / step[-1]
            if not np.isfinite(step).all():
                return
            damping = max(damping / 30, 1e-10)
            for _ in range(40):
                trial = objective.at(point.w + step, damping)
                if _improves(objective, point, trial, step):
                    break
                step, damping = step / 3, min(damping * 30, 1.0)
            else:
                return
            yield (point := trial)


def _improves(objective: Robust, point: CurvedPoint, trial: CurvedPoint, step: Floats) -> bool:
    """Whether the cost fell. Where rounding hides the change, the gradients tell."""
    rounding = 1e-13 * abs(point.cost) + 4 * point.rounding * objective.weight
    if abs(trial.cost - point.cost) > rounding:
        return bool(trial.cost < point.cost)
    kink = objective.penalty.l1 @ (np.abs(trial.w[1:-1]) - np.abs(point.w[1:-1]))
    return bool((trial.gradient + point.gradient) @ step / 2 + kink < 0)


def _step(objective: Robust, point: CurvedPoint, damping: float, fit_scale: bool) -> Floats:
    """The level and σ are unpenalised, so they are solved for and only the slopes are descended."""
    moments, penalty, slopes = point.curvature, objective.penalty, point.w[1:-1]
    intercept = objective.metric.inverse_weight > 0
    softness = point.w[-1] / (2 * objective.loss.gain)  # The Hessian is the moments over this.
    gradient = point.gradient * softness
    gradient[1:-1] -= softness * penalty.l2 * slopes

    centre = (moments.mean - np.append(objective.anchor, 0)) * intercept
    gradient[1:] -= centre * gradient[0]
    xx, xu, uu = moments.normal_equations(intercept)
    uu += damping * objective.weight / 10
    slope = gradient[1:-1]
    if fit_scale:
        shared = xu / np.sqrt(uu)
        xx = xx.less(shared) if isinstance(xx, RowProducts) else xx - np.outer(shared, shared)
        slope = slope - xu * gradient[-1] / uu

    form = QuadraticForm(xx, slope, softness * abs(point.cost), slopes)
    step = np.zeros_like(point.w)
    metric = None
    if isinstance(objective.metric.slopes, Deflated):
        scaling = Scaling.of(xx.diagonal() + softness * penalty.l2)
        metric = replace(objective.metric.slopes, scaling=scaling)
    # With few rows in the corner the bowl may have no bottom, so a rough step has to do.
    steps = None if penalty.smooth else 20
    run = minimise_quadratic(form, penalty * softness, slopes, 0, 1e-3, metric, steps)
    step[1:-1] = run.point.w - slopes
    step[-1] = fit_scale and -(gradient[-1] + xu @ step[1:-1]) / uu
    step[0] = intercept and -gradient[0] / moments.weight - centre @ step[1:]
    return step
