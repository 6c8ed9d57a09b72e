"""What a loss with two derivatives everywhere starts from."""

from __future__ import annotations

from typing import Protocol

import numpy as np

from slopes.compute.arrays import Array
from slopes.losses.corners import kernel_share, kernel_width, never_flat, resolution_of
from slopes.losses.protocol import Derivatives, Loss, SampleFit


class SmoothLoss(Loss, Protocol):
    """It lacks only a `name`, a `value`, a `gradient` and a `curvature`."""

    def derivatives(self, fit: SampleFit) -> Derivatives | None:
        """A loss that is all but a V curves only at the few rows that the fit has moved onto.

        Those would make it seem far too sure. So then the curvature is averaged over a bandwidth,
        as a quantile's is.
        """
        own = self.curvature(fit.y, fit.y - fit.residual)
        below = float(np.clip(np.mean(fit.residual < 0), 0.01, 0.99))
        with np.errstate(all="ignore"):  # It is NaN if no row curves, or one does infinitely.
            share_curved = own.mean() ** 2 / (own**2).mean()
        width = kernel_width(fit, below)

        def score(y: Array, residual: Array) -> Array:
            return -self.gradient(y, y - residual)

        def averaged(y: Array, residual: Array) -> Array:
            return (score(y, residual + width) - score(y, residual - width)) / (2 * width)

        if share_curved >= kernel_share(below, fit.count):
            return never_flat(score, lambda y, r: self.curvature(y, y - r), float(own.mean()))
        if width <= resolution_of(fit):
            return None
        return never_flat(score, averaged, float(averaged(fit.y, fit.residual).max()))
