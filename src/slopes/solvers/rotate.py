"""With more columns than rows, a change of basis to the few directions that the rows span.

A step in any other direction changes no fitted value, and only adds to a ridge penalty.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from slopes.compute.arrays import Floats
from slopes.hessians.data import Data
from slopes.hessians.dense import DenseData
from slopes.losses.penalty import Penalty
from slopes.moments.margins import centre_of
from slopes.moments.whiten import REDUNDANT
from slopes.rows.block import collect, hold, rebase, settled
from slopes.rows.line import Line
from slopes.rows.matrix import Dense, Mixed
from slopes.solvers.specification import Solution, Specification


@dataclass(frozen=True)
class Rotation:
    """A smooth problem restated in no more columns than rows."""

    data: DenseData
    spec: Specification
    centre: Floats
    units: Floats
    """In these the penalty is the same on every slope, and so on any rotation of them."""
    span: Floats
    """An orthonormal basis of the rows, in those units."""

    @classmethod
    def of(cls, data: Data, spec: Specification) -> Rotation:
        ridge = spec.penalty.l2.max()
        centre = centre_of(data.moments, spec.intercept)[:-1]
        if ridge:
            sizes = spec.penalty.l2 / ridge
        elif spec.minimum_norm:
            sizes = np.ones(data.rows.width)
        else:
            sizes = data.quadratic_form(spec.intercept).hessian.diagonal()
        units = np.divide(1, np.sqrt(sizes), out=np.zeros(len(sizes)), where=sizes > 0)
        span, R = np.linalg.qr((collect(data.rows).X.minus(centre) * units).T)
        if not ridge:  # Nothing else would keep the fit out of directions that are only rounding.
            turn, lengths, _ = np.linalg.svd(R)
            span = span @ turn[:, lengths > REDUNDANT / 10 * np.linalg.norm(R, axis=1).max()]
        narrow = DenseData.read(settled(rebase(data.rows, centre, span * units[:, None])))
        penalty = Penalty.uniform(span.shape[1], l2=ridge)
        return cls(narrow, replace(spec, penalty=penalty), centre, units, span)

    def line(self, restated: Line) -> Line:
        return Line(self.centre, restated.intercept, self.units * (self.span @ restated.slopes))

    def undone(self, solution: Solution) -> Solution:
        """The solution of the restated problem, in the original columns."""
        null = None
        if self.spec.penalty.absent:
            anywhere = np.random.default_rng(0).normal(size=len(self.units))
            null = (anywhere - self.span @ (anywhere @ self.span)) * self.units
        return replace(solution, line=self.line(solution.line), whitening=None, null=null)


def with_sparse_columns_merged(data: Data) -> Data:
    """A few rows that can be written out, with the same products between rows as these have."""
    block = collect(data.rows)
    if not isinstance(block.X, Mixed):
        return data
    values, vectors = np.linalg.eigh((block.X.sparse @ block.X.sparse.T).toarray())
    columns = np.hstack([block.X.dense.values, vectors * np.sqrt(np.maximum(values, 0))])
    return data.read(hold(replace(block, X=Dense(columns))))
