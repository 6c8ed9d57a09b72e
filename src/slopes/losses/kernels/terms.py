"""A family's terms in one loop, where array calls would take a dozen."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from numba.extending import register_jitable

import slopes.losses.kernels.elementary  # noqa: F401
from slopes.compute.arrays import Floats
from slopes.compute.jit import compiled
from slopes.losses.protocol import Family, Formulas, RowTerms


def compiled_terms(family: Family, y: Floats, prediction: Floats) -> RowTerms:
    terms = RowTerms(*np.empty((3, len(y))))
    y = np.require(y, np.float64, ["C", "W"])  # One type of array needs one compilation.
    _loop_of(family.formulas)(y, prediction, family.variance_power or 0.0, *terms)
    return terms


@cache
def _loop_of(formulas: Formulas) -> Any:
    register_jitable(error_model="numpy", forceinline=True)(formulas)

    @compiled()
    def loop(
        y: Floats,
        prediction: Floats,
        power: float,
        cost: Floats,
        gradient: Floats,
        curvature: Floats,
    ) -> None:
        for i in range(len(y)):
            cost[i], gradient[i], curvature[i] = formulas(y[i], prediction[i], power)

    return loop
