"""The step rule that ends a robust fit on its exact optimum."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from slopes.arrays import Floats
from slopes.moments.whiten import USABLE_INFLATION, Whitening, factor, invert_lower
from slopes.objectives.point import Point
from slopes.objectives.program import Iterate, Program


@dataclass(frozen=True)
class InteriorPoint:
    """Mehrotra's predictor and corrector.

    At the optimum each part of a residual, times its slack, is zero. A step aims all those products
    at one small value. It is a whitened step, weighted towards the rows that the line will touch.
    """

    enough: float
    """From this optimality down, a step that does not help shows that only rounding is left."""

    def steps(self, program: Program, point: Point) -> Iterator[Point]:
        while np.vdot(point.w.parts, point.w.slack) > 1e-20 * program.size:
            w: Iterate = point.w
            ratio = w.parts / w.slack
            closeness = 1 / (ratio[0] + ratio[1] + program.corner)
            metric = _metric(program.X * np.sqrt(closeness)[:, None], program.ridge)

            products = w.parts * w.slack
            bold, primal, dual = _towards(program, point, metric, closeness, -products)
            gap = products.sum()
            hoped = np.vdot(w.parts + primal * bold.parts, w.slack + dual * bold.slack)
            aim = (hoped / gap) ** 3 * gap / products.size - products - bold.parts * bold.slack
            step, primal, dual = _towards(program, point, metric, closeness, aim)
            if program.ridge.any() or np.any(program.corner):  # These tie the line to the scores.
                primal = dual = min(primal, dual)
            line, parts = w.line + primal * step.line, w.parts + primal * step.parts
            trial = program.at(Iterate(line, parts, w.slack + dual * step.slack))
            if point.optimality <= self.enough and not trial.optimality < point.optimality:
                return
            yield (point := trial)


def _metric(rows: Floats, ridge: Floats) -> Whitening:
    """Where the optimum is not one point, the rows that it touches leave some direction flat."""
    metric = factor(rows.T @ rows + ridge.T @ ridge)
    if metric.inflation.max(initial=0) < USABLE_INFLATION:
        return metric
    R = np.asarray(np.linalg.qr(np.vstack([rows, ridge]), mode="r"))
    return replace(metric, root=invert_lower(R.T).T)


def _towards(
    program: Program, point: Point, metric: Whitening, closeness: Floats, aim: Floats
) -> tuple[Iterate, float, float]:
    """The step that changes the products by `aim`, and how much of it keeps everything positive."""
    w: Iterate = point.w
    wanted = aim / w.slack
    push = wanted[0] - wanted[1]
    line = -metric.solve(point.gradient + (closeness * push) @ program.X)
    fall = closeness * (program.X @ line + push)
    # The closest rows magnify the rounding in that step. Solving for what is left removes it.
    more = -metric.solve(point.gradient + fall @ program.X + program.ridge @ line @ program.ridge)
    line, fall = line + more, fall + closeness * (program.X @ more)
    slack = np.array([fall, -fall])
    parts = wanted - w.parts / w.slack * slack
    return Iterate(line, parts, slack), _room(w.parts, parts), _room(w.slack, slack)


def _room(values: Floats, step: Floats) -> float:
    return 0.9995 / max(-float((step / values).min()), 0.9995)
