"""Prediction intervals whose centre, width and skew follow the held-out residuals.

The rows are binned by fitted value, more finely towards both ends. The residuals' centre and
spread are taken in each bin, and then the quantiles of what is left. Each of the three is shrunk
towards the textbook's answer by as much as chance could explain, so that few rows, or even
Gaussian noise, give the t interval.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from slopes.compute.arrays import Floats, Indices
from slopes.inference.distributions import t_quantile
from slopes.inference.residual_pass import Residuals

_TAIL = np.array([0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.16, 0.25, 0.375])
PROBABILITIES = np.concatenate([_TAIL, [0.5], 1 - _TAIL[::-1]])
_EDGES = np.array([128, 64, 192, 224, 32, 160, 96, 240, 12, 248, 4, 252, 255, 1]) / 256
"""Where bins may end, as shares of the rows. With few rows, only the first few are used."""
_SMALLEST_BIN = 30
_SMALLEST_WINDOW = 250


@dataclass(frozen=True)
class Calibration:
    """A new row lies at fitted + centre + scale √(1 + leverage) (t + correction).

    `centre`, `scale` and the rows of `correction` are given at the fitted values `knots`. The
    columns of `correction` belong to PROBABILITIES.
    """

    freedom: float
    knots: Floats
    centre: Floats
    scale: Floats
    correction: Floats
    positive_from: float | None = None
    """From this fitted value up, bounds stop at zero, below which no training row lay."""

    @classmethod
    def textbook(cls, deviation: float, freedom: float) -> Calibration:
        """The t interval."""
        zero = np.zeros(1)
        return cls(freedom, zero, zero, zero + deviation, np.zeros((1, len(PROBABILITIES))))

    def bounds(self, fitted: Floats, leverage: Floats, level: float) -> tuple[Floats, Floats]:
        centre = fitted + np.interp(fitted, self.knots, self.centre)
        scale = _extended(fitted, self.knots, self.scale) * np.sqrt(1 + leverage)
        lower, upper = (
            centre + scale * np.interp(fitted, self.knots, self._quantile(probability))
            for probability in ((1 - level) / 2, (1 + level) / 2)
        )
        lower, upper = np.minimum(lower, upper), np.maximum(lower, upper)
        if self.positive_from is not None:
            lower[(lower < 0) & (upper > 0) & (fitted >= self.positive_from)] = 0
        return lower, upper

    def _quantile(self, probability: float) -> Floats:
        correction = [np.interp(probability, PROBABILITIES, row) for row in self.correction]
        return t_quantile(self.freedom, probability) + np.array(correction)


def calibrate(sample: Residuals, freedom: float, positive: bool) -> Calibration:
    """`positive` says that no target was negative."""
    sample = sample.informative
    sample = sample[np.argsort(sample.fitted)]
    # A held-out residual, scaled for how far its row is from the others, is like a new row's.
    fitted, error = sample.fitted, sample.residual / np.sqrt(1 - sample.leverage)
    deviation = float(np.sqrt((sample.residual**2).sum() / (1 - sample.leverage).sum()))
    if deviation == 0 or len(sample) < 10:
        return Calibration.textbook(deviation, freedom)

    bins = _bins(fitted)
    sizes = np.array([rows.stop - rows.start for rows in bins])
    knots = _bin_means(fitted, sizes)
    medians = np.array([_quantiles(error[rows], 0.5) for rows in bins])
    rough = _bin_means(np.abs(error - np.repeat(medians, sizes)), sizes) + 1e-6 * deviation
    centre = _shrunk(medians, 2.5 * rough**2 / sizes)
    error -= np.interp(fitted, knots, centre)

    spreads = _bin_means(np.abs(error), sizes) + 1e-6 * deviation
    roughness = max(float(np.var(np.abs(error) / np.repeat(spreads, sizes))), 0.3)
    scale = np.exp(_shrunk(np.log(spreads), roughness / sizes))
    standard = error / _extended(fitted, knots, scale)
    unit = np.sqrt(np.average(standard**2, weights=1 - sample.leverage)) + 1e-12 * deviation
    scale, standard = scale * unit, standard / unit

    # Chance explains a departure from the t distribution less, the more rows or skew there are.
    skew = np.mean((standard - standard.mean()) ** 3)
    trust = 1 - 1 / (1 + (len(sample) / 100) ** 2 + (len(sample) * skew**2 / 8) ** 2)
    pooled = _beyond_t(standard, freedom)
    local = [(len(w), _beyond_t(w, freedom)) for w in (_around(rows, standard) for rows in bins)]
    correction = trust * np.array([pooled + (own - pooled) * n / (n + 30) for n, own in local])
    reach = float(fitted[0] - 0.1 * (fitted[-1] - fitted[0]))
    floor = reach if positive and len(sample) >= 100 else None
    return Calibration(freedom, knots, centre, scale, correction.round(3), floor)


def _bins(fitted: Floats) -> list[slice]:
    """Runs of the sorted fitted values. Equal values stay together."""
    cuts = [0, len(fitted)]
    candidates = np.searchsorted(fitted, fitted[(_EDGES * len(fitted)).astype(int)])
    for cut in candidates:
        if min(abs(cut - other) for other in cuts) >= _SMALLEST_BIN:
            cuts.append(int(cut))
    return [slice(*ends) for ends in pairwise(sorted(cuts))]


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


def _extended(fitted: Floats, knots: Floats, scale: Floats) -> Floats:
    """Interpolate the scale. Past either end it goes on growing if it was, and is level if not."""
    values = np.interp(fitted, knots, scale)
    middle = (len(knots) - 1) // 2
    for end, inner in (0, len(knots) - 1 - middle), (-1, middle):
        if scale[end] > scale[inner] and knots[end] != knots[inner]:
            beyond = np.maximum((fitted - knots[end]) / (knots[end] - knots[inner]), 0)
            values += beyond * (scale[end] - scale[inner])
    return values
