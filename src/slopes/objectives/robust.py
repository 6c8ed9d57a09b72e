"""A robust loss on the rows. One pass gives its value, its gradient and its curvature."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from slopes.arrays import Array, Floats, namespace
from slopes.moments.gather import for_moments, moments_of
from slopes.moments.moments import Moments
from slopes.moments.wide import AnyMoments, Margins, margins_of, widen
from slopes.objectives.exact import WithLevel
from slopes.objectives.losses import Rounded
from slopes.objectives.penalty import Penalty
from slopes.objectives.point import Point
from slopes.rows.block import Block, Rows
from slopes.rows.line import Line


@dataclass(slots=True)
class CurvedPoint(Point):
    curvature: AnyMoments
    """The moments of (x, r/σ) over the rows in the corner: the Hessian, up to a factor."""
    line_optimality: float
    """The optimality of the line alone, at this σ."""


@dataclass(frozen=True)
class Robust:
    """Σ weight loss(residual, σ) + penalty, as a function of w = (level, slopes, σ).

    σ is fitted if the loss pays rent on it. The gradient is that of the smooth part. Optimality is
    the whitened length of the shortest subgradient, for each unit of weight.
    """

    rows: Rows
    loss: Rounded
    penalty: Penalty
    anchor: Floats
    metric: WithLevel
    weight: float
    wide: bool
    resolution: float
    """The rounding error of a residual."""

    def line(self, w: Floats) -> Line:
        return Line(self.anchor, float(w[0]), w[1:-1])

    def at(self, w: Floats, damping: float = 0.1) -> CurvedPoint:
        """Rows outside the corner have no curvature. `damping` lends them some, from 0 to 1.

        At 1 the bowl lies above the loss everywhere, so a step to its bottom cannot fail.
        """
        line, scale = self.line(w), float(w[-1])
        cost, gradient, curvature = for_moments(self.rows).reduce(
            partial(self._read, line, scale, damping)
        )
        if self.wide:
            curved = self.rows.map(lambda b: self._curved(b, line.residual(b) / scale, damping)[0])
            curvature = widen(curvature, curved)
        gradient[1:-1] += self.penalty.l2 * line.slopes
        gradient[-1] = self.loss.rent and gradient[-1] + self.loss.rent * self.weight
        cost += self.loss.rent * scale * self.weight + self.penalty.value(line.slopes)

        shortest = gradient[:-1].copy()
        if not self.penalty.smooth:
            shortest[1:] = self.penalty.subgradient(line.slopes, shortest[1:])
        of_line = float(self.metric.norm(shortest) / np.sqrt(self.weight))
        unresolved = 8 * self.resolution / scale
        optimality = max(of_line, abs(gradient[-1]) / self.weight) - unresolved
        return CurvedPoint(w, cost, gradient, max(optimality, 0), curvature, of_line - unresolved)

    def _read(
        self, line: Line, scale: float, damping: float, block: Block
    ) -> tuple[float, Floats, Moments | Margins]:
        loss, u = self.loss, line.residual(block) / scale
        curved, clipped = self._curved(block, u, damping)
        pull, score = block.weighted(clipped), block.weighted(loss.score(clipped))
        squares = loss.gain * float(pull @ clipped)
        gradient = np.empty(len(line.slopes) + 2)
        gradient[0], gradient[-1] = -float(namespace(u).sum(score)), -squares
        gradient[1:-1] = -block.X.transposed_times(score, line.anchor)
        cost = scale * (float(score @ u) - squares)
        return cost, gradient, margins_of(curved) if self.wide else moments_of(curved)

    def _curved(self, block: Block, u: Array, damping: float) -> tuple[Block, Array]:
        """The block weighted by each row's curvature, and the clipped residuals."""
        xp, clipped = namespace(u), self.loss.clip(u)
        inside = xp.astype(clipped == u, xp.float64)
        lent = (damping * self.loss.corner) / (xp.abs(u) + inside)
        curvature = inside + (1 - inside) * lent
        return replace(block, y=u * inside, weights=block.weighted(curvature)), clipped
