"""The covariance of a fit, held in whitened variables so that no digit is lost."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slopes.compute.arrays import Floats, Indices
from slopes.data.matrices import AnyDesign
from slopes.inference.distributions import f_pvalue
from slopes.moments.whiten import factor


@dataclass(frozen=True)
class Covariance:
    """The fitted (level, slopes)[terms] are `root` z, and z has the covariance `whitened`.

    With a leading axis on `root` and `whitened`, this is one for each group.
    """

    terms: Indices
    """Those that have one, counting the level as 0. Most often, that is every term."""
    root: Floats
    whitened: Floats

    @classmethod
    def of(cls, root: Floats, whitened: Floats, terms: Indices | None = None) -> Covariance:
        every = np.arange(root.shape[-2])
        return cls(every if terms is None else terms, root, (whitened + whitened.mT) / 2)

    def __getitem__(self, group: int) -> Covariance:
        return Covariance(self.terms, self.root[group], self.whitened[group])

    def rescaled(self, factor: float) -> Covariance:
        """The same covariance, with its root times `factor`."""
        return Covariance(self.terms, self.root * factor, self.whitened / factor**2)

    def stderr(self, design: AnyDesign, anchor: Floats) -> Floats:
        """Of the reported intercept and slopes. NaN where there is none."""
        root = self.reported_root(design, anchor)
        stderr = np.full((*root.shape[:-2], design.width + 1), np.nan)
        stderr[..., self.terms] = np.sqrt(self.variances(root))
        return stderr

    def variances(self, directions: Floats) -> Floats:
        """Of each row of `directions` times z. A contrast c has the direction c `root`.

        It is NaN where the rows, or the clusters, cannot say.
        """
        return np.maximum(np.vecdot(directions @ self.whitened, directions), 0)

    def wald(self, directions: Floats, gaps: Floats) -> float | None:
        """Wald's F for independent `directions`, whose estimates are `gaps` from the claim.

        None if the covariance cannot carry so many restrictions, or these.
        """
        basis, triangle = np.linalg.qr(directions.T)
        among = basis.T @ self.whitened @ basis
        inverse = factor(among)
        if among.diagonal().min() <= 0 or not 0 < inverse.inflation.max() < 1e12:
            return None
        return float(inverse.norm(np.linalg.solve(triangle.T, gaps)) ** 2 / len(gaps))

    def among(self, design: AnyDesign, anchor: Floats) -> Floats:
        """The matrix of the reported coefficients `terms`."""
        root = self.reported_root(design, anchor)
        matrix = root @ self.whitened @ root.mT
        return (matrix + matrix.mT) / 2

    def reported_root(self, design: AnyDesign, anchor: Floats) -> Floats:
        """The direction of each of the reported coefficients `terms`."""
        if len(self.terms) == design.width + 1:
            return reported(design, anchor, self.root)
        every = np.zeros((design.width + 1, self.root.shape[1]))
        every[self.terms] = self.root
        return reported(design, anchor, every)[self.terms]


def reported(design: AnyDesign, anchor: Floats, fitted: Floats) -> Floats:
    """From rows that belong to the level and the slopes, to those of the reported coefficients."""
    plain = fitted.copy()
    plain[..., 0, :] -= np.vecmat(anchor, fitted[..., 1:, :])
    result = plain.copy()
    for k, multiples in design.conversion.items():
        result[..., k, :] = sum(float(m) * plain[..., j, :] for j, m in multiples.items())
    return result


@dataclass(frozen=True)
class Uncertainty:
    """How sure the coefficients are."""

    kind: str
    """That of the `Errors` that gave it."""
    stderr: Floats
    """The intercept's first. NaN where there is none."""
    freedom: float
    f: float | None = None
    tested: int = 0
    """How many slopes the F statistic tests."""
    covariance: Covariance | None = None
    """Version 1 of the model file did not keep it."""

    def freedom_of(self, contrasts: Floats) -> Floats:
        """The degrees of freedom of each row, a combination of the intercept and the slopes."""
        return np.full(len(contrasts), self.freedom)

    def joint_pvalue(self, contrasts: Floats, f: float) -> float:
        """Of Wald's F for these independent combinations together."""
        return f_pvalue(len(contrasts), self.freedom, f)
