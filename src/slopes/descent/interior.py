"""The step rule that ends a robust fit on its exact optimum."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from slopes.arrays import Floats
from slopes.moments.whiten import Whitening, factor
from slopes.objectives.point import Point
from slopes.objectives.program import Iterate, Program


@dataclass(frozen=True)
class InteriorPoint:
    """Mehrotra's predictor and corrector.

    At the optimum each part of a residual, times its slack, is zero. A step aims all those products
    at one small value. It is a whitened step, weighted towards the rows that the line will touch.
    """

    def steps(self, program: Program, point: Point) -> Iterator[Point]:
        while np.vdot(point.w.parts, point.w.slack) > 1e-20 * program.size:
            w: Iterate = point.w
            ratio = w.parts / w.slack
            closeness = 1 / (ratio[0] + ratio[1] + program.corner)
            scaled = program.X * np.sqrt(closeness)[:, None]
            hessian = scaled.T @ scaled + program.ridge
            metric = factor(hessian, 1e-14 * hessian.diagonal().max(initial=0))

            products = w.parts * w.slack
            bold, primal, dual = _towards(program, point, metric, closeness, -products)
            gap = products.sum()
            hoped = np.vdot(w.parts + primal * bold.parts, w.slack + dual * bold.slack)
            aim = (hoped / gap) ** 3 * gap / products.size - products - bold.parts * bold.slack
            step, primal, dual = _towards(program, point, metric, closeness, aim)
            if program.ridge.any() or np.any(program.corner):  # These tie the line to the scores.
                primal = dual = min(primal, dual)
            line, parts = w.line + primal * step.line, w.parts + primal * step.parts
            yield (point := program.at(Iterate(line, parts, w.slack + dual * step.slack)))


def _towards(
    program: Program, point: Point, metric: Whitening, closeness: Floats, aim: Floats
) -> tuple[Iterate, float, float]:
    """The step that changes the products by `aim`, and how much of it keeps everything positive."""
    w: Iterate = point.w
    wanted = aim / w.slack
    push = wanted[0] - wanted[1]
    line = -metric.solve(point.gradient + (closeness * push) @ program.X)
    slack = closeness * (program.X @ line + push) * np.array([[1.0], [-1.0]])
    parts = wanted - w.parts / w.slack * slack
    return Iterate(line, parts, slack), _room(w.parts, parts), _room(w.slack, slack)


def _room(values: Floats, step: Floats) -> float:
    return 0.9995 / max(-float((step / values).min()), 0.9995)
