"""The within rows: each input less what the effects explain of it, and the effects as an offset.

An ordinary fit to them, with no intercept, has the slopes and the residuals of the whole model.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce

import numpy as np

from slopes.absorb.deviance import EffectsObjective, EffectsPoint, descend
from slopes.absorb.dummies import can_write_out, dummies_of
from slopes.absorb.explain import Columns, Explained, Reader
from slopes.absorb.layout import LevelLayout
from slopes.absorb.prune import SEPARATED, Kept, pruned
from slopes.compute.arrays import Floats
from slopes.descent.loop import Run, Status
from slopes.hessians.data import check_finite
from slopes.hessians.dense import DenseData
from slopes.losses.protocol import Family
from slopes.moments.moments import Moments
from slopes.objectives.deviance import working_block
from slopes.rows.block import Block, Rows, collect, hold, select, settled_if_small
from slopes.rows.keys import LEVERAGE, FixedEffect
from slopes.rows.matrix import Dense
from slopes.solvers.deviance import overflow_at_start
from slopes.solvers.flat import Flat

_SAMPLE_ROWS = 500
_CLEAR = 0.01


@dataclass(frozen=True)
class Absorbed:
    kept: Kept
    """The rows as they were read."""
    target: DenseData
    """The same, with no inputs."""
    rows: Rows
    """The within rows. Each carries the leverage that the effects give it."""
    columns: Columns
    explained: Explained
    rank: int
    runs: list[Run]
    """A family's descent."""
    spelt_out: bool
    """Whether the effects are categories of the formula, whose every level is a term."""

    @property
    def layout(self) -> LevelLayout:
        return self.columns.layout

    @property
    def status(self) -> Status:
        if self.runs and self.runs[-1].status is not Status.CONVERGED:
            return self.runs[-1].status
        return Status.CONVERGED if self.explained.certified else Status.UNCERTIFIED

    @property
    def moments(self) -> Moments | None:
        """Those of the within rows under squared loss, if the solve left them all their digits.

        Only conjugate gradient leaves an error that cancels in them.
        """
        found, zero = self.explained, np.zeros_like(self.columns.anchor)
        if self.runs or found.least < _CLEAR or found.absorbed.any() or found.graph.is_factorised:
            return None
        products = (found.products + found.products.T) / 2
        return Moments(self.kept.count, self.target.moments.weight, zero, zero, products)

    def values(self, slopes: Floats) -> Floats:
        """Those of the levels that go with these slopes, on inputs less their anchor."""
        values = self.explained.values @ np.append(-slopes, 1)
        values[self.layout.slices[0]] += self.columns.anchor[-1]
        return values


def absorb(
    rows: Rows, count: int, effects: Sequence[FixedEffect], family: Family | None, spelt_out: bool
) -> Absorbed:
    """A category that is `spelt_out` keeps the rows that are alone in their level."""
    sample = hold(collect(rows.sample(_SAMPLE_ROWS)))
    layout, anchor = LevelLayout.of(effects, rows, sample), collect(sample).X.minus().mean(axis=0)
    rows = settled_if_small(rows.cut(layout.grain), count, numbers=rows.width + 2 * len(effects))
    kept, runs = Kept(rows, count, Counter()), list[Run]()
    read: Reader
    while True:
        kept = pruned(kept, layout, family, singletons=not spelt_out)
        target = DenseData.read(select(kept.rows, np.zeros(0, np.intp)))
        columns = Columns(
            kept.rows, layout, np.append(anchor, 0 if family else target.moments.mean[-1])
        )
        if family is None:
            read, start = _as_they_are, None
            break
        objective = EffectsObjective(columns, family)
        with np.errstate(all="ignore"):  # A step that overflows is not taken.
            more, separates = descend(objective, Flat.of(target, family), kept.count)
        point, runs = more[-1].point, runs + more
        assert isinstance(point, EffectsPoint)
        if not separates:
            read, start = _near_minimum(objective, point)
            break
        kept = kept.where(partial(objective.keeps, point.step), SEPARATED)
    explained = columns.explained(read, start)
    check_finite(kept.rows, explained.products.diagonal())
    within, rank = _within_rows(columns, explained, read, kept.count)
    return Absorbed(kept, target, within, columns, explained, rank, runs, spelt_out)


def _as_they_are(block: Block) -> tuple[Block, float]:
    return block, 0.0


def _near_minimum(objective: EffectsObjective, point: EffectsPoint) -> tuple[Reader, Floats | None]:
    """What reads the working rows, and about what the effects explain of those."""
    if not np.isfinite(point.cost):
        DenseData.read(objective.columns.rows)  # It refuses inputs that are too large.
        raise overflow_at_start()
    w, start = point.w + point.step * (point.optimality < 1), point.explained.values.copy()
    slopes, values = np.split(w, [start.shape[1] - 1])
    start[:, -1] = values + start[:, :-1] @ slopes

    def read(block: Block) -> tuple[Block, float]:
        return working_block(objective.family, objective.predict(w, block), block), 0.0

    return read, start


def _within_rows(
    columns: Columns, explained: Explained, read: Reader, count: int
) -> tuple[Rows, int]:
    """With the rank of the effects."""
    layout, graph = columns.layout, explained.graph
    rank, first = graph.rank(range(len(layout.effects))), graph.rank([0])
    rows, inverse = columns.rows, 1 / np.maximum(graph.weights, 1e-300)
    exact = len(layout.effects) > 1 and can_write_out(layout, count, without=0)
    # The smaller effects overlap, so each of their levels counts for less than one parameter.
    overlap = (rank - first) / max(int(np.count_nonzero(graph.weights)) - first, 1)
    inverse[layout.slices[0].stop :] *= 0 if exact else overlap

    def step(block: Block) -> Block:
        working = read(block)[0]
        left = columns.left(working, explained.values)
        left[explained.absorbed] = 0
        shares = (working.weighted(inverse[own].take(codes)) for codes, own in layout.codes(block))
        leverage = reduce(lambda one, other: one + other - one * other, shares)
        within = replace(block, X=Dense(left[:-1].T, working.y - left[-1]))
        return within.with_key(LEVERAGE, leverage)

    if not exact:
        rows = replace(rows.map(step), has_offset=True)
        return settled_if_small(rows, count, numbers=rows.width + 2), rank
    block = collect(rows)
    working, within = read(block)[0], step(block)
    dummies = dummies_of(layout, working, without=0)
    leverage = within.keys[LEVERAGE] + working.weighted(np.vecdot(dummies, dummies))
    return hold(within.with_key(LEVERAGE, leverage)), first + dummies.shape[1]
