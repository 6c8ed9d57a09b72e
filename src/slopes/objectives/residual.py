"""Squared loss about a point whose residuals are read from the rows.

A quadratic form made from the moments knows its cost only to the rounding of its height, which may
dwarf the minimum. One that is based at the present point has the present cost for its height.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from slopes.compute.arrays import EPSILON, Floats, namespace
from slopes.descent.point import Point
from slopes.descent.quadratic import QuadraticForm
from slopes.hessians.data import Data
from slopes.moments.margins import AnyMoments, through_means
from slopes.moments.scaling import Deflated
from slopes.rows.block import Block
from slopes.rows.line import Line


def form_at(data: Data, intercept: bool, line: Line) -> QuadraticForm:
    """The same form as `Data.quadratic_form`, based at the line's slopes. It takes one pass."""
    moments, hessian = data.moments, data.quadratic_form(intercept).hessian
    squares, total, products = data.rows.reduce(partial(_residual_sums, line))
    if intercept:
        squares -= total**2 / moments.weight
        products -= total * (moments.mean[:-1] - line.anchor)
    return QuadraticForm(hessian, -products, max(squares, 0) / 2, line.slopes)


def _residual_sums(line: Line, block: Block) -> tuple[float, float, Floats]:
    residual = line.residual(block)
    pull = block.weighted(residual)
    total = float(namespace(pull).sum(pull))
    return float(pull @ residual), total, block.X.transposed_times(pull, line.anchor)


def rounding_of(moments: AnyMoments, line: Line) -> float:
    """The length of the error that rounding leaves in the weighted residuals of this line."""
    away = moments.mean - np.append(line.anchor, 0)
    sizes = np.sqrt(moments.squares + moments.weight * away**2) * np.append(line.slopes, 1)
    return 8 * EPSILON * float(np.linalg.norm(sizes))


@dataclass(slots=True)
class BasedPoint(Point):
    form: QuadraticForm


@dataclass(frozen=True)
class RowSquares:
    """½ Σ weight residual² + ½ Σ ridge slope², as a function of the slopes.

    Optimality is the gradient's length in the metric, less its rounding, over the residual's.
    """

    data: Data
    intercept: bool
    metric: Deflated
    ridge: Floats

    def at(self, w: Floats) -> BasedPoint:
        line = through_means(self.data.moments, w, self.intercept)
        form = form_at(self.data, self.intercept, line)
        cost, gradient = form.height + (self.ridge * w) @ w / 2, form.slope + self.ridge * w
        length = np.sqrt(2 * cost)
        rounding = rounding_of(self.data.moments, line) + 8 * EPSILON * self.metric.gain * length
        unexplained = float(self.metric.norm(gradient)) - rounding
        optimality = unexplained / length if unexplained > 0 and cost else 0.0
        return BasedPoint(w, cost, gradient, optimality, form)
