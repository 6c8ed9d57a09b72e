"""Finishing a robust fit exactly, on the rows near the line.

Only the side of the line on which a far row lies matters. So the far rows above are summed into
one row, those below into another, and the small problem that is left is solved exactly. If no far
row has changed sides, that is the optimum of the whole problem (Portnoy and Koenker, 1997).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from slopes.compute.arrays import EPSILON, Floats, namespace, on_host
from slopes.descent.loop import Run, Status
from slopes.losses.corners import RobustLoss
from slopes.objectives.curved import LineObjective
from slopes.rows.block import Block
from slopes.rows.line import Line
from slopes.solvers.exact_robust import FewRows, Optimum

WIDER = 1e3
"""With few rows, all those within so many times the typical distance are near."""
MOST_ROWS = 0.25
"""From this share of near rows up, it is no slower to take them all."""


@dataclass(frozen=True)
class NearRows:
    objective: LineObjective
    loss: RobustLoss
    sample: Block

    def finish(self, line: Line, share: float = 1.0) -> tuple[Optimum, list[Run]]:
        """The optimum, from a line that has about `share` of the rows between the two."""
        typical = self.band(line, 0.5)
        band = self.band(line, share) if share < MOST_ROWS else WIDER * typical
        optimum, runs = self._solve(line, band, typical)
        for _ in range(3):  # Rows on a much finer scale than the cost get a turn of their own.
            coarse = optimum.size / self.objective.weight
            fine = self.band(optimum.line, 0.1, beyond=1e-11 * coarse)
            if coarse < 1e4 * fine or runs[-1].status is not Status.CONVERGED:
                break
            finer, more = self._solve(optimum.line, WIDER * fine, fine)
            if more[-1].status is not Status.CONVERGED or finer.size > optimum.size / 10:
                break
            optimum, runs = finer, runs + more
        return optimum, runs

    def band(self, line: Line, share: float, beyond: float = 0.0) -> float:
        """The distance within which about `share` of the rows lie, besides those on the line."""
        distance = np.sort(np.abs(line.residual(self.sample)))
        resolution = self.objective.resolution
        off, magnitude = distance[distance > max(1e3 * resolution, beyond)], resolution / EPSILON
        if not len(off):
            return 1e-6 * magnitude
        seen = max(share, 0.02)  # A smaller share of the sample is too few rows to go by.
        band = float(off[int(seen * len(off))] * share / seen)
        return min(band, magnitude) if 2 * len(off) < len(distance) else band

    def _solve(self, line: Line, band: float, typical: float) -> tuple[Optimum, list[Run]]:
        """Solve on the near rows, taking in more of them until no far row changes sides."""
        objective, cap = self.objective, WIDER * max(band, typical)
        tried: list[Optimum] = []
        runs: list[Run] = []
        held_at = None
        for _ in range(200):
            sorting = partial(_sort_rows, line, [self._corner(o) for o in tried], band, cap)
            near, far, crossed = objective.data.rows.reduce(sorting)
            # Far rows that held the line back may have done so only because they were brought in.
            released = held_at is not None and (far[:, -1] != held_at).any()
            if tried and not crossed and not released:
                return tried[-1], runs
            if crossed > sum(map(len, near)) / 4:  # The band was too narrow to hold the line.
                band, cap, tried, held_at = 4 * band, 4 * cap, [], None
                continue

            rows = np.vstack([*near, far[far[:, 0] > 0]])
            size = min(objective.weight * typical, float(np.abs(rows[:, -1]).sum()))
            size = max(size, objective.weight * 1e-6 * objective.resolution / EPSILON)
            penalty, intercept = objective.penalty, objective.intercept
            optimum = FewRows(rows, line, self.loss, penalty, intercept, size).solve()
            tried.append(optimum)
            runs.append(optimum.run)
            if not far.any():
                return optimum, runs
            held_at, gained = None, self._gained(far, line, optimum)
            if (reached := gained > np.abs(far[:, -1]) / 2).any():
                typical = max(typical, float((gained[reached] / far[reached, 0]).max()))
                held_at, cap = far[:, -1], max(cap, WIDER * typical)
        runs.append(replace(runs[-1], status=Status.OUT_OF_STEPS, steps=0))
        return optimum, runs

    def _corner(self, optimum: Optimum) -> tuple[Line, float]:
        """A line, and how far to each side of it the loss is not straight."""
        return optimum.line, self.loss.epsilon * optimum.scale

    def _gained(self, far: Floats, start: Line, optimum: Optimum) -> Floats:
        """How much nearer to each sum of far rows the optimum's corner is than the start."""
        line, edge = self._corner(optimum)
        moved = far[:, :-1] @ np.append(line.level - start.level, line.slopes - start.slopes)
        return moved * np.sign(far[:, -1]) + edge * far[:, 0]


def _sort_rows(
    first: Line, tried: Sequence[tuple[Line, float]], band: float, cap: float, block: Block
) -> tuple[list[Floats], Floats, int]:
    """The near rows, the sums of the far rows on each side, and how many the last line crossed.

    A row is its weight times (1, x − anchor, residual from the first line). One that any later line
    has crossed counts as near. Far rows are brought in to `cap`, lest an outlier cost digits.
    """
    residual = first.residual(block)
    xp = namespace(residual)
    near, crossed = xp.abs(residual) <= band, 0
    for line, edge in tried:
        newly = ~near & (line.residual(block) * xp.sign(residual) < edge)
        near, crossed = near | newly, int(xp.count_nonzero(newly))
    far = np.empty((2, len(first.slopes) + 2))
    for sums, side in zip(far, (residual > 0, residual < 0), strict=True):
        weights = block.weighted(xp.astype(side & ~near, xp.float64))
        sums[0], sums[-1] = float(xp.sum(weights)), float(weights @ xp.clip(residual, -cap, cap))
        sums[1:-1] = block.X.transposed_times(weights, first.anchor)
    few = block.with_y(residual).where(near)
    rows = np.column_stack([np.ones(len(few)), on_host(few.X.minus(first.anchor)), on_host(few.y)])
    return [rows if few.weights is None else rows * on_host(few.weights)[:, None]], far, crossed
