"""Cutting rows into folds. One pass gives every fold's moments, and merging gives the rest."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from slopes.columns import Numbering
from slopes.compute.arrays import Floats, Indices, widened
from slopes.errors import InputError
from slopes.hessians.data import Data
from slopes.hessians.kinds import kind_for
from slopes.losses.protocol import Loss
from slopes.moments.margins import AnyMoments
from slopes.rows.block import Block, Rows
from slopes.rows.line import Line
from slopes.rows.source import merge, scatter

_ROOT_TWO = 0x6A09E667F3BCC909
_SLICE_CELLS = 2**22
"""A slice grows with the folds that it is cut into, up to so many numbers."""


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
    """Each row's fold. It depends on the row's position alone, so every formula gets the same."""
    return (scatter(positions, _ROOT_TWO) * count).astype(np.intp)


def only(rows: Rows, fold: int, count: int, inside: bool) -> Rows:
    """The rows inside one fold, or those outside it."""
    return rows.map(lambda block: block.where((fold_of(block.positions, count) == fold) == inside))


def split(rows: Rows, count: int) -> tuple[Data, dict[int, Fold]]:
    """All the rows, and the folds that got any of them."""
    kind = kind_for(rows.width)
    grain = max(rows.grain, min(count * rows.grain, _SLICE_CELLS // (rows.width + 1)))
    parts = rows.cut(grain).reduce(partial(_moments_by_fold, kind.moments_of, count))
    found = {k: moments for k, moments in enumerate(parts) if moments is not None}
    if len(found) < 2:
        raise InputError("Cross-validation needs at least 2 rows.")
    train = [only(rows, k, count, inside=False) for k in found]
    test = [kind(only(rows, k, count, inside=True), moments) for k, moments in found.items()]
    whole, folds = from_parts(rows, train, test)
    return whole, dict(zip(found, folds, strict=True))


def from_parts(rows: Rows, train: Sequence[Rows], test: Sequence[Data]) -> tuple[Data, list[Fold]]:
    """The whole and its folds, where the held-out parts make up the rows between them."""
    kind, parts = type(test[0]), [part.moments for part in test]
    with np.errstate(all="ignore"):
        before: list[Any] = [None, *accumulate(parts, merge)]
        whole = kind(rows, before[-1]).checked()
    after = [*reversed(list(accumulate(reversed(parts), merge))), None]
    rest = [kind(rows, merge(before[k], after[k + 1])) for k, rows in enumerate(train)]
    return whole, list(map(Fold, rest, test))


def _moments_by_fold(
    moments_of: Callable[[Block], AnyMoments], count: int, block: Block
) -> tuple[AnyMoments | None, ...]:
    folds = fold_of(block.positions, count)
    parts = (block.where(folds == k) for k in range(count))
    return tuple(moments_of(part) if len(part) else None for part in parts)
