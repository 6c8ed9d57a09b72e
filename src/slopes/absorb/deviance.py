"""A family's loss over slopes and effects together. Each Newton step is one solve on the graph."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from math import inf

import numpy as np
from numpy.typing import NDArray

from slopes.absorb.explain import Columns, Explained
from slopes.absorb.graph import TOLERANCE
from slopes.compute.arrays import Floats
from slopes.descent.loop import Run, Status, Stop, minimise
from slopes.descent.newton import Newton
from slopes.descent.point import Point
from slopes.losses.protocol import Family
from slopes.moments.keyed import KeyedSums
from slopes.objectives.deviance import damped, terms_of
from slopes.rows.block import Block
from slopes.solvers.flat import Flat
from slopes.solvers.separation import MOVED, side_of

_TOLERANCE, _FINE_TOLERANCE, _FEW_ROWS = 1e-4, 1e-6, 2**15
"""That step is taken, and so is one more on the working rows. Few rows can afford a third."""
_LOOSEST = 1e-3
"""A solve need be only as exact as the step will prove to be."""
_DAMPING, _NEAR_DAMPING = 0.03, 1e-6
_FIRST_STEPS, _STEPS_A_ROUND, _ROUNDS = 10, 4, 50
_STILL, _ARRIVED = 1e-6, 0.02
"""Moves of a row's linear prediction: one that is only rounding, and one that ends the descent."""


@dataclass(slots=True)
class EffectsPoint(Point):
    """w is the slopes, and then the levels' values."""

    step: Floats
    explained: Explained


@dataclass(frozen=True)
class EffectsObjective:
    """Optimality is the length of Newton's step, as a root mean square over the curvature."""

    columns: Columns
    family: Family

    def height(self, w: Floats, block: Block) -> Floats:
        """Each row's linear prediction, without the offset."""
        slopes, values = np.split(w, [block.X.shape[1]])
        within = block.X.times(slopes, self.columns.anchor[:-1])
        return within + self.columns.layout.spread(values, block)

    def predict(self, w: Floats, block: Block) -> Floats:
        height = self.height(w, block)
        return height if block.X.offset is None else height + block.X.offset

    def at(self, w: Floats, damping: float, earlier: EffectsPoint | None = None) -> EffectsPoint:
        start, tolerance = None, _LOOSEST
        if earlier is not None:
            start, tolerance = earlier.explained.values.copy(), earlier.optimality**2 / 10
            start[:, -1] = 0
        read = partial(self._read, w, damping)
        found = self.columns.explained(read, start, min(max(tolerance, TOLERANCE), _LOOSEST))
        if found.cost == inf:
            return EffectsPoint(w, inf, w, inf, w * np.nan, found)
        slopes = best_slopes(found)
        of_levels = found.values @ np.append(-slopes, 1)
        graph, first = found.graph, self.columns.layout.slices[0]
        fall = slopes @ found.products[:-1, -1] + found.fall
        optimality = float(np.sqrt(abs(fall) / graph.weights[first].sum()))
        step = np.append(slopes, of_levels)
        return EffectsPoint(w, found.cost, step, optimality, step, found)

    def _read(self, w: Floats, damping: float, block: Block) -> tuple[Block, float]:
        terms = terms_of(self.family, block, self.predict(w, block))
        curved = damped(block, terms, damping)
        pull = block.weighted(terms.gradient) / curved.weights
        return replace(curved, y=np.negative(pull, out=pull)), block.total(terms.cost)

    def after(self, point: EffectsPoint, step: Floats, damping: float) -> EffectsPoint:
        return self.at(point.w + step, damping, point)

    def newton_step(self, point: EffectsPoint, damping: float) -> Floats:
        return point.step

    def improves(self, point: EffectsPoint, trial: EffectsPoint, step: Floats) -> bool:
        rounding = 1e-12 * (abs(point.cost) + point.explained.graph.weights.sum())
        return bool(trial.cost <= point.cost + rounding)

    def gains(self, step: Floats, block: Block) -> Floats:
        """How far a step takes each row towards its limit. Any other move is a loss."""
        side, move = side_of(self.family, block), self.height(step, block)
        return np.where(side == 0, -abs(move), side * move)

    def keeps(self, direction: Floats, block: Block) -> NDArray[np.bool_]:
        """Which rows are not separated along it."""
        return self.gains(direction, block) <= MOVED


def best_slopes(found: Explained) -> Floats:
    """Those of least squares on what is left of the columns. Redundant ones share theirs."""
    squares = np.where(found.absorbed[:-1], np.inf, found.products.diagonal()[:-1])
    units = 1 / np.sqrt(np.where(squares > 0, squares, np.inf))
    products = found.products[:-1, :-1] * np.outer(units, units)
    return units * np.linalg.lstsq(products, units * found.products[:-1, -1], rcond=1e-13)[0]


def descend(objective: EffectsObjective, flat: Flat, count: int) -> tuple[list[Run], bool]:
    """The rounds, and whether the last one's step is a direction that separates some rows."""
    point, rule = objective.at(_start(objective, flat), _DAMPING), Newton(_DAMPING)
    tolerance = _FINE_TOLERANCE if count <= _FEW_ROWS else _TOLERANCE
    stop, runs = Stop(tolerance, _FIRST_STEPS), list[Run]()
    while len(runs) < _ROUNDS:
        runs.append(run := minimise(objective, rule, point, stop))
        assert isinstance(run.point, EffectsPoint)
        point, rule, stop = run.point, Newton(_NEAR_DAMPING), Stop(0, _STEPS_A_ROUND)
        ends = objective.columns.rows.reduce(partial(_ends, objective, point.step))
        if max(ends) > MOVED and min(ends) > -_STILL:
            return runs, True
        if point.optimality <= tolerance and max(map(abs, ends)) < _ARRIVED:
            return [*runs[:-1], replace(run, status=Status.CONVERGED)], False
        if run.status in (Status.STALLED, Status.DIVERGED):
            return runs, False
    return [*runs[:-1], replace(run, status=Status.OUT_OF_STEPS)], False


def _ends(objective: EffectsObjective, step: Floats, block: Block) -> list[float]:
    gains = objective.gains(step, block)
    return [float(gains.min()), float(gains.max())]


def _start(objective: EffectsObjective, flat: Flat) -> Floats:
    """Each level of the largest effect fits its own mean, drawn towards that of all the rows."""
    columns, family = objective.columns, objective.family
    layout, rows = columns.layout, columns.rows

    def sums(block: Block) -> tuple[KeyedSums, ...]:
        level = np.full(len(block), flat.level) + (0 if block.X.offset is None else block.X.offset)
        return layout.sums(block, np.array([block.y, family.mean(level)]))

    first = layout.slices[0]
    weights, totals, expected = layout.total(rows.reduce(sums))[first].T
    prior = weights.mean() / 10
    own, usual = ((each + prior * flat.mean) / (weights + prior) for each in (totals, expected))
    values = np.zeros(layout.size)
    values[first] = flat.level + family.link(own) - family.link(usual)
    return np.append(np.zeros(rows.width), values)
