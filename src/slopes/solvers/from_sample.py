"""Least squares by conjugate gradient on the rows, whitened by the moments of a sample of them.

All the rows curve the cost at least as much as the sample's do, so no direction can hide.
"""

from __future__ import annotations

from slopes.descent.penalised import minimise_quadratic
from slopes.hessians.rough import MOST_INFLATION
from slopes.hessians.sampled import SampledData
from slopes.moments.margins import through_means
from slopes.moments.whiten import factor
from slopes.solvers.specification import Solution, Specification

_TOLERANCE = 5e-7
"""The coefficients of float32 rows are rounded to float32."""
_MOST_STEPS = 50
"""So many passes cost as much as exact moments."""


def fit_from_sample(data: SampledData, spec: Specification) -> Solution | None:
    """None if the sample does not serve."""
    moments, penalty = data.moments, spec.penalty * data.moments.weight
    xx, xy, _ = data.few.normal_equations(spec.intercept)
    scale = moments.weight / data.few.weight
    whitening = factor(xx * scale, penalty.l2)
    if not whitening.is_within(MOST_INFLATION):
        return None
    form, start = data.quadratic_form(spec.intercept), whitening.solve(xy * scale)
    with data.limit_blas():
        run = minimise_quadratic(form, penalty, start, _TOLERANCE, 0, whitening, _MOST_STEPS)
    solution = Solution(through_means(moments, run.point.w, spec.intercept), (run,), whitening)
    return solution if solution.converged else None
