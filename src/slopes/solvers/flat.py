"""A family's flat line: the fit of the intercept alone, beside any offset."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from slopes.compute.arrays import Floats, widened
from slopes.hessians.data import Data
from slopes.losses.protocol import Family, Loss
from slopes.rows.block import Block


@dataclass(frozen=True)
class Flat:
    mean: float
    """The target's."""
    level: float
    """The best, if there is no offset or the loss is Poisson's. Otherwise it is near that."""
    on_limit: bool
    """Whether every target is, so that no level is best."""

    @classmethod
    def of(cls, data: Data, family: Family) -> Flat:
        mean, of_offset, (low, high) = float(data.moments.mean[-1]), 0.0, family.limits
        if data.rows.has_offset:
            sums = data.rows.reduce(partial(_with_offset, family)) / data.moments.weight
            mean, offset, at_offset = sums.tolist()
            of_offset = family.link(at_offset) if low < at_offset < high else offset
        on_limit = not low < mean < high
        return cls(mean, (0.0 if on_limit else family.link(mean)) - of_offset, on_limit)


def _with_offset(family: Family, block: Block) -> Floats:
    offset = block.X.offset
    return np.array([block.total(each) for each in (widened(block.y), offset, family.mean(offset))])


def flat_level(data: Data, loss: Loss) -> float:
    """That of the line which predicts the target's mean, under any loss."""
    return Flat.of(data, loss.family).level if loss.family else float(data.moments.mean[-1])
