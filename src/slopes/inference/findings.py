"""What the rows say of a fitted line: its standard errors, its residuals and its weak points."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slopes.compute.arrays import EPSILON, Floats
from slopes.data.matrices import AnyDesign
from slopes.formula.design import Design
from slopes.inference.covariance import Uncertainty
from slopes.inference.leverage import Basis
from slopes.inference.residual_pass import Influence, Residuals
from slopes.inference.sandwich import overall_f
from slopes.moments.implicit import AnyMoments
from slopes.moments.moments import Moments
from slopes.moments.whiten import Whitening, whiten


@dataclass(frozen=True)
class Inference:
    squares: float
    """Σ weight residual²"""
    parameters: float
    """How many were in effect fitted. A ridge penalty makes each count for less than one."""
    basis: Basis | None
    uncertainty: Uncertainty | None = None
    heldout: float | None = None
    """The mean squared error on rows left out of the fit."""
    sample: Residuals | None = None
    influence: Influence | None = None
    alone: int = 0
    """How many rows have a coefficient to themselves."""
    curved: int | None = None
    """The column against which the residuals bend."""
    tied: bool = False
    """Whether a robust fit passes through so many rows that it can have no standard errors."""


def holds_constant(design: AnyDesign, moments: AnyMoments) -> bool:
    """Whether the fit has an intercept, or columns that add up to one."""
    if design.intercept or levels_make_constant(design):
        return True
    mean = moments.mean[:-1]
    if not isinstance(moments, Moments):
        return bool(mean[moments.squares[:-1] == 0].any())
    for mix in whiten(moments, None, intercept=True).redundant.values():
        squares = mix @ moments.cross[:-1, :-1] @ mix + EPSILON * moments.squares[:-1] @ mix**2
        if squares < 1e-12 * moments.weight * (mean @ mix) ** 2:
            return True
    return False


def levels_make_constant(design: AnyDesign) -> bool:
    """Whether some term of categories alone has a column for each of its levels."""
    if not isinstance(design, Design):
        return False
    categorical = (span for span in design.spans if len(span.levels) == len(span.term))
    return any(design.has_every_level(span) for span in categorical)


def tested_slopes(
    design: AnyDesign, moments: Moments, whitening: Whitening, slopes: Floats, covariance: Floats
) -> tuple[float | None, int]:
    """Wald's F against a flat fit, and how many slopes it tests. `covariance` is whitened."""
    whitened = (moments.normal_equations(design.intercept)[0] @ slopes) @ whitening.root
    if not design.intercept and holds_constant(design, moments):
        constant = moments.mean[:-1] @ whitening.root
        others = np.linalg.qr(constant[:, None], mode="complete")[0][:, 1:]
        whitened, covariance = whitened @ others, others.T @ covariance @ others
    return overall_f(whitened, covariance), len(whitened)
