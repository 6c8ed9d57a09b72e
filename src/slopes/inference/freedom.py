"""The degrees of freedom of any contrast or joint test, from those of the contrasts that were kept.

A contrast is as unsure as the kept ones are, so far as it goes with them: one whose squared
correlation with a kept contrast is s has at most that one's degrees of freedom over s. That is
exact for the mean of several alike levels, and does not depend on any baseline.

The first whitened variable is the level's. The intercept has a part along it, and changes with the
baselines, so it counts only for contrasts that have one too.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slopes.compute.arrays import Floats
from slopes.inference.distributions import f_pvalue, t_pvalue

_SAME = 1 - 1e-13
"""A squared correlation past which two contrasts are one."""


@dataclass(frozen=True)
class Freedoms:
    most: float
    directions: Floats | None = None
    """Those of the kept contrasts, each of length 1. None if every contrast has the `most`."""
    own: Floats | None = None
    """NaN marks a contrast that has no standard error, for want of rows."""
    bias: Floats | None = None
    """The jackknife's, which is largest along what few clusters carry."""
    clustered: bool = False

    def along(self, directions: Floats) -> Floats:
        """Of each row. It is NaN where that lies mostly along a contrast with no standard error."""
        if self.directions is None or self.own is None or not len(self.own):
            return np.full(len(directions), self.most)
        shares = _squared_correlations(directions, self.directions, None)
        nearest, same = shares.argmax(axis=1), shares.max(axis=1) > _SAME
        if self.bias is not None:
            shares = np.maximum(
                shares, _squared_correlations(directions, self.directions, self.bias)
            )
        shares[np.ix_(directions[:, 0] == 0, self.directions[:, 0] != 0)] = 0
        return np.where(same, self.own[nearest], self._least(shares))

    def pvalue(self, shares: Floats, count: int, f: float) -> float:
        """Of Wald's F for `count` restrictions, which hold these `shares` of the kept ones."""
        if self.own is None or not shares.any():
            return f_pvalue(count, self.most, f)
        typical = shares.sum() / (shares @ (1 / np.nan_to_num(self.own, nan=1.0)))
        # One contrast that few rows carry may by chance have a large t, and adds t² / count to F.
        weakest = t_pvalue(self._least(shares), np.sqrt(count * f))
        p = float(np.maximum(f_pvalue(count, typical, f), weakest))
        if not self.clustered:
            return p
        # A matrix from few clusters is too small in some direction. Hotelling's T² allows for it.
        left = self.most - count + 1
        return max(p, f_pvalue(count, left, f * left / self.most))

    def joint_pvalue(self, directions: Floats, f: float) -> float:
        """Of Wald's F for these independent directions together."""
        shares = np.zeros(0)
        if self.directions is not None:
            shares = ((self.directions @ np.linalg.qr(directions.T)[0]) ** 2).sum(axis=1)
            shares[self.directions[:, 0] != 0] *= directions[:, 0].any()
        return self.pvalue(shares, len(directions), f)

    def _least(self, shares: Floats) -> Floats:
        assert self.own is not None
        lacking = np.isnan(self.own)
        unsure = (shares / np.where(lacking, 1.0, self.own)).max(axis=-1)
        least = 1 / np.maximum(unsure, 1 / self.most)
        return np.where(shares[..., lacking].max(axis=-1, initial=0) > 0.5, np.nan, least)


def _squared_correlations(rows: Floats, others: Floats, metric: Floats | None) -> Floats:
    own, theirs = (rows, others) if metric is None else (rows @ metric, others @ metric)
    lengths = np.outer(np.vecdot(own, rows), np.vecdot(theirs, others))
    return np.minimum((own @ others.T) ** 2 / np.maximum(lengths, 1e-300), 1)
