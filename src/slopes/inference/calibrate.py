"""Calibrating prediction intervals on held-out residuals.

First the residuals are divided by the `Spread` that they follow. Then the rows are binned by fitted
value, more finely towards both ends. The centre and scale are taken in each bin, and then the
quantiles of what is left. Each of the three is shrunk towards the textbook's answer by as much as
chance could explain, so that few rows, or even Gaussian noise, give the t interval.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from slopes.compute.arrays import Floats, Indices
from slopes.data.matrices import AnyDesign
from slopes.formula.design import Design
from slopes.inference.distributions import t_quantile
from slopes.inference.intervals import PROBABILITIES, Calibration
from slopes.inference.outcomes import are_counts, likeliest_outcomes
from slopes.inference.residuals import KEPT_COLUMNS, Residuals
from slopes.inference.spread import Followed, Spread, extended
from slopes.inference.spread_fit import (
    Suspect,
    bins_of,
    factors_of,
    power_of_weights,
    weight_as_factor,
)
from slopes.rows.line import Line

_EDGES = np.array([128, 64, 192, 224, 32, 160, 96, 240, 12, 248, 4, 252, 255, 1]) / 256
"""Where bins may end, as shares of the rows. With few rows, only the first few are used."""
_SMALLEST_BIN = 30
_SMALLEST_WINDOW = 250
_MANY_DRAWS = 100
_OPTIMISM = 1.0
"""Each parameter of the spread makes its own errors look smaller, by so many rows' worth."""
_FEW_OF_MANY = 500
"""A smaller sample of the rows tells less of even noise than all the rows' moments do."""


@dataclass(frozen=True)
class Trials:
    """Some rows with their inputs, and how a fit did on them."""

    parts: list[Residuals]
    draws: float | None = None
    """If the fit had not seen them, how many independent rows they were worth before sampling."""
    widens: bool = True
    """Whether a new row's leverage says how much less sure its prediction is."""
    shift: Line | None = None
    """From a fit that is off the middle of the rows, as a high quantile is, to their mean."""

    def __len__(self) -> int:
        return sum(len(part.informative) for part in self.parts)


def _inputs_of(design: AnyDesign) -> list[Followed]:
    """Those that the noise may follow."""
    numeric = [Followed(range(j, j + 1)) for j in design.dense.tolist() if j < KEPT_COLUMNS]
    spans = design.spans if isinstance(design, Design) else []
    lone = [span for span in spans if span.size and len(span.levels) == len(span.term)]
    return [*numeric, *(Followed(span.columns, by_level=True) for span in lone)]


def calibrate(trials: Trials, design: AnyDesign, freedom: float, deviation: float) -> Calibration:
    """`freedom` and `deviation` are those of the fit's own residuals."""
    sample, shift = Residuals.joined(trials.parts), trials.shift
    if shift is not None and sample.inputs is not None:
        moved = shift.height(sample.inputs)
        sample = replace(sample, fitted=sample.fitted + moved, residual=sample.residual - moved)
    rows = sample.informative
    sample = sample[rows[np.argsort(sample.fitted[rows])]]
    X, fitted, weights = sample.inputs, sample.fitted, sample.weights
    assert X is not None
    draws = min(trials.draws or len(sample), len(sample))
    textbook = Calibration.textbook(deviation, freedom)
    few = trials.draws is None and len(sample) < min(freedom, _FEW_OF_MANY)
    freedom = max(draws if trials.draws else min(freedom, draws), 1.0)
    positive = isinstance(design, Design) and design.ranges[design.formula.target][0] >= 0
    # A held-out residual, scaled for how far its row is from the others, is like a new row's.
    error, repeats = sample.residual / np.sqrt(1 - sample.leverage), len(sample) / draws
    inputs = [Suspect(each, each.values(X, fitted)) for each in _inputs_of(design)]
    # A fit moves away from the fold that it lacks. With few, the errors seem to follow the fit.
    few_folds = trials.draws is not None and draws < _MANY_DRAWS
    suspects = inputs if few_folds else [*inputs, Suspect(Followed(None), fitted)]

    def beyond(known: Spread, own_weights: Floats | None) -> Calibration:
        more, parameters = factors_of(error / known.at(X, fitted, own_weights), suspects, repeats)
        spread = replace(known, factors=known.factors + more)
        standard = error / spread.at(X, fitted, own_weights)
        found = _along_fit(fitted, standard, 1 - sample.leverage, freedom, repeats)
        found = found.rescaled(1 + _OPTIMISM * parameters / draws)
        reach = float(fitted[0] - 0.1 * (fitted[-1] - fitted[0]))
        floor = reach if positive and len(sample) >= 100 and found.scale.any() else None
        return replace(found, spread=spread, positive_from=floor)

    if weights is None:
        found = beyond(Spread(), None)
        return textbook if few and not found.varies else replace(found, shift=shift)
    by_weight = Spread(power=power_of_weights(error, weights, repeats))
    sizes = by_weight.at(X, fitted, weights)
    stand_in = weight_as_factor(inputs, sizes) if sizes.max() > sizes.min() else None
    given_weight = replace(beyond(by_weight, weights), deviation=deviation)
    unknown = beyond(Spread((stand_in,) if stand_in else ()), None)
    return replace(unknown, deviation=deviation, given_weight=given_weight, shift=shift)


def calibrate_outcomes(
    trials: Trials, design: AnyDesign, freedom: float, power: float, dispersion: float
) -> Calibration:
    """The same for a family's trials, which are on the scale of the mean."""
    sample = Residuals.joined(trials.parts)
    sample = sample[np.intersect1d(sample.informative, np.flatnonzero(sample.fitted > 0))]
    y, mean = np.maximum(sample.fitted + sample.residual, 0), sample.fitted
    y = y.round() if are_counts(y) else y

    def given(weights: Floats | None) -> Calibration:
        with np.errstate(all="ignore"):
            outcomes = likeliest_outcomes(y, mean, weights, power, dispersion)
            scores = outcomes.scores(y, mean, weights)
        scored = replace(sample, fitted=np.log(mean), residual=scores, weights=None)
        found = calibrate(replace(trials, parts=[scored]), design, freedom, float(scores.std()))
        return replace(found, positive_from=None, outcomes=outcomes)

    return replace(
        given(None), given_weight=None if sample.weights is None else given(sample.weights)
    )


def _along_fit(
    fitted: Floats, error: Floats, worth: Floats, freedom: float, repeats: float
) -> Calibration:
    """The rows are in order of `fitted`. `repeats` of them are worth one independent row."""
    deviation = float(np.sqrt(np.average(error**2, weights=worth)))
    if deviation == 0 or len(error) < 10:
        return Calibration.textbook(deviation, freedom)

    bins = bins_of(fitted, _EDGES, round(_SMALLEST_BIN * repeats))
    sizes = np.array([rows.stop - rows.start for rows in bins])
    knots = _bin_means(fitted, sizes)
    medians = np.array([_quantiles(error[rows], 0.5) for rows in bins])
    rough = _bin_means(np.abs(error - np.repeat(medians, sizes)), sizes) + 1e-6 * deviation
    centre = _shrunk(medians, 2.5 * rough**2 * repeats / sizes)
    error = error - np.interp(fitted, knots, centre)

    spreads = _bin_means(np.abs(error), sizes) + 1e-6 * deviation
    roughness = max(float(np.var(np.abs(error) / np.repeat(spreads, sizes))), 0.3)
    scale = np.exp(_shrunk(np.log(spreads), roughness * repeats / sizes))
    standard = error / extended(fitted, knots, scale)
    unit = np.sqrt(np.average(standard**2, weights=worth)) + 1e-12 * deviation
    scale, standard = scale * unit, standard / unit

    # Chance explains a departure from the t distribution less, the more rows or skew there are.
    skew, draws = np.mean((standard - standard.mean()) ** 3), len(error) / repeats
    trust = 1 - 1 / (1 + (draws / 100) ** 2 + (draws * skew**2 / 8) ** 2)
    pooled = _beyond_t(standard, freedom)
    windows = (_around(rows, standard) for rows in bins)
    local = [(len(window) / repeats, _beyond_t(window, freedom)) for window in windows]
    correction = trust * np.array([pooled + (own - pooled) * n / (n + 30) for n, own in local])
    return Calibration(freedom, knots, centre, scale, correction.round(3))


def _bin_means(values: Floats, sizes: Indices) -> Floats:
    return np.add.reduceat(values, np.cumsum(sizes) - sizes) / sizes


def _around(rows: slice, values: Floats) -> Floats:
    """A bin's values, with enough of its neighbours' to show the tails."""
    size = min(max(rows.stop - rows.start, _SMALLEST_WINDOW), len(values))
    start = min(max((rows.start + rows.stop - size) // 2, 0), len(values) - size)
    return values[start : start + size]


def _shrunk(values: Floats, variances: Floats) -> Floats:
    """Departures from the common value, less the share of them that is noise (James and Stein)."""
    departures = values - np.average(values, weights=1 / variances)
    evidence = float((departures**2 / variances).sum())
    return departures * max(1 - (len(values) + 1) / (evidence + 1e-12), 0)


def _quantiles(values: Floats, probabilities: Floats | float) -> Floats:
    """A new value falls below the k-th smallest of n with probability k/(n + 1)."""
    ranks = np.arange(1, len(values) + 1)
    return np.interp(np.multiply(probabilities, len(values) + 1), ranks, np.sort(values))


def _beyond_t(standard: Floats, freedom: float) -> Floats:
    """The sample's quantiles less the t distribution's, held level past the sample's ends."""
    seen = PROBABILITIES.clip(1.5 / (len(standard) + 1), 1 - 1.5 / (len(standard) + 1))
    return _quantiles(standard, seen) - t_quantile(freedom, seen)
