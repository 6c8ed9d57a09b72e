"""Any smooth loss on the rows. One pass gives its value, its gradient and its curvature."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from slopes.compute.arrays import Array, Floats, namespace, widened
from slopes.errors import InputError
from slopes.losses.protocol import Loss
from slopes.moments.margins import AnyMoments
from slopes.objectives.curved import CurvedPoint, LineObjective, NewtonSystem
from slopes.rows.block import Block
from slopes.rows.line import Line

_BLURRED = 1e3
"""A residual within so many times its rounding error is too blurred to divide by."""
_LEVEL = 1e-3
"""A slope under this share of the one that a step began with counts as level."""


@dataclass(frozen=True)
class SmoothObjective(LineObjective):
    """w = (level, slopes).

    Optimality is the cosine between the rows' gradients and the inputs, beyond their rounding. So
    the units of neither the loss nor the inputs can sway it.
    """

    loss: Loss

    def at(self, w: Floats, damping: float) -> CurvedPoint:
        line, rows = self.line(w), self.data.rows
        rounding = self.rounding_at(line)
        here = _Here(self.loss, line, damping, rounding)
        read = partial(here.read, self.data.moments_of)
        sums, gradient, moments = self.data.slices.reduce(read)
        curvature = type(self.data)(rows.map(here.curved), moments)

        value, magnitude, pull_squares, curvature_squares = sums
        cost = value + self.penalty.value(line.slopes)
        gradient[self.slopes] += self.penalty.l2 * line.slopes
        pull, blur = np.sqrt([pull_squares / self.weight, curvature_squares / self.weight])
        unexplained = self.whitened_pull(line, gradient) - 8 * rounding * blur
        optimality = 0.0 if unexplained <= 0 else float(unexplained / (pull or unexplained))
        cost_rounding = 1e-13 * (magnitude + abs(cost)) + 4 * rounding * pull * self.weight
        return CurvedPoint(w, cost, gradient, optimality, curvature, cost_rounding)

    def improves(self, point: CurvedPoint, trial: CurvedPoint, step: Floats) -> bool:
        """A convex cost has fallen if it is still not rising at the trial, however it rounds."""
        lasso = self.lasso_rise(point, trial)
        before, after = point.gradient @ step + lasso, trial.gradient @ step + lasso
        still_level = np.isfinite(trial.cost) and before < 0 and after <= _LEVEL * -before
        return bool(still_level) or super().improves(point, trial, step)

    def newton_step(self, point: CurvedPoint, damping: float) -> Floats:
        system = NewtonSystem.at(self, point)
        hessian = point.curvature.quadratic_form(self.intercept).hessian
        return system.with_level(system.slopes_step(hessian, system.gradient))


@dataclass(frozen=True)
class _Here:
    """The loss at one line."""

    loss: Loss
    line: Line
    damping: float
    rounding: float

    def read(
        self, moments_of: Callable[[Block], AnyMoments], block: Block
    ) -> tuple[Floats, Floats, AnyMoments]:
        y, prediction = widened(block.y), self.line.predict(block.X)
        value = self.loss.value(y, prediction)
        gradient, curvature = self._derivatives(y, prediction)
        sums = [block.total(each) for each in (value, abs(value), gradient**2, curvature**2)]
        of_slopes = block.X.transposed_times(block.weighted(gradient), self.line.anchor)
        damped = self._damped(block, y - prediction, gradient, curvature)
        return np.array(sums), np.append(block.total(gradient), of_slopes), moments_of(damped)

    def curved(self, block: Block) -> Block:
        """The block weighted by each row's curvature."""
        y, prediction = widened(block.y), self.line.predict(block.X)
        return self._damped(block, y - prediction, *self._derivatives(y, prediction))

    def _derivatives(self, y: Array, prediction: Array) -> tuple[Array, Array]:
        gradient, xp = self.loss.gradient(y, prediction), namespace(y)
        curvature, reach = self.loss.curvature(y, prediction), _BLURRED * self.rounding
        # On the line it may be infinite, as that of |r|^1.5 is. Take its mean over the rounding.
        resolved = curvature * reach <= abs(gradient)
        if not xp.all(resolved):
            ahead, behind = (self.loss.gradient(y, prediction + step) for step in (reach, -reach))
            curvature = xp.where(resolved, curvature, abs(ahead - behind) / (2 * reach))
        if float(xp.min(curvature)) < -1e-12 * float(xp.max(abs(curvature))):
            raise InputError(
                f"The curvature of {self.loss!r} is negative in some rows. A loss must be convex, "
                "or descent cannot show that it has found the lowest minimum."
            )
        return gradient, xp.clip(curvature, min=0.0)

    def _damped(self, block: Block, residual: Array, gradient: Array, curvature: Array) -> Block:
        """A row is lent some of the curvature that would bring its gradient to zero on the line."""
        secant = abs(gradient) / (abs(residual) + _BLURRED * self.rounding)
        weights = curvature + self.damping * secant + 1e-200
        return replace(block.with_y(residual), weights=block.weighted(weights))
