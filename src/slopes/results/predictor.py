"""From inputs to predictions and bounds, and back to the target's own units."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from slopes.compute.arrays import Array, Floats, beside, namespace, on_host
from slopes.data.matrices import AnyDesign
from slopes.formula.arithmetic import own_quantity, undo
from slopes.formula.design import Design
from slopes.formula.expression import Call, tree, walk
from slopes.inference.intervals import Calibration
from slopes.inference.leverage import Basis
from slopes.inference.null_space import RowSpace
from slopes.inference.residual_pass import Residuals
from slopes.rows.line import Line
from slopes.rows.matrix import Matrix
from slopes.rows.source import Held, grain_for

Columns: TypeAlias = dict[str, Floats]
"""Each row's "prediction" and, with an interval, its "lower" and "upper"."""


@dataclass(frozen=True)
class Predictor:
    """All that predicting needs, beside the design."""

    line: Line
    root: Floats | None = None
    """Whitens (1, x − anchor) for a row of average weight, which gives its leverage."""
    calibration: Calibration | None = None
    smear: float = 0.0
    """A transformed target is undone at the fit ± this, and the two are averaged."""
    row_space: RowSpace | None = None
    """Where some columns always went together, the rows for which there is a prediction."""

    def columns(self, X: Matrix, level: float | None) -> dict[str, Array]:
        """On the scale of the fit."""
        fitted = self.line.predict(X)
        if self.row_space is not None:
            fitted = namespace(fitted).where(self.row_space.outside(X), np.nan, fitted)
        if level is None:
            return {"prediction": fitted}
        assert self.calibration is not None
        leverage = (
            np.zeros(1) if self.root is None else Basis(self.line.anchor, self.root).leverage(X)
        )
        lower, upper = self.calibration.bounds(on_host(fitted), on_host(leverage), level)
        return {
            "prediction": fitted,
            "lower": beside(lower, fitted),
            "upper": beside(upper, fitted),
        }


def smearing(design: AnyDesign, sample: Residuals | None, rmse: float) -> float:
    """The spread that makes an undone log or square root right on average, not just in the middle.

    It is the d at which the fit ± d, undone, sums to what the sample's targets do.
    """
    if not isinstance(design, Design):
        return 0.0
    target = tree(design.formula.target)
    steps = set(walk(target)) - set(walk(own_quantity(target)))
    curved = {node.function for node in steps if isinstance(node, Call)} - set("+-*/I") - {"negate"}
    if not curved or curved - {"log", "sqrt", "^"}:
        return 0.0
    if sample is None or not len(sample):  # With no residuals to go by, take them to be Gaussian.
        return float(np.arccosh(np.exp(min(rmse**2 / 2, 700)))) if "log" in curved else rmse
    plain = undo(target, sample.fitted).sum()
    lack = undo(target, sample.fitted + sample.residual).sum() - plain
    smear = rmse
    for _ in range(8):  # What smearing adds grows about as its square.
        added = own_units(design, sample.fitted, smear).sum() - plain
        if not (np.isfinite(added) and added * lack > 0):
            return 0.0
        smear *= float(lack / added) ** (0.5 if smear < 2 or "log" not in curved else 1 / smear)
    return smear


def own_units(design: Design, fitted: Floats, smear: float) -> Floats:
    target = tree(design.formula.target)
    if not smear:
        return undo(target, fitted)
    return (undo(target, fitted - smear) + undo(target, fitted + smear)) / 2


@dataclass(frozen=True)
class _Run:
    """Consecutive row numbers, as a part that a store can cut."""

    positions: range

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, rows: Any) -> _Run:
        return _Run(self.positions[rows])


def in_slices(work: Callable[[slice], dict[str, Array]], count: int, width: int) -> Columns:
    """Do the work a slice at a time, side by side, and join the results."""
    if count <= grain_for(width):
        with np.errstate(all="ignore"):
            return work(slice(0, count))
    with np.errstate(all="ignore"):
        columns = {name: np.empty(count) for name in work(slice(0, 1))}

    def fill(run: _Run) -> None:
        rows = slice(run.positions.start, run.positions.stop)
        for name, values in work(rows).items():
            columns[name][rows] = values

    Held([_Run(range(count))]).reduce(fill, grain_for(width), threaded=True)
    return columns
