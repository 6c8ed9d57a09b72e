"""What the rows say of a fitted line: its standard errors, its residuals and its weak points."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slopes.arrays import Floats
from slopes.formula.design import Design
from slopes.inference.audit import Influence, Residuals
from slopes.inference.leverage import Basis
from slopes.intake.matrices import ArrayDesign

AnyDesign = Design | ArrayDesign


@dataclass(frozen=True)
class Uncertainty:
    kind: str
    """One of "robust" (HC3), "hc1", "classical" and "cluster"."""
    stderr: Floats
    """The intercept's first. NaN where there is none."""
    freedom: float
    f: float | None = None
    tested: int = 0
    """How many slopes the F statistic tests."""


@dataclass(frozen=True)
class Evidence:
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


def reported(design: AnyDesign, anchor: Floats, fitted: Floats) -> Floats:
    """From rows that belong to the level and the slopes, to those of the reported coefficients."""
    plain = fitted.copy()
    plain[..., 0, :] -= np.vecmat(anchor, fitted[..., 1:, :])
    result = plain.copy()
    for k, multiples in design.conversion.items():
        result[..., k, :] = sum(float(m) * plain[..., j, :] for j, m in multiples.items())
    return result
