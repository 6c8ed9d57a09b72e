"""What the losses that are straight far from the line share: a V, and what to do at its corner."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Protocol

import numpy as np

from slopes.compute.arrays import EPSILON, Array, Floats, lower_quantile, namespace
from slopes.losses.protocol import Derivatives, Loss, SampleFit

_LEAST_CURVATURE = 1e-5
"""No row has less than this share of the peak, so rounding stays out of the standard errors."""


@dataclass(frozen=True)
class RoundedCorner:
    """gain σ H(r/σ) + tilt r + scale_cost σ, where H(u) is u² within ±corner, then straight."""

    corner: float
    gain: float
    tilt: float
    scale_cost: float
    """Where it is above zero, σ is fitted with the line."""

    def clip(self, u: Array) -> Array:
        """Half the derivative of H."""
        return namespace(u).clip(u, -self.corner, self.corner)

    def score(self, clipped: Array) -> Array:
        """The derivative of the loss by the residual."""
        return 2 * self.gain * clipped + self.tilt


class RobustLoss(Loss, Protocol):
    """`steepness` times a quantile's loss, rounded off between −epsilon σ and epsilon σ."""

    @property
    def quantile(self) -> float: ...

    @property
    def epsilon(self) -> float: ...

    @property
    def steepness(self) -> float: ...

    @property
    def rounded(self) -> RoundedCorner:
        """The loss itself or, if its corner is sharp, one near it for Newton's steps."""

    def largest_pull(self, y: Floats) -> float:
        """No row pulls harder than this, whatever the target's units."""
        return 3.0


def resolution_of(fit: SampleFit) -> float:
    """The distance within which a row cannot be told from one that lies on the line."""
    size = lower_quantile(np.abs(fit.y), 0.5) or float(np.abs(fit.y).mean()) or 1
    return max(1e-7 * lower_quantile(np.abs(fit.residual), 0.9), 1e4 * EPSILON * size)


def kernel_share(quantile: float, count: int) -> float:
    """Hall and Sheather's bandwidth: the share of the rows on each side that show the density."""
    normal = NormalDist()
    z = normal.inv_cdf(quantile)
    share = (1.96**2 * 1.5 * normal.pdf(z) ** 2 / (2 * z * z + 1) / count) ** (1 / 3)
    return min(share, 0.99 * min(quantile, 1 - quantile))


def kernel_width(fit: SampleFit, quantile: float) -> float:
    """The same bandwidth, in the units of the target."""
    share = kernel_share(quantile, fit.count)
    low, high = np.quantile(fit.residual, [quantile - share, quantile + share])
    return float(high - low) / 2


def never_flat(
    score: Callable[[Array, Array], Array], curvature: Callable[[Array, Array], Array], peak: float
) -> Derivatives:
    """A small category may have no row near the line, and so no curvature to be judged by.

    So a row of high leverage is lent some of the slope from the line to its own score. That share
    vanishes as rows are added. `peak` is the curvature on the line.
    """

    def with_floor(y: Array, residual: Array, leverage: Array) -> Array:
        xp, pull = namespace(residual), abs(score(y, residual))
        secant = pull / (abs(residual) + pull / peak + 1e-300)
        lent = xp.maximum(curvature(y, residual), leverage**2 * secant)
        return xp.clip(lent, min=_LEAST_CURVATURE * peak)

    return Derivatives(score, with_floor)
