"""What the rows say of a fitted line: its standard errors, its residuals and its weak points."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slopes.compute.arrays import Floats
from slopes.data.matrices import AnyDesign
from slopes.formula.design import Design
from slopes.hessians.data import Data
from slopes.inference.covariance import Covariance, Uncertainty
from slopes.inference.leverage import Basis
from slopes.inference.residual_pass import Residuals
from slopes.inference.standard_errors import Errors
from slopes.inference.whitened import Influence
from slopes.moments.whiten import factor
from slopes.rows.line import Line


@dataclass(frozen=True)
class Inference:
    squares: float
    """Σ weight residual²"""
    parameters: float
    """How many were in effect fitted. A ridge penalty makes each count for less than one."""
    basis: Basis | None
    """It gives the leverages. Without it, few terms have standard errors, or none."""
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


def holds_constant(design: AnyDesign, data: Data) -> bool:
    """Whether the fit has an intercept, or columns that add up to one."""
    return design.intercept or levels_make_constant(design) or data.spans_constant()


def levels_make_constant(design: AnyDesign) -> bool:
    """Whether some term of categories alone has a column for each of its levels."""
    if not isinstance(design, Design):
        return False
    categorical = (span for span in design.spans if len(span.levels) == len(span.term))
    return any(design.has_every_level(span) for span in categorical)


def uncertainty_of(
    covariance: Covariance,
    errors: Errors,
    freedom: float,
    design: AnyDesign,
    data: Data,
    line: Line,
) -> Uncertainty:
    """The standard errors and, if every slope has one, the test that they are all zero."""
    stderr, f, tested = covariance.stderr(design, line.anchor), None, 0
    if len(covariance.terms) == design.width + 1:
        f, tested = _overall_test(covariance, design, data, line.slopes)
    return Uncertainty(errors.kind, stderr, errors.freedom(freedom), f, tested, covariance)


def _overall_test(
    covariance: Covariance, design: AnyDesign, data: Data, slopes: Floats
) -> tuple[float | None, int]:
    """Wald's F against a flat fit, or None where it has no value; and how many slopes it tests."""
    root, among = covariance.root[1:, 1:], covariance.whitened[1:, 1:]
    whitened = data.quadratic_form(design.intercept).hessian.dot(slopes) @ root
    if not design.intercept and holds_constant(design, data):
        constant = data.moments.mean[:-1] @ root
        others = np.linalg.qr(constant[:, None], mode="complete")[0][:, 1:]
        whitened, among = whitened @ others, others.T @ among @ others
    inverse, tested = factor(among), len(whitened)
    if not tested or among.diagonal().min() <= 0 or not 0 < inverse.inflation.max() < 1e12:
        return None, tested
    return float(inverse.norm(whitened) ** 2 / tested), tested
