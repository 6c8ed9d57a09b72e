"""A loss with a rounded corner on the rows, as a function of the line and the corner's width σ."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from slopes.compute.arrays import Array, Floats, namespace
from slopes.descent.quadratic import QuadraticForm
from slopes.losses.corners import RoundedCorner
from slopes.moments.margins import AnyMoments
from slopes.objectives.curved import CurvedPoint, LineObjective, NewtonSystem
from slopes.rows.block import Block
from slopes.rows.line import Line

_MOST_SHRINKING = 0.9
"""One step takes no more than this share off σ."""


@dataclass(slots=True)
class RobustPoint(CurvedPoint):
    """The target of its curvature is r/σ, so those moments hold σ's part of the Hessian too."""

    line_optimality: float
    """The optimality of the line alone, at this σ."""
    rounding: float
    """The error of a residual here. The optimalities leave out what it does to the gradient."""

    @property
    def scale(self) -> float:
        return float(self.w[-1])


@dataclass(frozen=True)
class RobustObjective(LineObjective):
    """w = (level, slopes, σ). σ is fitted if the loss charges for it, and otherwise stays.

    Optimality is the whitened length of the shortest subgradient, for each unit of weight.
    """

    loss: RoundedCorner

    def at(self, w: Floats, damping: float) -> RobustPoint:
        """At a damping of 1 the quadratic lies above the loss everywhere, so no step can fail."""
        line, scale, rows = self.line(w), float(w[-1]), self.data.rows
        here = self.loss, line, scale, damping
        read = partial(_read, *here, self.data.moments_of)
        cost, gradient, moments = self.data.slices.reduce(read)
        curvature = type(self.data)(rows.map(lambda block: _curved(*here, block)[0]), moments)

        charge = self.loss.scale_cost * self.weight
        cost += charge * scale + self.penalty.value(line.slopes)
        gradient[self.slopes] += self.penalty.l2 * line.slopes
        gradient[-1] = gradient[-1] + charge if charge else 0.0

        # Once σ is down to rounding, the line passes through most rows and is as good as can be.
        rounding, of_line = self.rounding_at(line), self.whitened_pull(line, gradient)
        unresolved = 8 * rounding / scale if scale > 200 * rounding else np.inf
        optimality = max(max(of_line, abs(gradient[-1]) / self.weight) - unresolved, 0)
        cost_rounding = 1e-13 * abs(cost) + 4 * rounding * self.weight
        return RobustPoint(
            w, cost, gradient, optimality, curvature, cost_rounding, of_line - unresolved, rounding
        )

    def newton_step(self, point: RobustPoint, damping: float) -> Floats:
        system = NewtonSystem.at(self, point, softness=point.scale / (2 * self.loss.gain))
        form = point.curvature.quadratic_form(self.intercept)
        if self.loss.scale_cost:
            step = self._with_scale(system, form, damping)
            shrinking = -step[-1] / point.scale
            if not shrinking > _MOST_SHRINKING:
                return step
            # As σ nears 0 the loss grows a corner on which a poor line would be caught.
            # Near rounding, only a line at its minimum bounds the excess cost by σ.
            near_rounding = point.scale < 1e9 * point.rounding
            if point.line_optimality <= (1e-9 if near_rounding else 1e-3):
                return step * (_MOST_SHRINKING / shrinking)
        slopes_step = system.slopes_step(form.hessian, system.gradient[:-1])
        return system.with_level(np.append(slopes_step, 0))

    def _with_scale(self, system: NewtonSystem, form: QuadraticForm, damping: float) -> Floats:
        """σ is unpenalised, so it is eliminated as the level is."""
        shared, own = -form.slope, 2 * form.height + damping * self.weight / 10
        of_slopes, of_scale = system.gradient[:-1], system.gradient[-1]
        hessian = form.hessian.less(shared / np.sqrt(own))
        step = system.slopes_step(hessian, of_slopes - shared * of_scale / own)
        return system.with_level(np.append(step, -(of_scale + shared @ step) / own))


def _read(
    loss: RoundedCorner,
    line: Line,
    scale: float,
    damping: float,
    moments_of: Callable[[Block], AnyMoments],
    block: Block,
) -> tuple[float, Floats, AnyMoments]:
    """The loss without its charge for σ, its gradient and its curvature, from one read."""
    curved, u, clipped = _curved(loss, line, scale, damping, block)
    pull, score = block.weighted(clipped), block.weighted(loss.score(clipped))
    squares = loss.gain * float(pull @ clipped)
    of_level = float(namespace(u).sum(score))
    of_slopes = block.X.transposed_times(score, line.anchor)
    gradient = -np.concatenate([[of_level], of_slopes, [squares]])
    return scale * (float(score @ u) - squares), gradient, moments_of(curved)


def _curved(
    loss: RoundedCorner, line: Line, scale: float, damping: float, block: Block
) -> tuple[Block, Array, Array]:
    """The block weighted by each row's curvature; the residuals over σ; and the same, clipped."""
    u = line.residual(block) / scale
    xp, clipped = namespace(u), loss.clip(u)
    inside = xp.astype(clipped == u, xp.float64)
    lent = (damping * loss.corner) / (xp.abs(u) + inside)
    curvature = inside + (1 - inside) * lent
    return replace(block.with_y(u * inside), weights=block.weighted(curvature)), u, clipped
