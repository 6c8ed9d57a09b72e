"""Cutting rows into folds. One pass gives every fold's moments, and merging gives the rest."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np

from slopes.columns import Numbering
from slopes.compute.arrays import Floats, Indices, runs_of, widened
from slopes.errors import InputError, quoted
from slopes.hessians.data import Data
from slopes.hessians.kinds import kind_for
from slopes.losses.protocol import Loss
from slopes.moments.margins import AnyMoments
from slopes.rows.block import Block, Rows
from slopes.rows.keys import Clusters, Keys
from slopes.rows.line import Line
from slopes.rows.source import merge, scatter
from slopes.rows.timeline import Timeline

_ROOT_TWO = 0x6A09E667F3BCC909
_FOLD_ROWS = 2**14
"""So many of a fold's rows in a slice outweigh the cost of a call."""
_SLICE_CELLS = 2**22
"""A slice grows with the folds that it is cut into, up to so many numbers."""
M = TypeVar("M", bound=AnyMoments)

FOLDS = 10
HeldOutBy: TypeAlias = Literal["rows", "folds", "clusters", "time"]


@dataclass(frozen=True)
class Folding:
    """How rows are held out, so as to be as new to a fit as those that it will be used on.

    With a timeline the folds are stretches of time, and each in the later half is predicted from
    those before it. Otherwise they hold whole clusters, or rows from all over the table.
    """

    most: int = FOLDS
    clusters: Clusters | None = None
    timeline: Timeline | None = None

    @classmethod
    def of(cls, rows: Rows, keys: Keys, most: int = FOLDS) -> Folding:
        if keys.time is None:
            return cls(most, keys.clusters[0] if keys.clusters else None)
        timeline = Timeline.of(rows, keys.time)
        if len(timeline) < 2:
            raise InputError(
                f"{quoted(keys.time.name)} is the same in every row, so it is no time."
            )
        return cls(most, timeline=timeline)

    @property
    def by(self) -> HeldOutBy:
        return "time" if self.timeline else "clusters" if self.clusters else "folds"

    @property
    def column(self) -> str | None:
        """The name of the time, or of the clusters."""
        if self.timeline:
            return self.timeline.column.name
        return self.clusters.name if self.clusters else None

    @property
    def count(self) -> int:
        if self.timeline:
            return min(self.most, len(self.timeline))
        return min(self.most, self.clusters.count) if self.clusters else self.most

    @property
    def tested(self) -> range:
        return range(self.count // 2 if self.timeline else 0, self.count)

    def folds_of(self, block: Block) -> Indices:
        """Each row's. It depends on no input, so every formula gets the same."""
        if self.timeline:
            return self.timeline.stretches(self.count, block)
        if self.clusters:
            return block.keys[self.clusters.key] % self.count
        return fold_of(block.positions, self.count)

    def own_rows(self, fold: int, block: Block) -> Block:
        return block.where(self.folds_of(block) == fold)

    def training_rows(self, fold: int, block: Block) -> Block:
        folds = self.folds_of(block)
        return block.where(folds < fold if self.timeline else folds != fold)


BY_ROWS = Folding()


@dataclass(frozen=True)
class Fold:
    train: Data
    test: Data


def mean_errors(data: Data, lines: Sequence[Line], loss: Loss) -> Floats:
    """The weighted mean error of each line on some rows."""
    if loss.quadratic:
        return data.mean_squared_errors(lines)

    def totals(block: Block) -> Floats:
        y = widened(block.y)
        return np.array([block.total(loss.error(y, line.predict(block.X))) for line in lines])

    return data.rows.reduce(totals) / data.moments.weight


def fold_of(positions: Numbering, count: int) -> Indices:
    """That of each of some independent rows, by its position alone."""
    return (scatter(positions, _ROOT_TWO) * count).astype(np.intp)


def split(
    rows: Rows, folding: Folding, kind: type[Data] | None = None
) -> tuple[Data, dict[int, Fold]]:
    """All the rows, and the folds that are to be held out and that got any of them."""
    kind, count = kind or kind_for(rows.width), folding.count
    grain = max(
        rows.grain, min(count * min(rows.grain, _FOLD_ROWS), _SLICE_CELLS // (rows.width + 1))
    )
    parts = rows.cut(grain).reduce(partial(moments_by_fold, kind.moments_of, folding))
    found = {k: moments for k, moments in enumerate(parts) if moments is not None}
    if len(found) < 2:
        raise InputError("Cross-validation needs at least 2 rows.")
    train = [rows.map(partial(folding.training_rows, k)) for k in found]
    test = [kind(rows.map(partial(folding.own_rows, k)), own) for k, own in found.items()]
    whole, folds = from_parts(rows, train, test, folding.timeline is not None)
    return whole, {k: fold for k, fold in zip(found, folds, strict=True) if k in folding.tested}


def from_parts(
    rows: Rows, train: Sequence[Rows], test: Sequence[Data], forward: bool = False
) -> tuple[Data, list[Fold]]:
    """The whole and its folds, where the held-out parts make up the rows between them.

    If they go `forward`, a part's training rows are only those of the parts before it.
    """
    kind, parts = type(test[0]), [part.moments for part in test]
    with np.errstate(all="ignore"):
        before: list[Any] = [None, *accumulate(parts, merge)]
        whole = kind(rows, before[-1]).checked()
    after: list[Any] = [None] * (len(parts) + 1)
    if not forward:
        after[:-1] = reversed(list(accumulate(reversed(parts), merge)))
    rest = [kind(rows, merge(before[k], after[k + 1])) for k, rows in enumerate(train)]
    return whole, list(map(Fold, rest, test))


def moments_by_fold(
    moments_of: Callable[[Block], M], folding: Folding, block: Block
) -> tuple[M | None, ...]:
    folds = folding.folds_of(block)
    found = {int(folds[rows[0]]): moments_of(block[rows]) for rows in runs_of(folds)}
    return tuple(map(found.get, range(folding.count)))
