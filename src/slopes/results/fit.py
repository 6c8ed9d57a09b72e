"""A fitted model."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import isnan
from typing import TYPE_CHECKING, Any

import numpy as np

from slopes.checks import check_range
from slopes.columns import Account, Batch, Field
from slopes.compute.arrays import Array, Floats
from slopes.data.matrices import ArrayDesign
from slopes.descent.loop import Status
from slopes.errors import InputError
from slopes.formula.design import Design
from slopes.inference.covariance import Uncertainty
from slopes.inference.distributions import f_pvalue, t_pvalue, t_quantile
from slopes.moments.moments import Moments
from slopes.options import Options
from slopes.results.prediction import (
    Notes,
    forecast_batch,
    forecast_table,
    input_fields,
)
from slopes.results.prediction_arrays import forecast_arrays
from slopes.results.predictor import Columns, Predictor

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Quality:
    r2: float
    adjusted_r2: float | None
    rmse: float
    heldout_rmse: float | None
    implied_constant: bool = False
    """Whether, with no intercept, the columns add up to one, so that R² is about the mean."""


@dataclass(frozen=True)
class Outcome:
    """How the descent ended."""

    status: Status
    steps: int
    optimality: float
    history: Floats


@dataclass(frozen=True, repr=False, eq=False)
class FitResult:
    """A fitted line, how sure it is, and all that predicting needs. It holds no rows."""

    design: Design | ArrayDesign
    options: Options
    predictor: Predictor
    estimates: Floats
    """The intercept, which is 0 if there is none, and then each column's coefficient.

    It is NaN where the rows do not identify it.
    """
    redundant: tuple[int, ...]
    uncertainty: Uncertainty | None
    quality: Quality
    outcome: Outcome
    rows_used: int
    dropped: dict[str, int]
    """How many rows were not used, by reason."""
    warnings: tuple[str, ...]
    strength: float | None
    """The penalty's, as given or as cross-validated."""
    scale: float | None
    """Huber's σ."""
    moments: Moments | None
    """Of all the rows so far, where `update` can use them."""
    skipped: dict[str, int] = field(default_factory=dict)
    """How many lines of the table were not data, by reason."""
    notes: tuple[str, ...] = ()
    """How the table was read."""

    def after(self, account: Account) -> FitResult:
        """This model with what reading its table came across. A misread comes before all else."""
        # A code such as -999 bends the residuals, and no polynomial is the cure for that.
        has_codes = any("--missing" in warning for warning in account.warnings)
        own = tuple(w for w in self.warnings if not (has_codes and " curves against " in w))
        return replace(
            self,
            skipped=dict(Counter(self.skipped) + Counter(account.skipped)),
            notes=tuple(dict.fromkeys(self.notes + account.notes)),
            warnings=account.warnings + own,
        )

    def without_estimates(self, unidentified: Sequence[int]) -> FitResult:
        """This model with NaN for some of its `estimates`. Its predictions are the same."""
        if not unidentified:
            return self
        blank = np.zeros(len(self.estimates))
        blank[list(unidentified)] = np.nan
        sure = self.uncertainty and replace(
            self.uncertainty, stderr=self.uncertainty.stderr + blank
        )
        return replace(self, estimates=self.estimates + blank, uncertainty=sure)

    def by_term(self, values: Floats) -> dict[str, float]:
        """Name one value for each of `estimates`, leaving out those that were not fitted."""
        absent = {j + 1 for j in self.redundant} | (set() if self.design.intercept else {0})
        pairs = enumerate(zip(("Intercept", *self.design.names), values.tolist(), strict=True))
        return {name: value for k, (name, value) in pairs if k not in absent}

    def _where_known(self, values: Floats) -> dict[str, float]:
        return {name: value for name, value in self.by_term(values).items() if not isnan(value)}

    @property
    def coef(self) -> dict[str, float]:
        """The coefficients by term: "Intercept" first, then in the formula's order.

        One that the rows do not identify is NaN, and has no standard error.
        """
        return self.by_term(self.estimates)

    @property
    def stderr(self) -> dict[str, float]:
        """The standard errors. A penalised fit has none."""
        return self._where_known(self.uncertainty.stderr) if self.uncertainty else {}

    @property
    def tvalue(self) -> dict[str, float]:
        """Each coefficient over its standard error."""
        if self.uncertainty is None:
            return {}
        with np.errstate(all="ignore"):
            stderr = self.uncertainty.stderr
            t = np.where(self.estimates == 0, 0 * stderr, self.estimates / stderr)
        return self._where_known(t)

    @property
    def pvalue(self) -> dict[str, float]:
        """The chance of a t so far from zero if the term had no effect."""
        if self.uncertainty is None:
            return {}
        t = self.tvalue
        return dict(
            zip(t, t_pvalue(self.uncertainty.freedom, list(t.values())).tolist(), strict=True)
        )

    def confint(self, level: float = 0.95) -> dict[str, tuple[float, float]]:
        """A confidence interval for each coefficient."""
        check_range("level", level, 0, 1)
        if self.uncertainty is None:
            return {}
        coef, t = self.coef, float(t_quantile(self.uncertainty.freedom, (1 + level) / 2))
        return {name: (coef[name] - t * e, coef[name] + t * e) for name, e in self.stderr.items()}

    @property
    def overall_test(self) -> tuple[float, float] | None:
        """F and its p-value, for the claim that every slope is zero."""
        sure = self.uncertainty
        if sure is None or sure.f is None:
            return None
        return sure.f, f_pvalue(sure.tested, sure.freedom, sure.f)

    @property
    def r2(self) -> float:
        """The share of the target's variation explained: about zero, if the fit has no constant."""
        return self.quality.r2

    @property
    def adjusted_r2(self) -> float | None:
        return self.quality.adjusted_r2

    @property
    def rmse(self) -> float:
        """The root mean squared residual, on the scale of the fit."""
        return self.quality.rmse

    @property
    def heldout_rmse(self) -> float | None:
        """The same, with each row left out of the fit in turn."""
        return self.quality.heldout_rmse

    @property
    def converged(self) -> bool:
        """Whether the optimality measure shows that descent reached the minimum."""
        return self.outcome.status is Status.CONVERGED

    @property
    def history(self) -> Floats:
        """The cost along the descent, at up to 100 of its steps."""
        return self.outcome.history

    def predict(self, data: Any, **reading: Any) -> Array:
        """The prediction for each row, in the target's own units.

        A row gets NaN if it has a missing value, an unseen category, or a combination of values
        that the training rows say nothing about. A `SlopesWarning` says so.
        `reading` takes `missing`, `sheet`, `decimal`, `dates` and `encoding`, as `fit` does.
        """
        return self._forecast(data, None, reading)["prediction"]

    def interval(self, data: Any, level: float = 0.9, **reading: Any) -> tuple[Array, Array]:
        """The lower and upper bounds that hold a new observation with probability `level`."""
        columns = self._forecast(data, level, reading)
        return columns["lower"], columns["upper"]

    def _forecast(self, data: Any, level: float | None, reading: dict[str, Any]) -> Columns:
        self.check_level(level)
        if isinstance(self.design, ArrayDesign):
            return forecast_arrays(self.design, self.predictor, level, data)
        options = self.options.reading(**reading) if reading else self.options
        return forecast_table(partial(self.forecast_batch, level), self.fields, data, options)

    def check_level(self, level: float | None) -> None:
        """Refuse an interval that this model cannot give."""
        if level is not None:
            check_range("The interval's level", level, 0, 1)
            if self.predictor.calibration is None:
                raise InputError("This fit passes through every row, so it can give no interval.")

    @property
    def fields(self) -> list[Field]:
        """The columns of a table that prediction reads."""
        return input_fields(self._table_design)

    def forecast_batch(self, level: float | None, notes: Notes, batch: Batch) -> Columns:
        """Predict one batch of a table."""
        return forecast_batch(self._table_design, self.predictor, level, notes, batch)

    @property
    def _table_design(self) -> Design:
        return self.design if isinstance(self.design, Design) else self.design.as_formula

    def update(self, data: Any, y: Any = None, weights: Any = None, **reading: Any) -> FitResult:
        """A new model, with the coefficients of a fit to the earlier rows and these together.

        A model fitted to arrays takes `update(X, y)`. Robust errors and calibrated intervals need
        every row, so the new model has classical ones, and says so.
        """
        from slopes.fitting.update import update_fit

        return update_fit(self, data, y, weights, self.options.reading(**reading))

    def summary(self) -> str:
        """The fit on one screen."""
        from slopes.report.summary import summarise

        return summarise(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON, for `slopes.load`."""
        from slopes.results.file.store import save

        save(self, path)

    def plot(self, data: Any, y: Any = None) -> Figure:
        """The rows with the fit and its prediction band. A model of arrays takes `plot(X, y)`."""
        from slopes.report import fit_figure

        return fit_figure(self, data, y)

    def report(self, path: str | os.PathLike[str], data: Any, y: Any = None) -> None:
        """Write one self-contained HTML page about the fit."""
        from slopes.report import fit_page

        fit_page(self, path, data, y)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from slopes.report import notebook_html

        return notebook_html(self)
