"""Separation: a direction along which the cost falls for ever, so that it has no minimum.

Moving that way takes some rows towards their targets, which lie on a limit of the mean, and leaves
all the others where they are. Newton's steps come to point along it. In the limit those rows are
fitted exactly, and the rest have the fit that they would have alone.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from slopes.compute.arrays import Array, namespace, on_host, widened
from slopes.descent.loop import Status
from slopes.hessians.data import Data
from slopes.losses.protocol import Family
from slopes.losses.squared import Squared
from slopes.rows.block import Block, Rows, settled_if_small
from slopes.rows.line import Line
from slopes.solvers.specification import Solution, Specification

Solve: TypeAlias = Callable[[Data, Specification], Solution]

FAR = 40.0
"""So far past the flat line, a row's mean is on its limit to every digit."""
MOVED, _STILL = 0.05, 1e-7
"""Newton's step moves a separated row by about 1 or more. The others move only by rounding."""


@dataclass(frozen=True)
class Separation:
    family: Family
    direction: Line

    @classmethod
    def along(cls, step: Line, data: Data, spec: Specification, solve: Solve) -> Separation | None:
        """Take out of a step all that moves the other rows. None if that leaves no separation."""
        assert spec.loss.family is not None
        guess = cls(spec.loss.family, step)
        moved, astray = data.rows.reduce(guess._tally)
        if moved and astray and moved < data.moments.count:
            others = data.exact_kind().read(data.rows.map(guess.others).map(partial(_moves, step)))
            felt = solve(others, replace(spec, loss=Squared(), guess=None)).line
            guess = cls(guess.family, step.plus(felt, -1))
            moved, astray = data.rows.reduce(guess._tally)
        return guess if moved and not astray else None

    def _gains(self, block: Block) -> Array:
        """How far the direction takes each row towards its limit."""
        return side_of(self.family, block) * self.direction.height(block.X)

    def _tally(self, block: Block) -> tuple[int, int]:
        """How many rows it separates, and how many others it moves."""
        separated = self._gains(block) > MOVED
        astray = ~separated & ~(abs(self.direction.height(block.X)) < _STILL)
        return tuple(int(namespace(separated).count_nonzero(each)) for each in (separated, astray))  # type: ignore[return-value]

    def others(self, block: Block) -> Block:
        return block.where(~(self._gains(block) > MOVED))

    def solution(
        self, reached: Solution, data: Data, spec: Specification, solve: Solve, middle: float
    ) -> Solution:
        """The other rows' own fit, moved until the separated ones are FAR from the `middle`."""
        line, runs, edges = reached.line, reached.runs, (middle - FAR, middle + FAR)
        if (others := data_of(data, data.rows.map(self.others))) is not None:
            rest = solve(others, replace(spec, guess=None))
            line = replace(line, level=0.0, slopes=0 * line.slopes).plus(rest.line)
            runs, edges = (*runs, *rest.runs), rest.edges or edges
        multiple = max(data.rows.reduce(partial(self._needed, line, edges)))
        line = line.plus(self.direction, multiple)
        return replace(reached, line=line, runs=runs, edges=edges).ended(Status.SEPARATED)

    def _needed(self, line: Line, edges: tuple[float, float], block: Block) -> list[float]:
        gains, side = on_host(self._gains(block)), on_host(side_of(self.family, block))
        gaps = side * (np.where(side > 0, edges[1], edges[0]) - on_host(line.predict(block.X))) + 1
        return [float(np.max(gaps / gains, where=gains > MOVED, initial=0))]


def side_of(family: Family, block: Block) -> Array:
    """−1 where the target is on the mean's lower limit, 1 on its upper, and otherwise 0."""
    y, (low, high) = widened(block.y), family.limits
    return widened(y >= high) - widened(y <= low)


def not_separated(family: Family, solution: Solution, block: Block) -> Block:
    assert solution.edges is not None
    (low, high), side = solution.edges, side_of(family, block)
    prediction = solution.line.predict(block.X)
    return block.where(~(((side < 0) & (prediction < low)) | ((side > 0) & (prediction > high))))


def data_of(whole: Data, rows: Rows, count: int | None = None) -> Data | None:
    """Of some of the `whole`'s rows, if there are any."""
    count = count or rows.reduce(len)
    return whole.exact_kind().read(settled_if_small(rows, count)) if count else None


def _moves(step: Line, block: Block) -> Block:
    """Every row counts alike here, since none may move."""
    return replace(block.with_y(step.height(block.X)), weights=None)
