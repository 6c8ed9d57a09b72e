"""The fits along a range of penalty strengths, and their held-out errors."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from slopes.compute.arrays import Floats
from slopes.descent.penalised import minimise_quadratic
from slopes.descent.quadratic import QuadraticForm
from slopes.losses.squared import Squared
from slopes.moments.implicit import through_means
from slopes.moments.moments import Moments
from slopes.moments.whiten import whiten
from slopes.rows.line import Line
from slopes.selection.folds import Fold, mean_errors
from slopes.solvers.choose import solve
from slopes.solvers.problem import Data, Specification
from slopes.solvers.ties import shortest_tie

PATH_TOLERANCE = 1e-6
"""The fits on a path only choose a strength. The fit at that strength is done in full."""


def flattening_strength(data: Data, spec: Specification) -> float:
    """The least multiple of the goal's lasso penalty that holds a squared fit's slopes at 0."""
    pull = (
        spec.penalty.pull(QuadraticForm.of(data.moments, spec.intercept).slope)
        / data.moments.weight
    )
    l1 = spec.penalty.l1
    return float(np.divide(pull, l1, out=np.zeros_like(l1), where=l1 > 0).max(initial=0))


def heldout_errors(folds: Iterable[Fold], spec: Specification, strengths: Floats) -> Floats:
    """Strengths by folds: the held-out error under each multiple of the goal's penalty."""
    errors = []
    for fold in folds:
        with fold.train.limit_blas():
            own = replace(spec, any_order=spec.breaks_ties and _has_new_rows(fold, spec.intercept))
            errors.append(mean_errors(fold.test, path(fold.train, own, strengths), spec.loss))
    return np.column_stack(errors)


def _has_new_rows(fold: Fold, intercept: bool) -> bool:
    """Whether lines that fit the training rows alike may differ on the held-out ones."""
    train, test = fold.train.moments, fold.test.moments
    if not (isinstance(train, Moments) and isinstance(test, Moments)):
        return True
    before, after = (len(whiten(m, None, intercept).redundant) for m in (train, train + test))
    return after < before


def path(data: Data, spec: Specification, strengths: Floats) -> list[Line]:
    """The fit at each strength. Given strongest first, each starts close to its own minimum."""
    if not isinstance(spec.loss, Squared):
        specs = (replace(spec, penalty=spec.penalty * s, rough=True) for s in strengths)
        return [solve(data, own).line for own in specs]
    form, penalty = (
        QuadraticForm.of(data.moments, spec.intercept),
        spec.penalty * data.moments.weight,
    )
    if penalty.smooth and not data.wide:
        curvatures, basis = ridge_spectrum(form.hessian, penalty.l2)
        slopes = (-(form.slope @ basis) / (curvatures + strengths[:, None])) @ basis.T
    else:
        slopes, w = np.empty((len(strengths), data.rows.width)), np.zeros(data.rows.width)
        for k, strength in enumerate(strengths):
            point = minimise_quadratic(form, penalty * strength, w, PATH_TOLERANCE).point
            slopes[k] = w = point.w
            if spec.breaks_ties:
                own = replace(spec, penalty=spec.penalty * strength, rough=True)
                slopes[k] = shortest_tie(data, own, w, -point.gradient)
    flat = through_means(data.moments, np.zeros(data.rows.width), spec.intercept)
    levels = flat.level - slopes @ (data.moments.mean[:-1] - flat.anchor) * spec.intercept
    return [Line(flat.anchor, *fit) for fit in zip(levels.tolist(), slopes, strict=True)]


def ridge_spectrum(H: Floats, l2: Floats) -> tuple[Floats, Floats]:
    """Curvatures and a basis in which H + s diag(l2) is diag(curvatures + s), whatever s.

    So one decomposition whitens the bowl of every strength. Level directions are left out.
    """
    scale = np.sqrt(np.maximum(H.diagonal(), 1e-300))
    values, vectors = np.linalg.eigh(H / np.outer(scale, scale))
    curved = values > 1e-14 * values.max(initial=0)
    inverse_root = np.divide(1, np.sqrt(l2), out=np.zeros_like(l2), where=l2 > 0)
    # Going by the square root of H keeps the small curvatures when columns differ in scale.
    square_root = (vectors[:, curved] * np.sqrt(values[curved])).T * (scale * inverse_root)
    _, singular, directions = np.linalg.svd(square_root, full_matrices=False)
    return singular**2, directions.T * inverse_root[:, None]
