"""Standard errors. The covariance of a fit is bread⁻¹ meat bread⁻¹, taken in whitened variables."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from slopes.compute.arrays import Array, Floats, namespace
from slopes.errors import InputError
from slopes.inference.leverage import Basis
from slopes.losses.huber import Huber
from slopes.moments.gather import MAX_WIDTH
from slopes.moments.moments import Moments
from slopes.moments.whiten import factor

Derivative = Callable[[Array], Array]
Curvature = Callable[[Array, Array], Array]
"""The second derivative for each row, from its residual and its leverage."""


@dataclass(frozen=True)
class Errors:
    """Which standard errors: "robust" (HC3), "hc1", "classical", or "cluster" with their number."""

    kind: str
    clusters: int = 0

    @classmethod
    def clustered(cls, clusters: int, width: int) -> Errors:
        if clusters < 2:
            raise InputError("Clustered errors need at least 2 clusters.")
        if clusters * min(width, MAX_WIDTH) > 2**27:
            raise InputError(
                f"{clusters:,} clusters times {width:,} columns is past the limit, 2²⁷."
            )
        return cls("cluster", clusters)

    def small_sample(self, count: Array, freedom: Array) -> Array:
        """The factor that makes up for residuals being smaller than the errors behind them."""
        if self.clusters:
            return self.clusters / (self.clusters - 1) * (count - 1) / freedom
        return count / freedom if self.kind == "hc1" else 1.0

    def freedom(self, of_residuals: float) -> float:
        """The degrees of freedom of a t statistic."""
        return float(self.clusters - 1 if self.clusters else of_residuals)


def derivatives(
    loss: Any, scale: float | None, residuals: Floats, count: int, resolution: float
) -> tuple[Derivative, Curvature] | None:
    """A robust loss's first derivative at a residual, and its second, which is never quite zero.

    There are none where so many rows lie on the line that the loss has a sharp corner there.
    """
    sharp = max(1e-7 * np.quantile(np.abs(residuals), 0.9, method="lower"), 1e4 * resolution)
    if isinstance(loss, Huber):
        assert scale is not None
        edge = loss.epsilon * scale
        if edge <= sharp:
            return None
        return _never_flat(
            lambda r: namespace(r).clip(r, -edge, edge),
            lambda r: namespace(r).clip(edge / abs(r), max=1.0) ** 64,
            1.0,
        )
    # The corner's curvature is the density of the residuals at 0. Estimate it by Powell's kernel,
    # with Hall and Sheather's bandwidth.
    q, normal = loss.quantile, NormalDist()
    z = normal.inv_cdf(q)
    share = (1.96**2 * 1.5 * normal.pdf(z) ** 2 / (2 * z * z + 1) / count) ** (1 / 3)
    share = min(share, 0.99 * min(q, 1 - q))
    low, high = np.quantile(residuals, [q - share, q + share])
    width = float(high - low) / 2
    if width <= sharp:
        return None
    peak = normal.pdf(0) / width
    return _never_flat(
        lambda r: q - namespace(r).astype(r < -sharp, namespace(r).float64),
        lambda r: peak * namespace(r).exp(-((r / width) ** 2) / 2),
        peak,
    )


def _never_flat(first: Derivative, second: Derivative, peak: float) -> tuple[Derivative, Curvature]:
    """A small category may have no row near the line, and so no curvature to be judged by.

    So a row of high leverage is lent some of the slope from the line to its own score. That share
    vanishes as rows are added. The last floor keeps rounding out of the other coefficients' errors.
    """

    def curvature(residual: Array, leverage: Array) -> Array:
        xp, pull = namespace(residual), abs(first(residual))
        secant = pull / (abs(residual) + pull / peak + 1e-300)
        return xp.clip(xp.maximum(second(residual), leverage**2 * secant), min=1e-5 * peak)

    return first, curvature


def whitened_layer(layer: Moments | Floats, basis: Basis) -> Floats:
    """The sum of outer products that the audit gathered, in whitened variables."""
    if not isinstance(layer, Moments):
        scores = layer @ basis.root
        return scores.T @ scores
    mean = np.append(1, (layer.origin[:-1] - basis.anchor) + layer.offset[:-1]) @ basis.root
    spread = basis.root[1:].T @ layer.cross[:-1, :-1] @ basis.root[1:]
    return spread + layer.weight * np.outer(mean, mean)


def sandwich(meat: Floats, bread: Floats | None) -> Floats:
    """Under squared loss the whitened bread is the identity, and is given as None."""
    if bread is None:
        return meat
    root = factor(bread).root
    return root @ (root.T @ meat @ root) @ root.T


def standard_errors(root: Floats, covariance: Floats) -> Floats:
    """Of the coefficients `root @ whitened`, given the covariance of the whitened ones."""
    return np.sqrt(np.maximum(np.vecdot(root @ covariance, root), 0))


def overall_f(slopes: Floats, covariance: Floats) -> float | None:
    """Wald's F for "every slope is zero", from the whitened slopes. None where it has no value."""
    whitening = factor(covariance)
    if not len(slopes) or not 0 < whitening.inflation.max() < 1e12:
        return None
    return float(whitening.norm(slopes) ** 2 / len(slopes))
