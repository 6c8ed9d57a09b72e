"""A penalised fit's slopes along a range of strengths."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from slopes.compute.arrays import Floats
from slopes.fitting.problem import specification
from slopes.hessians.dense import DenseData
from slopes.hessians.kinds import read
from slopes.results.fit import FitResult
from slopes.rows.block import Block, hold
from slopes.solvers.choose import solve_path, strengths_to_try

_BEYOND = 30
"""The path goes on to a penalty this many times weaker than the fit's. Weak ones are slow."""


@dataclass(frozen=True)
class PenaltyPath:
    strengths: Floats
    """Strongest first. The fit's own is among them."""
    slopes: Floats
    """Strengths by columns, each for one standard deviation of its column."""
    of_all_rows: bool
    """Whether it comes from the moments of the fit's own rows, and not from the sample."""


def penalty_path(model: FitResult, sample: Block) -> PenaltyPath:
    assert model.strength
    rows, moments = hold(sample), model.moments
    data = read(rows) if moments is None else DenseData(rows, moments, whole=False)
    spec = specification(data, model.design, model.options, 1.0)
    spec = replace(spec, method="auto", any_order=False)
    tried = strengths_to_try(data, spec, model.options.lasso_share)
    weakest = model.strength / _BEYOND
    strengths = np.unique([*tried[tried > weakest], model.strength, weakest])[::-1]
    with data.limit_blas():
        slopes = np.array([line.slopes for line in solve_path(data, spec, strengths)])
    spread = np.sqrt(data.moments.squares[:-1] / data.moments.weight)
    return PenaltyPath(strengths, slopes * spread, of_all_rows=moments is not None)
