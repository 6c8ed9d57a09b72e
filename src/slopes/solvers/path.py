"""Squared fits along a range of penalty strengths, for less than each would cost alone."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from slopes.compute.arrays import Floats
from slopes.descent.penalised import minimise_quadratic
from slopes.descent.quadratic import QuadraticForm
from slopes.hessians.data import Data
from slopes.hessians.dense import DenseData
from slopes.losses.penalty import Penalty
from slopes.moments.margins import through_means
from slopes.moments.whiten import factor
from slopes.rows.line import Line
from slopes.solvers.specification import Specification
from slopes.solvers.ties import shortest_tie

PATH_TOLERANCE = 1e-6
"""The fits on a path only choose a strength. The fit at that strength is done in full."""
_STRIDE_COLUMNS = 64
"""With more slopes in use, hardly two strengths have the same signs."""
_WELL_APART = 1e6


def flattening_strength(data: Data, spec: Specification) -> float:
    """The least multiple of the lasso penalty that holds a squared fit's slopes at 0."""
    return spec.penalty.flattening(data.quadratic_form(spec.intercept).slope / data.moments.weight)


def ridge_path(data: DenseData, spec: Specification, strengths: Floats) -> list[Line]:
    """One decomposition serves every strength."""
    xx, xy, _ = data.moments.normal_equations(spec.intercept)
    curvatures, basis = ridge_spectrum(xx, spec.penalty.l2 * data.moments.weight)
    return _lines(data, spec, (xy @ basis / (curvatures + strengths[:, None])) @ basis.T)


def warm_path(data: Data, spec: Specification, strengths: Floats) -> list[Line]:
    """Given strongest first, each descent starts close to its own minimum."""
    form, penalty = data.quadratic_form(spec.intercept), spec.penalty * data.moments.weight
    slopes, w = np.empty((len(strengths), data.rows.width)), np.zeros(data.rows.width)
    k, takes_strides = 0, data.lasting_moments is not None and not spec.breaks_ties
    while k < len(strengths):
        point = minimise_quadratic(form, penalty * strengths[k], w, PATH_TOLERANCE).point
        # Where one strength changes many signs, the next will change some too.
        calm = np.count_nonzero(np.sign(point.w) != np.sign(w)) <= 1
        slopes[k] = w = point.w
        if spec.breaks_ties:
            own = replace(spec, penalty=spec.penalty * strengths[k], rough=True)
            slopes[k] = shortest_tie(data, own, w, -point.gradient)
        k += 1
        if takes_strides and calm and np.count_nonzero(w) <= _STRIDE_COLUMNS:
            further = _while_signs_hold(form, penalty, w, strengths[k:])
            slopes[k : k + len(further)] = further
            k += len(further)
            w = slopes[k - 1]
    return _lines(data, spec, slopes)


def _while_signs_hold(
    form: QuadraticForm, penalty: Penalty, w: Floats, strengths: Floats
) -> Floats:
    """The minima at the first of these strengths, for as long as they have the signs of `w`.

    With its signs known, the penalty is smooth. So one whitened step serves each strength.
    """
    support = np.flatnonzero(w)
    signs, own, among = np.sign(w[support]), penalty[support], form.hessian.block(support)
    whitening = factor(among, 0.0)
    if not whitening.is_within(_WELL_APART):
        return np.empty((0, len(w)))
    basis, ridge = whitening.root, np.zeros(len(support))
    if own.l2.any():
        ridge, turn = np.linalg.eigh((basis.T * own.l2) @ basis)
        basis = basis @ turn
    multiples, slopes = strengths[:, None], np.zeros((len(strengths), len(w)))
    pulls = -form.slope[support] - multiples * (signs * own.l1)
    slopes[:, support] = (pulls @ basis / (1 + multiples * ridge)) @ basis.T
    holds = penalty.pull(form.slope + form.hessian.dot(slopes)) <= multiples * penalty.l1
    holds[:, support] = slopes[:, support] * signs > 0
    return slopes[: np.argmin(np.append(holds.all(axis=1), False))]


def _lines(data: Data, spec: Specification, slopes: Floats) -> list[Line]:
    flat = through_means(data.moments, np.zeros(data.rows.width), spec.intercept)
    levels = np.full(len(slopes), flat.level)
    if spec.intercept:
        levels -= slopes @ (data.moments.mean[:-1] - flat.anchor)
    return [Line(flat.anchor, *fit) for fit in zip(levels.tolist(), slopes, strict=True)]


def ridge_spectrum(H: Floats, l2: Floats) -> tuple[Floats, Floats]:
    """Curvatures and a basis in which H + s diag(l2) is diag(curvatures + s), whatever s.

    So one decomposition whitens the cost at every strength. Level directions are left out.
    """
    scale = np.sqrt(np.maximum(H.diagonal(), 1e-300))
    values, vectors = np.linalg.eigh(H / np.outer(scale, scale))
    curved = values > 1e-14 * values.max(initial=0)
    inverse_root = np.divide(1, np.sqrt(l2), out=np.zeros_like(l2), where=l2 > 0)
    # Going by the square root of H keeps the small curvatures when columns differ in scale.
    square_root = (vectors[:, curved] * np.sqrt(values[curved])).T * (scale * inverse_root)
    _, singular, directions = np.linalg.svd(square_root, full_matrices=False)
    return singular**2, directions.T * inverse_root[:, None]
