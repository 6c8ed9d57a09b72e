"""Cutting rows into folds. One pass gives every fold's moments, and merging gives the rest."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from slopes.columns import Numbering
from slopes.compute.arrays import Floats, Indices, widened
from slopes.errors import InputError
from slopes.losses.protocol import Loss
from slopes.losses.squared import Squared
from slopes.moments.gather import MAX_WIDTH, moments_of
from slopes.moments.moments import Moments
from slopes.rows.block import Block, Rows
from slopes.rows.line import Line
from slopes.rows.source import merge, scatter
from slopes.solvers.problem import Data

_ROOT_TWO = 0x6A09E667F3BCC909


@dataclass(frozen=True)
class Fold:
    train: Data
    test: Data


def mean_errors(data: Data, lines: Sequence[Line], loss: Loss) -> Floats:
    """The weighted mean error of each line on some rows. Squared error needs only their moments."""
    moments = data.moments
    if not (isinstance(moments, Moments) and isinstance(loss, Squared)):
        return data.rows.reduce(partial(_total_errors, lines, loss)) / moments.weight
    v = np.column_stack([[line.slopes for line in lines], -np.ones(len(lines))])
    away = (moments.origin[:-1] - lines[0].anchor) + moments.offset[:-1]
    bias = np.array([line.level for line in lines]) + v[:, :-1] @ away - moments.mean[-1]
    return np.maximum(np.vecdot(v @ moments.cross, v), 0) / moments.weight + bias**2


def _total_errors(lines: Sequence[Line], loss: Loss, block: Block) -> Floats:
    return np.array(
        [block.total(loss.error(widened(block.y), line.predict(block.X))) for line in lines]
    )


def fold_of(positions: Numbering, count: int) -> Indices:
    """Each row's fold. It depends on the row's position alone, so every formula gets the same."""
    return (scatter(positions, _ROOT_TWO) * count).astype(np.intp)


def only(rows: Rows, fold: int, count: int, inside: bool) -> Rows:
    """The rows inside one fold, or those outside it."""
    return rows.map(lambda block: block.where((fold_of(block.positions, count) == fold) == inside))


def split(rows: Rows, count: int, wide: bool = False) -> tuple[Data, dict[int, Fold]]:
    """All the rows, and the folds that got any of them."""
    wide = wide or rows.width > MAX_WIDTH
    if wide:
        whole = Data.read(rows, wide)
        numbers = np.unique(fold_of(range(min(whole.moments.count, 100 * count)), count)).tolist()
    else:
        grain = max(rows.grain, min(count * rows.grain, 2**22 // (rows.width + 1)))
        parts = rows.cut(grain).reduce(partial(_moments_by_fold, count))
        numbers = [k for k in range(count) if parts[k] is not None]
    if len(numbers) < 2:
        raise InputError("Cross-validation needs at least 2 rows.")
    train, test = ([only(rows, k, count, inside) for k in numbers] for inside in (False, True))
    if wide:
        folds = [
            Fold(Data.read(a, wide), Data.read(b, wide)) for a, b in zip(train, test, strict=True)
        ]
    else:
        whole, folds = from_parts(
            rows, train, [Data(b, parts[k]) for k, b in zip(numbers, test, strict=True)]
        )
    return whole, dict(zip(numbers, folds, strict=True))


def from_parts(rows: Rows, train: Sequence[Rows], test: Sequence[Data]) -> tuple[Data, list[Fold]]:
    """The whole and its folds, where the held-out parts make up the rows between them."""
    parts = [part.moments for part in test]
    with np.errstate(all="ignore"):
        before: list[Any] = [None, *accumulate(parts, merge)]
        whole = Data(rows, before[-1]).checked()
    after = [*reversed(list(accumulate(reversed(parts), merge))), None]
    rest = [Data(rows, merge(before[k], after[k + 1])) for k, rows in enumerate(train)]
    return whole, list(map(Fold, rest, test))


def _moments_by_fold(count: int, block: Block) -> tuple[Moments | None, ...]:
    folds = fold_of(block.positions, count)
    parts = (block.where(folds == k) for k in range(count))
    return tuple(moments_of(part) if len(part) else None for part in parts)
