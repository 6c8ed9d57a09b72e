"""What the rows say of a fitted line: its standard errors, its residuals and its weak points."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from slopes.compute.arrays import Floats, Indices
from slopes.data.matrices import AnyDesign
from slopes.formula.design import Design
from slopes.hessians.data import Data
from slopes.inference.calibrate import Trials
from slopes.inference.contrasts import Rebased, rebased_slopes, with_rebased
from slopes.inference.covariance import Covariance, reported_directions
from slopes.inference.deviance import Deviance
from slopes.inference.heldout import Refitted
from slopes.inference.leverage import Basis
from slopes.inference.residuals import Residuals
from slopes.inference.sandwich import Sandwich
from slopes.inference.serial import Serial
from slopes.inference.uncertainty import Uncertainty
from slopes.inference.whitened import Influence
from slopes.rows.line import Line
from slopes.selection.folds import HeldOutBy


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
    heldout_by: HeldOutBy = "rows"
    sample: Residuals | None = None
    trials: Trials | None = None
    """What prediction intervals are calibrated on."""
    mean_log_weight: float = 0.0
    """Of the weights, scaled to average 1."""
    streak: float = 0.0
    """The scores' correlation from one row to the next, if it was looked for."""
    serial: Serial | None = None
    cluster_leverage: float = np.inf
    """The most that any one cluster has, if that is known."""
    influence: Influence | None = None
    alone: int = 0
    """How many rows have a coefficient to themselves."""
    curved: int | None = None
    """The column against which the residuals bend."""
    tied: bool = False
    """Whether a robust fit passes through so many rows that it can have no standard errors."""
    deviance: Deviance | None = None
    """Of a family's fit. Its `squares`, `heldout` and `sample` are on the scale of the mean."""
    events: int | None = None
    """As in `OnMeanScale`."""

    def after(self, refits: Refitted | None, widens: bool = True) -> Inference:
        """With the held-out error and the trials of these, if there are any."""
        if refits is None:
            return self
        trials = Trials(refits.sample, refits.draws, widens)
        deviance = self.deviance and replace(self.deviance, heldout=refits.mean_deviance)
        return replace(
            self, heldout=refits.mean_square, heldout_by=refits.by, trials=trials, deviance=deviance
        )


def holds_constant(design: AnyDesign, data: Data) -> bool:
    """Whether the fit has an intercept, or columns that add up to one."""
    return design.intercept or levels_make_constant(design) or data.spans_constant()


def levels_make_constant(design: AnyDesign) -> bool:
    """Whether some term of categories alone has a column for each of its levels."""
    if not isinstance(design, Design):
        return False
    categorical = (span for span in design.spans if len(span.levels) == len(span.term))
    return any(design.has_every_level(span) for span in categorical)


@dataclass(frozen=True)
class Estimands:
    """The coefficients that are to have standard errors, and the sums of them that are kept."""

    design: AnyDesign
    terms: Indices
    root: Floats
    """As in `Covariance`."""
    sums: list[Rebased]
    directions: Floats
    """Of each coefficient, and then of each sum."""

    @classmethod
    def of(cls, design: AnyDesign, anchor: Floats, root: Floats) -> Estimands:
        """Sums are kept where there is one fit."""
        sums = rebased_slopes(design) if root.ndim == 2 else []
        terms = np.arange(design.width + 1)
        directions = with_rebased(reported_directions(design, anchor, root, terms), sums)
        return cls(design, terms, root, sums, directions)

    def __getitem__(self, group: int) -> Estimands:
        return replace(self, root=self.root[group], directions=self.directions[group])

    def covariance(self, sandwich: Sandwich) -> Covariance:
        whitened = (sandwich.whitened + sandwich.whitened.mT) / 2
        return Covariance(
            self.terms, self.root, whitened, sandwich.bias, sandwich.lost, sandwich.clusters
        )

    def uncertainty(self, kind: str, sandwich: Sandwich, data: Data, line: Line) -> Uncertainty:
        """The standard errors and, if every slope has one, the test that they are all zero."""
        covariance, freedom = self.covariance(sandwich), float(sandwich.freedom)
        stderr, own, of_sums = covariance.stderr(self.design, line.anchor), None, {}
        if sandwich.own_freedom is not None:
            # A term that was dropped has no direction, and takes no freedom from any other.
            found = np.where(self.directions.any(axis=1), sandwich.own_freedom, freedom)
            own = np.full(len(stderr), np.nan)
            own[self.terms], summed = found[: len(self.terms)], found[len(self.terms) :]
            stderr[np.isnan(own)] = np.nan
            of_sums = dict(zip(self.sums, summed.tolist(), strict=True))
        f, tested = None, 0
        if not np.isnan(stderr[1:]).any():
            f, tested = _overall_test(covariance, self.design, data, line.slopes)
        return Uncertainty(kind, stderr, freedom, f, tested, covariance, own, of_sums)


def _overall_test(
    covariance: Covariance, design: AnyDesign, data: Data, slopes: Floats
) -> tuple[float | None, int]:
    """Wald's F against a flat fit, or None where it has no value; and how many slopes it tests."""
    root, others = covariance.root[1:, 1:], None
    if not design.intercept and holds_constant(design, data):
        constant = data.moments.mean[:-1] @ root
        others = np.linalg.qr(constant[:, None], mode="complete")[0][:, 1:]

    def project(matrix: Floats) -> Floats:
        return matrix[1:] if others is None else others.T @ matrix[1:]

    gaps = project(covariance.whitened_slopes(slopes))
    return covariance.wald(project, gaps) if len(gaps) else None, len(gaps)
