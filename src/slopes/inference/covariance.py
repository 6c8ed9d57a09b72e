"""The covariance of a fit, held in whitened variables so that no digit is lost."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from slopes.compute.arrays import Floats, Indices
from slopes.data.matrices import AnyDesign
from slopes.moments.whiten import factor

_NEGLIGIBLE = 1e-12
"""This share of a variance, or of a direction's squared length, is rounding."""


@dataclass(frozen=True)
class Covariance:
    """The fitted (level, slopes)[terms] are `root` z, and z has the covariance `whitened`.

    A contrast c has the direction c `root`. With a leading axis on `root` and `whitened`, this is
    one for each group.
    """

    terms: Indices
    """Those that have one, counting the level as 0. Most often, that is every term."""
    root: Floats
    whitened: Floats
    bias: Floats | None = None
    """What `whitened` would be on average, for independent noise of variance 1, if it is not I."""
    lost: Floats | None = None
    """Orthonormal rows. A direction with any part along them depends on one cluster alone."""
    clusters: int | None = None
    """How many independent sums it was estimated from, if not from the rows."""

    def __getitem__(self, group: int) -> Covariance:
        return Covariance(self.terms, self.root[group], self.whitened[group])

    def rescaled(self, factor: float) -> Covariance:
        """The same covariance, with its root times `factor`."""
        return replace(self, root=self.root * factor, whitened=self.whitened / factor**2)

    def stderr(self, design: AnyDesign, anchor: Floats) -> Floats:
        """Of the reported intercept and slopes. NaN where there is none."""
        root = self.reported_root(design, anchor)
        stderr = np.full((*root.shape[:-2], design.width + 1), np.nan)
        stderr[..., self.terms] = np.sqrt(self.variances(root))
        return stderr

    def variances(self, directions: Floats) -> Floats:
        """Along each row of `directions`. It is NaN where the clusters cannot say."""
        variances = np.vecdot(directions @ self.whitened, directions)
        if self.clusters is None and self.bias is None:
            return np.maximum(variances, 0)
        lengths = np.vecdot(directions, directions)
        if self.clusters is not None:
            variances[(variances < self._floor * lengths) | is_lost(directions, self.lost)] = np.nan
        if self.bias is not None:
            expected = np.vecdot(directions @ self.bias, directions)
            variances *= np.divide(lengths, expected, out=0 * lengths, where=expected > 0)
        return np.maximum(variances, 0)

    @property
    def _floor(self) -> float:
        """Few clusters leave some directions no variance at all, but for rounding."""
        return _NEGLIGIBLE * float(np.abs(self.whitened.diagonal()).max())

    def wald(self, project: Callable[[Floats], Floats], gaps: Floats) -> float | None:
        """Wald's F for orthonormal directions, along which the fit is `gaps` from the claim.

        `project` multiplies a matrix by them. None if the covariance cannot carry such a test.
        """
        among = project(project(self.whitened).T)
        if self.clusters is not None:
            lost = self.lost is not None and (project(self.lost.T) ** 2).sum() > _NEGLIGIBLE
            if lost or len(gaps) >= self.clusters or np.linalg.eigvalsh(among)[0] < self._floor:
                return None
        if self.bias is not None:
            unbiased = inverse_root(project(project(self.bias).T))
            among = unbiased @ among @ unbiased
        inverse = factor(among)
        if among.diagonal().min() <= 0 or not 0 < inverse.inflation.max() < 1 / _NEGLIGIBLE:
            return None
        return float(inverse.norm(gaps) ** 2 / len(gaps))

    def whitened_slopes(self, slopes: Floats) -> Floats:
        """The z that gives these slopes, with 0 for the level. Every term must have a row."""
        fitted = self.root[1:].any(axis=1)
        return np.append(0, np.linalg.solve(self.root[1:, 1:][fitted], slopes[fitted]))

    def among(self, design: AnyDesign, anchor: Floats) -> Floats:
        """The matrix of the reported coefficients `terms`."""
        root = self.reported_root(design, anchor)
        matrix = root @ self.whitened @ root.T
        if self.bias is not None:  # Each coefficient has its own correction.
            own = matrix.diagonal()
            ratio = np.sqrt(np.divide(self.variances(root), own, out=0 * own, where=own > 0))
            matrix = matrix * np.outer(ratio, ratio)
        return (matrix + matrix.T) / 2

    def reported_root(self, design: AnyDesign, anchor: Floats) -> Floats:
        """The direction of each of the reported coefficients `terms`."""
        return reported_directions(design, anchor, self.root, self.terms)


def is_lost(directions: Floats, lost: Floats | None) -> NDArray[np.bool_]:
    if lost is None:
        return np.zeros(len(directions), dtype=np.bool_)
    along = directions @ lost.T
    return np.vecdot(along, along) > _NEGLIGIBLE * np.vecdot(directions, directions)


def inverse_root(matrix: Floats) -> Floats:
    """The symmetric one, which does not depend on the order of the variables. Zeros stay zero."""
    values, axes = np.linalg.eigh(matrix)
    kept = values > _NEGLIGIBLE * values.max(initial=0)
    return (axes[:, kept] / np.sqrt(values[kept])) @ axes[:, kept].T


def reported_directions(design: AnyDesign, anchor: Floats, root: Floats, terms: Indices) -> Floats:
    """Those of the reported coefficients `terms`, from a `root` that has a row for each."""
    if len(terms) == design.width + 1:
        return reported(design, anchor, root)
    every = np.zeros((design.width + 1, root.shape[1]))
    every[terms] = root
    return reported(design, anchor, every)[terms]


def reported(design: AnyDesign, anchor: Floats, fitted: Floats) -> Floats:
    """From rows that belong to the level and the slopes, to those of the reported coefficients."""
    plain = fitted.copy()
    plain[..., 0, :] -= np.vecmat(anchor, fitted[..., 1:, :])
    result = plain.copy() if design.conversion else plain
    for k, multiples in design.conversion.items():
        result[..., k, :] = sum(float(m) * plain[..., j, :] for j, m in multiples.items())
    return result
