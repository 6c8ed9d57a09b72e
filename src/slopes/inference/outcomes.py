"""The distribution of a new count or amount about its mean, for prediction intervals.

Counts are taken to be negative binomial, and amounts to be gamma, with some of them zero. That
need be only roughly so: it turns each target into a normal score, and the scores are calibrated.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from slopes.compute.arrays import Floats

_LARGE_COUNT = 100
"""Whole numbers that are nearly all larger are as good as amounts."""
_POWERS = (1.0, 1.5, 2.0)
_PRICE = 3.0
"""The log-likelihood that another power, or ignoring the weights, must gain."""
_ENOUGH_ROWS = 3000
_FARTHEST = 7.0
"""A normal score past this is a probability that rounds to 0 or 1."""
_LEAST = 1e-300


@dataclass(frozen=True)
class Outcomes:
    counts: bool
    power: float
    excess: float
    """The variance is this × mean^power / weight. That of a count has the mean added."""
    by_weight: bool
    zeros: float | None
    """An amount is zero with the chance exp(−this × weight × mean^(2 − power)). None is never."""
    dispersion: float
    """A linear prediction's variance, for each unit of its leverage."""

    def variance(self, mean: Floats, weights: Floats | None) -> Floats:
        return self._beyond_poisson(mean, weights) + (mean if self.counts else 0)

    def _beyond_poisson(self, mean: Floats, weights: Floats | None) -> Floats:
        own = self.excess * mean**self.power / self._precision(weights)
        return np.maximum(own, 1e-6 * mean) if self.counts else own

    def _precision(self, weights: Floats | None) -> Floats | float:
        return weights if self.by_weight and weights is not None else 1.0

    def _negative_binomial(self, mean: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
        """Its size, and its chance of one more."""
        beyond = self._beyond_poisson(mean, weights)
        return mean**2 / beyond, beyond / (mean + beyond)

    def _gamma(self, mean: Floats, weights: Floats | None) -> tuple[Floats, Floats, Floats]:
        """The chance of an amount above zero, and the shape and the scale of those."""
        some = np.ones(len(mean))
        if self.zeros is not None:
            some = -np.expm1(-self.zeros * self._precision(weights) * mean ** (2 - self.power))
        spread = (self.variance(mean, weights) / mean**2 + 1) * some - 1
        shape = 1 / np.maximum(spread, 1e-12 if self.zeros is None else 0.01)
        return some, shape, mean / (some * shape)

    def log_likelihood(self, y: Floats, mean: Floats, weights: Floats | None) -> float:
        from scipy.special import gammaln

        if self.counts:
            size, more = self._negative_binomial(mean, weights)
            ways = gammaln(y + size) - gammaln(size)
            return float(np.sum(ways + size * np.log1p(-more) + y * np.log(more)))
        some, shape, scale = self._gamma(mean, weights)
        above = np.log(some / y) + shape * np.log(y / scale) - y / scale - gammaln(shape)
        return float(np.where(y > 0, above, np.log(np.maximum(1 - some, _LEAST))).sum())

    def scores(self, y: Floats, mean: Floats, weights: Floats | None) -> Floats:
        """A target that has a chance of its own is put at random within that."""
        from scipy.special import betaincc, gammainc, ndtri

        lot = np.random.default_rng(0).uniform(size=len(y))
        if self.counts:
            size, more = self._negative_binomial(mean, weights)
            below, to = np.where(y > 0, betaincc(y, size, more), 0), betaincc(y + 1, size, more)
            shares = below + lot * (to - below)
        else:
            some, shape, scale = self._gamma(mean, weights)
            shares = np.where(y > 0, 1 - some + some * gammainc(shape, y / scale), lot * (1 - some))
        return ndtri(shares).clip(-_FARTHEST, _FARTHEST)

    def at_scores(self, scores: Floats, mean: Floats, weights: Floats | None) -> Floats:
        """The least target that has each of these scores, or a higher one."""
        from scipy.special import betaincc, gammaincinv, ndtr

        shares, mean = ndtr(scores.clip(-_FARTHEST, _FARTHEST)), np.maximum(mean, 1e-150)
        if not self.counts:
            some, shape, scale = self._gamma(mean, weights)
            return scale * gammaincinv(shape, np.maximum(shares - (1 - some), 0) / some)
        size, more = self._negative_binomial(mean, weights)
        # Cantelli's inequality bounds it, and bisection finds it.
        deviation, odds = np.sqrt(self.variance(mean, weights)), np.sqrt(shares / (1 - shares))
        low = np.maximum(np.floor(mean - deviation / odds), 0)
        high = np.floor(mean + deviation * odds)
        while len(rows := np.flatnonzero(high - low > 1e-9 * high)):
            middle = np.floor((low[rows] + high[rows]) / 2)
            enough = betaincc(middle + 1, size[rows], more[rows]) >= shares[rows]
            high[rows[enough]], low[rows[~enough]] = middle[enough], middle[~enough] + 1
        return high


def are_counts(y: Floats) -> bool:
    return bool(np.abs(y - y.round()).max() < 1e-6 and np.quantile(y, 0.1) < _LARGE_COUNT)


def likeliest_outcomes(
    y: Floats, mean: Floats, weights: Floats | None, power: float, dispersion: float
) -> Outcomes:
    """The variance is first taken to follow the loss's own `power`, and the weights."""
    counts, has_zeros, step = are_counts(y), not y.all(), len(y) // _ENOUGH_ROWS + 1
    rows = y[::step], mean[::step], None if weights is None else weights[::step]
    usual = Outcomes(counts, 2.0 if counts else power, 1.0, weights is not None, None, dispersion)
    tried = [
        replace(usual, power=other, by_weight=by_weight)
        for other in dict.fromkeys([usual.power, *_POWERS])
        for by_weight in dict.fromkeys([usual.by_weight, False])
    ]
    if has_zeros and not counts:
        tried = [_with_zeros(each, y, mean, weights) for each in tried]
    fitted = [_with_excess(each, *rows) for each in tried]
    likelihoods = np.array([each.log_likelihood(*rows) for each in fitted])
    likelihoods[0] += _PRICE
    return fitted[int(np.nan_to_num(likelihoods, nan=-np.inf).argmax())]


def _with_zeros(outcomes: Outcomes, y: Floats, mean: Floats, weights: Floats | None) -> Outcomes:
    """Such that as many zeros are expected as there are."""
    from scipy.optimize import brentq

    rates, share = outcomes._precision(weights) * mean ** (2 - outcomes.power), np.mean(y == 0)
    ends = np.log(-np.log(share) / np.array([2 * rates.max(), rates.min() / 2]))
    found = brentq(lambda log: np.exp(-np.exp(log) * rates).mean() - share, *ends)
    return replace(outcomes, zeros=float(np.exp(found)))


def _with_excess(outcomes: Outcomes, y: Floats, mean: Floats, weights: Floats | None) -> Outcomes:
    from scipy.optimize import minimize_scalar

    def at(log: float) -> Outcomes:
        return replace(outcomes, excess=float(np.exp(log)))

    squares, unit = (y - mean) ** 2, mean**outcomes.power / outcomes._precision(weights)
    rough = np.log(max(squares.sum(), 1e-24 * (mean @ mean)) / unit.sum())
    best = minimize_scalar(
        lambda log: -at(log).log_likelihood(y, mean, weights),
        bounds=(rough - 9, rough + 5),
        options={"xatol": 0.01},
    )
    return at(best.x)
