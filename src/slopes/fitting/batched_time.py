"""The default errors' rule for time, in every group at once. See `inference/serial.py`."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from slopes.compute.arrays import Floats, Indices
from slopes.inference.cluster_leverage import LOST
from slopes.inference.covariance import Covariance
from slopes.inference.grouped import GroupedFit
from slopes.inference.serial import stretches_of
from slopes.moments.grouped import grouped_products
from slopes.rows.block import Block
from slopes.rows.keys import FEWEST_TIMES, TimeColumn, are_even
from slopes.rows.timeline import MOST_TIMES

_MOST_SUMS = 2**24
"""Of all the stretches' products together."""


@dataclass(frozen=True)
class GroupStretches:
    """How each group's rows are cut along one time."""

    counts: Indices
    """How many stretches each group has. 0 if its rows count as independent."""
    of_rows: Indices
    """Each row's stretch within its group."""
    unsure: NDArray[np.bool_]
    """The groups that only a fit of their own can judge: their times repeat, or are very many."""

    @classmethod
    def of(cls, block: Block, score: Floats, time: TimeColumn) -> GroupStretches:
        """`block` holds all the rows."""
        order = np.lexsort((block.keys[time.key], block.group_codes))
        groups, times, score = block.group_codes[order], block.keys[time.key][order], score[order]
        sizes = np.bincount(groups)
        starts, goes_on = np.cumsum(sizes) - sizes, np.append(groups[1:] == groups[:-1], False)
        steps = np.where(goes_on, np.roll(times, -1) - times, np.inf)
        repeats = np.bincount(groups, steps == 0)
        is_time = sizes >= FEWEST_TIMES
        if time.guessed:
            closest = np.minimum.reduceat(np.where(steps == 0, np.inf, steps), starts)
            is_time &= are_even(closest, repeats, times[starts + sizes - 1] - times[starts], sizes)
        counts = stretches_of(score, sizes)[1] * is_time
        of_rows = np.empty_like(order)
        of_rows[order] = (np.arange(len(order)) - starts[groups]) * counts[groups] // sizes[groups]
        return cls(counts, of_rows, is_time & ((repeats > 0) | (sizes > MOST_TIMES)))


def with_time(
    covariance: Covariance, block: Block, fit: GroupedFit, times: tuple[TimeColumn, ...]
) -> tuple[Covariance, NDArray[np.bool_]]:
    """Each group's covariance, by stretches where need be; and the groups that are not served."""
    residual = fit.read(block)[1]
    first, *others = (GroupStretches.of(block, block.weighted(residual), time) for time in times)
    unserved = first.unsure.copy()
    for other in others:
        unserved |= (first.counts == 0) & (other.unsure | (other.counts > 0))
    serial = np.flatnonzero(first.counts)
    if not len(serial) or first.counts.sum() * (block.X.shape[1] + 2) ** 2 > _MOST_SUMS:
        return covariance, unserved | (first.counts > 0)

    rows = np.flatnonzero(first.counts[block.group_codes])
    starts, owner = np.cumsum(first.counts) - first.counts, serial.repeat(first.counts[serial])
    own = block[rows]
    products = grouped_products(
        own.X.minus(),
        residual[rows],
        own.weighted(np.ones(len(own))),
        starts[own.group_codes] + first.of_rows[rows],
        np.pad(fit.anchor[owner], ((0, 0), (0, 1))),
        block.compiled,
    )
    by_stretch = replace(fit, root=fit.root[owner])
    scores = np.vecmat(np.roll(np.delete(products[:, -2], -2, axis=1), 1, axis=1), by_stretch.root)
    identity = np.eye(scores.shape[1])
    inflation = np.linalg.inv((1 + LOST**2) * identity - by_stretch.whitened(products))
    unserved[owner[np.trace(inflation, axis1=1, axis2=2) > 0.1 / LOST]] = True
    moves = np.matvec(inflation, scores)
    whitened, bias = covariance.whitened.copy(), np.tile(identity, (len(starts), 1, 1))
    whitened[serial] = np.add.reduceat(moves[:, :, None] * moves[:, None, :], starts[serial])
    bias[serial] = np.add.reduceat(inflation - identity, starts[serial])
    return replace(covariance, whitened=whitened, bias=bias), unserved
