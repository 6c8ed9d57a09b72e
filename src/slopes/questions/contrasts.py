"""Contrasts, which are sums of multiples of the coefficients, and how sure each one is.

Here a contrast is a row of a sparse matrix, over the fitted line's level and slopes. Those are
centred, so they keep the digits that the reported coefficients would lose.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from slopes.compute.arrays import Floats
from slopes.inference.covariance import Covariance
from slopes.inference.distributions import t_pvalue, t_quantiles
from slopes.inference.freedom import Freedoms
from slopes.results.fit import FitResult

Contrasts: TypeAlias = Any
"""A SciPy CSR array."""

ABSORBED = "it depends on levels that were absorbed, and those have no standard errors"
NO_VARIANCE = (
    "the rows or clusters are too few for it, or leave no noise to measure (see the fit's warnings)"
)
CANCELLED = 1e-8
"""A sum under this share of its terms is taken to be zero."""


@dataclass(frozen=True)
class Estimates:
    """A value for each contrast. NaN marks one that has no standard error."""

    value: Floats
    stderr: Floats
    freedom: Floats

    @classmethod
    def along(
        cls, directions: Floats, values: Floats, covariance: Covariance, freedoms: Freedoms
    ) -> Estimates:
        freedom, stderr = freedoms.along(directions), np.sqrt(covariance.variances(directions))
        return cls(values, np.where(np.isnan(freedom), np.nan, stderr), freedom)

    @property
    def p(self) -> Floats:
        with np.errstate(all="ignore"):
            return t_pvalue(self.freedom, self.value / self.stderr)

    def bounds(self, level: float) -> tuple[Floats, Floats]:
        margin = t_quantiles(self.freedom, (1 + level) / 2) * self.stderr
        return self.value - margin, self.value + margin


def covariance_of(model: FitResult) -> Covariance:
    """If the fit has none, or its file did not keep it, the error says so."""
    covariance = model.uncertainty.covariance if model.uncertainty else None
    if covariance is None:
        model.covariance()
    assert covariance is not None
    return covariance


def estimated(model: FitResult, values: Floats, contrasts: Contrasts) -> Estimates:
    """The errors of some `values`, each of which moves with the fit as its contrast does."""
    stderr, freedom = np.full((2, len(values)), np.nan)
    sure = model.uncertainty
    if sure is not None and sure.covariance is not None:
        known = np.flatnonzero(covered(model, contrasts))
        directions = directions_of(model, contrasts[known])
        own = Estimates.along(directions, values[known], sure.covariance, freedoms_of(model))
        stderr[known], freedom[known] = own.stderr, own.freedom
    of_smear = contrasts[:, [0]].toarray()[:, 0] * model.predictor.smear_error
    return Estimates(values, np.hypot(stderr, of_smear), freedom)


def freedoms_of(model: FitResult) -> Freedoms:
    assert model.uncertainty is not None
    return model.uncertainty.freedoms(model.design, model.predictor.line.anchor)


def covered(model: FitResult, contrasts: Contrasts) -> NDArray[np.bool_]:
    """Which contrasts are of only such terms as the covariance has."""
    lacking = np.ones(contrasts.shape[1])
    lacking[covariance_of(model).terms] = 0
    return abs(contrasts) @ lacking == 0


def has_whole_covariance(model: FitResult) -> bool:
    covariance = model.uncertainty.covariance if model.uncertainty else None
    whole = not model.design.effects
    return whole and covariance is not None and len(covariance.terms) == len(model.estimates)


def directions_of(model: FitResult, contrasts: Contrasts) -> Floats:
    """Those of `covered` contrasts, in whitened variables."""
    covariance = covariance_of(model)
    return contrasts[:, covariance.terms] @ covariance.root


def without_estimate(model: FitResult) -> NDArray[np.bool_]:
    """Which of the intercept and the slopes were dropped, or are not identified."""
    lacking = np.isnan(model.estimates)
    lacking[1:][list(model.redundant)] = True
    return lacking


def estimable(model: FitResult, contrasts: Contrasts) -> NDArray[np.bool_]:
    """Which contrasts all the equally good fits are known to agree on.

    It is for those that involve a coefficient `without_estimate`: for others, rounding decides.
    """
    space = model.predictor.row_space
    if space is None or model.separated:
        return np.zeros(contrasts.shape[0], dtype=np.bool_)
    of_level = (model.predictor.line.anchor - space.centre) @ space.normals
    normals = np.vstack([of_level, space.normals])
    return (abs(contrasts @ normals) <= CANCELLED * (abs(contrasts) @ abs(normals))).all(axis=1)
