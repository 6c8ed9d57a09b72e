"""The result of one fit, and the figures that follow from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import isnan

import numpy as np

from slopes.checks import check_range
from slopes.compute.arrays import Floats
from slopes.compute.deferred import deferrable
from slopes.data.matrices import AnyDesign, ArrayDesign
from slopes.data.targets import event_of, takes_labels
from slopes.descent.loop import Status
from slopes.errors import InputError
from slopes.inference.deviance import Deviance
from slopes.inference.distributions import t_pvalue, t_quantile
from slopes.inference.serial import Serial
from slopes.inference.uncertainty import Uncertainty
from slopes.moments.moments import Moments
from slopes.options import Options
from slopes.results.predictor import Predictor
from slopes.rows.keys import Clusters
from slopes.selection.folds import HeldOutBy
from slopes.selection.strengths import Validation

MAX_COVARIANCE_TERMS = 2**14
"""A matrix of this many takes 2 GB, and a large category can bring ten times as many."""


@dataclass(frozen=True)
class Quality:
    """How well the line fits, on the scale of the fit."""

    r2: float
    adjusted_r2: float | None
    rmse: float
    heldout_rmse: float | None
    implied_constant: bool = False
    """Whether, with no intercept, the columns add up to one, so that R² is about the mean."""
    heldout_by: HeldOutBy = "rows"
    mean_log_weight: float = 0.0
    """Of the weights, scaled to average 1. A likelihood has this term."""
    deviance: Deviance | None = None
    """Under a link. `r2` is then the share of it that is explained, and `rmse` is of the mean."""
    within_r2: float | None = None
    parameters: int | None = None
    """Where effects were absorbed, their rank and the slopes'."""
    weight: float | None = None
    """The sum of the rows' weights. Version 1 of the model file has it only among the moments."""


@dataclass(frozen=True)
class Outcome:
    """How the descent ended."""

    status: Status
    steps: int
    optimality: float
    history: Floats


DIAGNOSED = "predictor", "quality", "outcome", "warnings", "moments", "serial"
"""The fields of a result that a small fit leaves until one of them is wanted."""


@deferrable("uncertainty", *DIAGNOSED)
@dataclass(frozen=True, repr=False, eq=False)
class FitResult:
    """A fitted line, how sure it is, and all that predicting needs.

    It holds a sample of the rows only until it is first asked for an interval, saved or copied.
    """

    design: AnyDesign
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
    validation: Validation | None = None
    """The held-out error at each strength that was tried."""
    clusters: tuple[Clusters, ...] = ()
    serial: Serial | None = None
    """What the residuals showed along a time, if the default errors had one to look along."""

    @property
    def dependent(self) -> bool:
        """Whether the rows were said, or found, to share their noise: by cluster, or in time."""
        by_lags = self.options.errors == "newey-west"
        return bool(self.clusters or by_lags or (self.serial and self.serial.stretches))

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

    @property
    def _places(self) -> dict[str, int]:
        """Where each term that was fitted is among the `estimates`."""
        names = "Intercept", *self.design.names
        places = dict(zip(names, range(len(names)), strict=True))
        for k in [j + 1 for j in self.redundant] + ([] if self.design.intercept else [0]):
            del places[names[k]]
        return places

    def _by_term(self, values: Floats) -> dict[str, float]:
        """Name one value for each of `estimates`, leaving out those that were not fitted."""
        numbers = values.tolist()
        return {name: numbers[k] for name, k in self._places.items()}

    def _where_known(self, values: Floats) -> dict[str, float]:
        return {name: value for name, value in self._by_term(values).items() if not isnan(value)}

    @property
    def coef(self) -> dict[str, float]:
        """The coefficients by term: "Intercept" first, then in the formula's order.

        One that the rows do not identify is NaN, and has no standard error.
        """
        return self._by_term(self.estimates)

    @property
    def stderr(self) -> dict[str, float]:
        """The standard errors. A penalised fit has none."""
        return self._where_known(self.uncertainty.stderr) if self.uncertainty else {}

    @property
    def freedom(self) -> dict[str, float]:
        """The degrees of freedom of each t. They are few where few rows or clusters carry it."""
        sure = self.uncertainty
        return self._where_known(sure.each_freedom + 0 * sure.stderr) if sure else {}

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
        p = t_pvalue(list(map(self.freedom.__getitem__, t)), list(t.values()))
        return dict(zip(t, p.tolist(), strict=True))

    def confint(self, level: float = 0.95) -> dict[str, tuple[float, float]]:
        """For each coefficient, the bounds that hold its true value with probability `level`."""
        check_range("level", level, 0, 1)
        if self.uncertainty is None:
            return {}
        t = t_quantile(self.uncertainty.each_freedom, (1 + level) / 2)
        coef, margins = self.coef, self._where_known(t * self.uncertainty.stderr)
        return {name: (coef[name] - m, coef[name] + m) for name, m in margins.items()}

    def covariance(self) -> Floats:
        """The covariance matrix of the coefficients, in the order of `coef`.

        It is of the same kind as `stderr`, which is the square root of its diagonal. A term with no
        standard error has NaN all along its row and its column.

        Raises:
            InputError: The fit has no standard errors, or its file did not keep the covariance.
        """
        if self.uncertainty is None:
            raise InputError(f"This fit has no covariance: {self._why_no_uncertainty()}.")
        covariance, stderr = self.uncertainty.covariance, self.uncertainty.stderr
        if covariance is None:
            raise InputError(
                "This model is from a version 1 file, which did not keep the covariance. "
                "Fit it again."
            )
        places = list(self._places.values())
        if len(places) > MAX_COVARIANCE_TERMS:
            raise InputError(
                f"A covariance matrix takes at most {MAX_COVARIANCE_TERMS:,} terms, and this fit "
                f"has {len(places):,}. Use stderr."
            )
        known = np.isin(covariance.terms, places) & ~np.isnan(stderr[covariance.terms])
        among = covariance.among(self.design, self.predictor.line.anchor)
        at = np.searchsorted(places, covariance.terms[known])
        matrix = np.full((len(places), len(places)), np.nan)
        matrix[np.ix_(at, at)] = among[np.ix_(known, known)]
        return matrix

    def _why_no_uncertainty(self) -> str:
        if self.options.penalty and self.strength:
            return "a penalty biases the coefficients, so they have no standard errors"
        if self.quality.adjusted_r2 is None and not self.quality.deviance:
            return "it passes through every row, so none is left to measure the noise by"
        return "it has no standard errors, and its warnings say why"

    @property
    def overall_test(self) -> tuple[float, float] | None:
        """F and its p-value, for the claim that every slope is zero."""
        sure = self.uncertainty
        p = None if sure is None else sure.overall_pvalue(self.design, self.predictor.line)
        return None if sure is None or sure.f is None or p is None else (sure.f, p)

    @property
    def r2(self) -> float:
        """The share of the target's variation explained: about zero, if the fit has no constant.

        Under a link it is the share of the null deviance.
        """
        return self.quality.r2

    @property
    def within_r2(self) -> float | None:
        """The share explained of what fixed effects leave. None without any, or under a link."""
        return self.quality.within_r2

    @property
    def fixed_effects(self) -> dict[str, dict[str, float]]:
        """For each fixed effect, each level's value on the scale of the fit.

        The first effect holds the intercept, and the first level of each other one is 0.
        """
        return self.design.effects.by_level() if self.design.effects else {}

    @property
    def adjusted_r2(self) -> float | None:
        """R², allowing for the number of parameters. None if none is to spare, or under a link."""
        return self.quality.adjusted_r2

    @property
    def rmse(self) -> float:
        """The root mean squared residual, on the scale of the fit."""
        return self.quality.rmse

    @property
    def heldout_rmse(self) -> float | None:
        """The RMSE on rows that the fit has not seen: new ones, new clusters or later times."""
        return self.quality.heldout_rmse

    @property
    def deviance(self) -> float | None:
        """Twice the sum of the weighted loss: under squared loss, the residual sum of squares.

        Other losses that have no link have none.
        """
        if self.quality.deviance:
            return self.quality.deviance.total
        weight = self.moments.weight if self.moments else self.quality.weight
        return float(self.rmse**2 * weight) if weight and self.options.loss.quadratic else None

    @property
    def null_deviance(self) -> float | None:
        """Under a link, the deviance of the intercept and any offset alone."""
        return self.quality.deviance.null if self.quality.deviance else None

    @property
    def heldout_deviance(self) -> float | None:
        """Under a link, the mean deviance of a row that the fit has not seen."""
        return self.quality.deviance.heldout if self.quality.deviance else None

    @property
    def dispersion(self) -> float | None:
        """Under a link, Pearson's χ² for each degree of freedom. Poisson's own is 1."""
        return self.quality.deviance.dispersion if self.quality.deviance else None

    @property
    def event(self) -> str | float | None:
        """The label whose probability a logistic fit predicts. None for any other fit."""
        if not takes_labels(self.options.loss.family):
            return None
        if isinstance(self.design, ArrayDesign):
            return self.design.labels[0] if self.design.labels else 1.0
        return tested[1] if (tested := event_of(self.design.formula)) else 1.0

    @property
    def separated(self) -> bool:
        """Whether some terms fit some rows perfectly, so that their coefficients are infinite."""
        return self.outcome.status is Status.SEPARATED

    @property
    def converged(self) -> bool:
        """Whether the optimality measure shows that descent reached the minimum."""
        return self.outcome.status is Status.CONVERGED

    @property
    def history(self) -> Floats:
        """The cost along the descent, at up to 100 of its steps."""
        return self.outcome.history


@dataclass(frozen=True)
class BareLine:
    """A line that can predict, though nothing was inferred about it: where a descent ended."""

    design: AnyDesign
    predictor: Predictor


OneLine = FitResult | BareLine
