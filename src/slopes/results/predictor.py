"""From inputs to predictions and bounds, and back to the target's own units."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slopes.compute.arrays import Array, Floats, beside, namespace, on_host
from slopes.compute.deferred import Deferred
from slopes.data.matrices import AnyDesign
from slopes.formula.arithmetic import growths, log_of_base, own_quantity, undo
from slopes.formula.design import Design
from slopes.formula.expression import Call, tree, written
from slopes.formula.terms import Formula
from slopes.inference.intervals import Calibration
from slopes.inference.leverage import Basis
from slopes.inference.null_space import RowSpace
from slopes.inference.residuals import Residuals
from slopes.losses.protocol import Family, Loss
from slopes.results.forecast import Forecast
from slopes.rows.line import Line
from slopes.rows.matrix import Matrix


@dataclass(frozen=True)
class Predictor:
    """All that predicting needs, beside the design."""

    line: Line
    root: Floats | None = None
    """Whitens (1, x − anchor) for a row of average weight, which gives its leverage."""
    calibrating: Deferred[Calibration] | None = None
    smear: float = 0.0
    """A transformed target is undone at the fit ± this, and the two are averaged."""
    row_space: RowSpace | None = None
    """Where some columns always went together, the rows for which there is a prediction."""
    smear_error: float = 0.0
    """The standard error of what the smear adds to a prediction, as a shift of the fit."""
    family: Family | None = None
    """Its link is undone in place of any transform: a prediction is the mean of the target."""
    finite_space: RowSpace | None = None
    """Where some rows were separated, the rows for which there are bounds."""

    def own_units(self, design: AnyDesign, fitted: Array) -> Array:
        """The prediction, from the fitted value."""
        return self.family.mean(fitted) if self.family else own_units(design, fitted, self.smear)

    def bounded(self, prediction: Array, X: Matrix, one: Floats, other: Floats) -> Forecast:
        """Undoing a falling function of the target, such as -y, swaps the ends."""
        ends = np.array([np.minimum(one, other), np.maximum(one, other)])
        if self.finite_space is not None:
            ends[:, on_host(self.finite_space.outside(X)) != 0] = np.nan
        return Forecast(prediction, *(beside(end, prediction) for end in ends))

    @property
    def calibration(self) -> Calibration | None:
        return None if self.calibrating is None else self.calibrating.get()

    def why_no_bounds(self) -> str:
        """It is empty if there are some."""
        if self.family and self.family.variance_power is None:
            return (
                "A new yes or no has no interval but its probability. For the bounds of that, "
                'give kind="mean", or --kind mean.'
            )
        return (
            ""
            if self.calibrating
            else "This fit passes through every row, so it can give no interval."
        )

    def forecast(
        self,
        design: AnyDesign,
        X: Matrix,
        level: float | None = None,
        weights: Floats | None = None,
    ) -> Forecast:
        """In the target's own units, where X is.

        Bounds need a `level` and a calibration. In a weighted fit they use the rows' `weights`.
        """
        with np.errstate(all="ignore"):
            fitted = self.line.predict(X)
            if self.row_space is not None:
                fitted = namespace(fitted).where(self.row_space.outside(X), np.nan, fitted)
            prediction = self.own_units(design, fitted)
            if level is None or self.calibration is None:
                return Forecast(prediction)
            ends = self.calibration.bounds(X, on_host(fitted), self._leverage(X), level, weights)
            one, other = ends if self.family else (own_units(design, end) for end in ends)
            return self.bounded(prediction, X, one, other)

    def _leverage(self, X: Matrix) -> Floats:
        if self.root is None:
            return np.zeros(1)
        return on_host(Basis(self.line.anchor, self.root).leverage(X))


def smearing(design: AnyDesign, sample: Residuals | None, rmse: float) -> float:
    """The spread that makes an undone log or square root right on average, not just in the middle.

    It is the d at which the fit ± d, undone, sums to what the sample's targets do.
    """
    if not isinstance(design, Design):
        return 0.0
    target = tree(design.formula.target)
    bends = growths(target)
    if not bends or "other" in bends:
        return 0.0
    exponential, rate = "exponential" in bends, log_of_base(target) or 1.0
    if sample is None or not len(sample):  # With no residuals to go by, take them to be Gaussian.
        excess = min((rate * rmse) ** 2 / 2, 700)
        return float(np.arccosh(np.exp(excess))) / rate if exponential else rmse
    plain = undo(target, sample.fitted).sum()
    lack = undo(target, sample.fitted + sample.residual).sum() - plain
    smear = rmse
    for _ in range(8):  # What smearing adds grows about as its square.
        added = own_units(design, sample.fitted, smear).sum() - plain
        if not (np.isfinite(added) and added * lack > 0):
            return 0.0
        growth = max(rate * smear, 2) if exponential else 2
        smear *= float(lack / added) ** (1 / growth)
    return smear


def smearing_error(design: AnyDesign, sample: Residuals | None, smear: float) -> float:
    """From what each row's target adds, beyond the straight line through its prediction."""
    if not smear or sample is None or len(sample) < 2:
        return 0.0
    step, fitted = 1e-4 * smear, sample.fitted
    with np.errstate(all="ignore"):
        predicted = own_units(design, fitted, smear)
        slope = (own_units(design, fitted + step, smear) - predicted) / step
        beyond = own_units(design, fitted + sample.residual) - predicted - slope * sample.residual
        error = np.sqrt(beyond.var() * len(sample)) / abs(slope.sum())
    return float(error) if np.isfinite(error) else 0.0


def own_units(design: AnyDesign, fitted: Floats, smear: float = 0.0) -> Floats:
    """From the scale of the fit to the target's own, as from log(price) to price."""
    if not isinstance(design, Design):
        return fitted
    target = tree(design.formula.target)
    if not smear:
        return undo(target, fitted)
    return (undo(target, fitted - smear) + undo(target, fitted + smear)) / 2


def predicted_name(formula: Formula, loss: Loss) -> str:
    """What a prediction is of: price for log(price), but under a link the target as written."""
    target = tree(formula.target)
    if loss.family is None:
        return written(own_quantity(target), str)
    return written(
        target.arguments[0] if isinstance(target, Call) and target.function == "I" else target, str
    )
