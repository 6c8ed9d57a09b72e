"""The degrees of freedom of any contrast or joint test, from those of the contrasts that were kept.

A contrast is as unsure as the kept ones are, so far as it goes with them: one whose squared
correlation with a kept contrast is s has at most that one's degrees of freedom over s. That is
exact for the mean of several alike levels, and does not depend on any baseline.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from slopes.compute.arrays import Floats
from slopes.inference.covariance import Covariance
from slopes.inference.distributions import f_pvalue, t_pvalue

_SAME = 1 - 1e-13
"""A squared correlation past which two contrasts are one."""
_SECOND_CHANCE = 100
"""A test of the single slopes, with its p times this, adds at most a hundredth to false alarms."""
_PLAIN = 1e-12
"""A smaller p needs no second chance."""


@dataclass(frozen=True)
class Freedoms:
    """Where every contrast has the same degrees of freedom."""

    most: float

    def along(self, directions: Floats) -> Floats:
        """Of each row. It is NaN where that lies mostly along a contrast with no standard error."""
        return np.full(len(directions), self.most)

    def joint_pvalue(self, basis: Floats | None, gaps: Floats, f: float, count: int) -> float:
        """Of Wald's F for `count` restrictions.

        The fit is `gaps` from them along the orthonormal columns of `basis`. None is every slope.
        """
        return f_pvalue(count, self.most, f)


@dataclass(frozen=True)
class OwnFreedoms(Freedoms):
    covariance: Covariance
    directions: Floats
    """Those of the kept contrasts, each of length 1."""
    own: Floats
    """NaN marks a contrast that has no standard error, for want of rows."""
    counted: NDArray[np.bool_]
    """Those that bear on other contrasts. The rest would change with the baselines."""

    def along(self, directions: Floats) -> Floats:
        if not len(self.own):
            return super().along(directions)
        shares = _squared_correlations(self.directions, directions, None)  # A column for each.
        same = np.flatnonzero(shares.max(axis=0) > _SAME)
        nearest = shares[:, same].argmax(axis=0)
        if (bias := self.covariance.bias) is not None:  # It is large along what few clusters carry.
            shares = np.maximum(shares, _squared_correlations(self.directions, directions, bias))
        # The first whitened variable is the level's. Nothing of it bears on a contrast of slopes.
        shares[np.ix_(self.directions[:, 0] != 0, directions[:, 0] == 0)] = 0
        shares[~self.counted] = 0
        freedom = self._least(shares)
        freedom[same] = self.own[nearest]
        return freedom

    def joint_pvalue(self, basis: Floats | None, gaps: Floats, f: float, count: int) -> float:
        within = self.directions[:, 1:] if basis is None else self.directions @ basis
        counted = self.counted
        if basis is None or not basis[0].any():
            counted = counted & (self.directions[:, 0] == 0)
        shares = np.vecdot(within, within) * counted
        if not shares.any():
            return super().joint_pvalue(basis, gaps, f, count)
        p = self._of_all_together(shares, count, f)
        if p < _PLAIN:
            return p
        # One rare level can leave F in doubt, and must not hide what the others show.
        mostly = np.flatnonzero(shares > 0.5)
        if basis is None:
            singles, freedom = self.directions[mostly], self.own[mostly]
        else:
            freedom = self.along(singles := within[mostly] @ basis.T)
        with np.errstate(all="ignore"):
            t = within[mostly] @ gaps / np.sqrt(self.covariance.variances(singles))
        least = np.nanmin(t_pvalue(freedom, t), initial=1)
        return min(p, float(_SECOND_CHANCE * max(len(mostly), 1) * least))

    def _of_all_together(self, shares: Floats, count: int, f: float) -> float:
        typical = shares.sum() / (shares @ (1 / np.nan_to_num(self.own, nan=1.0)))
        # One contrast that few rows carry may by chance have a large t, and adds t² / count to F.
        weakest = t_pvalue(self._least(shares), np.sqrt(count * f))
        p = float(np.maximum(f_pvalue(count, typical, f), weakest))
        if self.covariance.clusters is None:
            return p
        # A matrix from few clusters is too small in some direction. Hotelling's T² allows for it.
        left = self.most - count + 1
        return max(p, f_pvalue(count, left, f * left / self.most))

    def _least(self, shares: Floats) -> Floats:
        lacking = np.isnan(self.own)
        unsure = (shares.T * (1 / np.where(lacking, 1.0, self.own))).max(axis=-1)
        least = 1 / np.maximum(unsure, 1 / self.most)
        return np.where(shares[lacking].max(axis=0, initial=0) > 0.5, np.nan, least)


def _squared_correlations(rows: Floats, others: Floats, metric: Floats | None) -> Floats:
    own, theirs = (rows, others) if metric is None else (rows @ metric, others @ metric)
    shares = (own / np.sqrt(np.maximum(np.vecdot(own, rows), 1e-300))[:, None]) @ others.T
    shares /= np.sqrt(np.maximum(np.vecdot(theirs, others), 1e-300))
    shares *= shares
    return np.minimum(shares, 1, out=shares)
