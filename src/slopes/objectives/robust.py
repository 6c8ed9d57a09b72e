"""A robust loss on the rows. One pass gives its value, its gradient and its curvature."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from slopes.compute.arrays import EPSILON, Array, Floats, namespace
from slopes.descent.point import Point
from slopes.losses.corners import RoundedCorner
from slopes.losses.penalty import Penalty
from slopes.moments.gather import for_moments, moments_of
from slopes.moments.implicit import AnyMoments, margins_of, widen
from slopes.objectives.exact import WithLevel
from slopes.rows.block import Block, Rows
from slopes.rows.line import Line


@dataclass(slots=True)
class CurvedPoint(Point):
    curvature: AnyMoments
    """The moments of (x, r/σ) over the rows in the corner: the Hessian, up to a factor."""
    line_optimality: float
    """The optimality of the line alone, at this σ."""
    rounding: float
    """The error of a residual here. The optimalities leave out what it does to the gradient."""


@dataclass(frozen=True)
class Robust:
    """Σ weight loss(residual, σ) + penalty, as a function of w = (level, slopes, σ).

    σ is fitted if the loss pays rent on it. The gradient is that of the smooth part. Optimality is
    the whitened length of the shortest subgradient, for each unit of weight.
    """

    rows: Rows
    loss: RoundedCorner
    penalty: Penalty
    anchor: Floats
    metric: WithLevel
    weight: float
    wide: bool
    resolution: float
    """The rounding error of a residual at the start."""
    sizes: Floats
    """How large each input typically is."""

    def line(self, w: Floats) -> Line:
        return Line(self.anchor, float(w[0]), w[1:-1])

    def at(self, w: Floats, damping: float = 0.1) -> CurvedPoint:
        """Rows outside the corner have no curvature. `damping` lends them some, from 0 to 1.

        At 1 the bowl lies above the loss everywhere, so a step to its bottom cannot fail.
        """
        line, scale = self.line(w), float(w[-1])
        here = self.loss, line, scale, damping
        cost, gradient, curvature = for_moments(self.rows).reduce(partial(_read, *here, self.wide))
        if self.wide:
            curvature = widen(curvature, self.rows.map(lambda block: _curved(*here, block)[0]))
        gradient[1:-1] += self.penalty.l2 * line.slopes
        gradient[-1] = self.loss.scale_cost and gradient[-1] + self.loss.scale_cost * self.weight
        cost += self.loss.scale_cost * scale * self.weight + self.penalty.value(line.slopes)

        shortest = gradient[:-1].copy()
        if not self.penalty.smooth:
            shortest[1:] = self.penalty.subgradient(line.slopes, shortest[1:])
        of_line = float(self.metric.norm(shortest) / np.sqrt(self.weight))
        # Once σ is down to rounding, the line passes through most rows and is as good as can be.
        rounding = max(self.resolution, EPSILON * np.abs(line.slopes).dot(self.sizes))
        unresolved = 8 * rounding / scale if scale > 200 * rounding else np.inf
        optimality = max(of_line, abs(gradient[-1]) / self.weight) - unresolved
        of_line -= unresolved
        return CurvedPoint(w, cost, gradient, max(optimality, 0), curvature, of_line, rounding)


def _read(
    loss: RoundedCorner, line: Line, scale: float, damping: float, wide: bool, block: Block
) -> tuple[float, Floats, Any]:
    """The loss less its rent, its gradient and its curvature, from one read of the block."""
    curved, u, clipped = _curved(loss, line, scale, damping, block)
    pull, score = block.weighted(clipped), block.weighted(loss.score(clipped))
    squares = loss.gain * float(pull @ clipped)
    gradient = np.empty(len(line.slopes) + 2)
    gradient[0], gradient[-1] = -float(namespace(u).sum(score)), -squares
    gradient[1:-1] = -block.X.transposed_times(score, line.anchor)
    cost = scale * (float(score @ u) - squares)
    return cost, gradient, margins_of(curved) if wide else moments_of(curved)


def _curved(
    loss: RoundedCorner, line: Line, scale: float, damping: float, block: Block
) -> tuple[Block, Array, Array]:
    """The block weighted by each row's curvature; the residuals over σ; and the same, clipped."""
    u = line.residual(block) / scale
    xp, clipped = namespace(u), loss.clip(u)
    inside = xp.astype(clipped == u, xp.float64)
    lent = (damping * loss.corner) / (xp.abs(u) + inside)
    curvature = inside + (1 - inside) * lent
    return replace(block, y=u * inside, weights=block.weighted(curvature)), u, clipped
