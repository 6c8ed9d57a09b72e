"""The covariance of a fit, held in whitened variables so that no digit is lost."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from slopes.compute.arrays import Floats, Indices
from slopes.data.matrices import AnyDesign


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
        root = self._reported_root(design, anchor)
        stderr = np.full((*root.shape[:-2], design.width + 1), np.nan)
        stderr[..., self.terms] = np.sqrt(np.maximum(np.vecdot(root @ self.whitened, root), 0))
        return stderr

    def among(self, design: AnyDesign, anchor: Floats) -> Floats:
        """The matrix of the reported coefficients `terms`."""
        root = self._reported_root(design, anchor)
        matrix = root @ self.whitened @ root.mT
        return (matrix + matrix.mT) / 2

    def _reported_root(self, design: AnyDesign, anchor: Floats) -> Floats:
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
