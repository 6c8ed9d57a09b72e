"""Moments that are written out, so that a step needs no rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from slopes.compute.arrays import EPSILON, Floats, Indices
from slopes.descent.coordinate import Coordinate
from slopes.descent.hessian import FIRM_RIDGE, FLAT, Conditioning, sparse_product
from slopes.descent.point import Metric
from slopes.descent.quadratic import QuadraticForm
from slopes.descent.rules import Preconditioned
from slopes.hessians.data import Data
from slopes.moments.gather import for_moments, gather, moments_of
from slopes.moments.moments import Moments
from slopes.moments.whiten import Whitening, factor, whiten
from slopes.rows.block import Block, Rows, select, with_target
from slopes.rows.line import Line
from slopes.rows.source import SLICE_CELLS

_SMALL_MATRIX = 512
"""Up to this width, BLAS gains nothing from threads on a columns × columns matrix."""


@dataclass(frozen=True)
class DenseHessian:
    """With a leading axis it is one for each group, and offers only `dot` and `diagonal`."""

    matrix: Floats
    compiled: bool = False
    """Whether a lasso's sweeps are."""

    smooth_steps: ClassVar[int] = 3

    def dot(self, v: Floats) -> Floats:
        if self.matrix.ndim > 2:
            return np.matvec(self.matrix, v)
        return sparse_product(self.matrix, v)

    def diagonal(self) -> Floats:
        return self.matrix.diagonal(axis1=-2, axis2=-1)

    def block(self, columns: Indices) -> Floats:
        return self.matrix.take(columns, axis=0).take(columns, axis=1)

    def less(self, u: Floats) -> DenseHessian:
        return DenseHessian(self.matrix - np.outer(u, u), self.compiled)

    def preconditioner(self, ridge: Floats, earlier: Metric | None = None) -> Whitening:
        return factor(self.matrix, ridge)

    def conditioning(self, ridge: Floats) -> Conditioning:
        """Whitening leaves nothing flat. A faint ridge of its own lets any columns be whitened."""
        return Conditioning(factor(self.matrix, FIRM_RIDGE * self.diagonal()), 1.0)

    def curves_everywhere(self, ridge: Floats) -> bool:
        return factor(self.matrix, ridge).is_within(1 / FLAT)

    def smooth_rule(self, metric: Metric) -> Preconditioned:
        return Preconditioned(metric)

    def lasso_rule(self, tolerance: float) -> Coordinate:
        return Coordinate(self.matrix, tolerance, self.compiled)


@dataclass(frozen=True)
class DenseData(Data):
    moments: Moments

    @classmethod
    def read(cls, rows: Rows) -> DenseData:
        return cls(rows, gather(rows)).checked()

    @classmethod
    def read_each(cls, rows: Rows, targets: int) -> list[Data]:
        """One pass serves them all."""
        moments, inputs = cls.read(rows).moments, np.arange(rows.width)
        each = (moments.select(np.append(inputs, rows.width + k)) for k in range(targets))
        return [cls(with_target(rows, k), own) for k, own in enumerate(each)]

    @staticmethod
    def moments_of(block: Block) -> Moments:
        return moments_of(block)

    @property
    def has_small_products(self) -> bool:
        return self.rows.width <= _SMALL_MATRIX

    @property
    def hessian_cost(self) -> float:
        return min(self.rows.width, SLICE_CELLS / self.rows.grain)

    @property
    def lasting_moments(self) -> Moments:
        return self.moments

    def quadratic_form(self, intercept: bool) -> QuadraticForm:
        xx, xy, yy = self.moments.normal_equations(intercept)
        matrix = np.ascontiguousarray(xx)  # Or each `take` from it would copy it all.
        return QuadraticForm(DenseHessian(matrix, self.compiles_sweeps), -xy, yy / 2)

    def mean_squared_errors(self, lines: Sequence[Line]) -> Floats:
        moments, slopes = self.moments, np.array([line.slopes for line in lines])
        levels = np.array([line.level for line in lines])
        bias = levels + slopes @ moments.mean_less(lines[0].anchor) - moments.mean[-1]
        v = np.column_stack([slopes, -np.ones(len(lines))])
        return np.maximum(np.vecdot(v @ moments.cross, v), 0) / moments.weight + bias**2

    def select(self, columns: Indices) -> DenseData:
        moments = self.moments.select(np.append(columns, self.rows.width))
        return DenseData(select(self.rows, columns), moments, self.whole)

    def without(self, columns: Indices) -> DenseData:
        kept = np.ones(self.rows.width + 1)
        kept[columns] = 0
        return DenseData(self.rows_without(columns), self.moments.scaled(kept), self.whole)

    def whitening(self, intercept: bool, limit: float) -> Whitening:
        return whiten(self.moments, self.rows if self.whole else None, intercept, limit=limit)

    def whitening_among(self, columns: Indices, intercept: bool, ridge: Floats) -> Whitening:
        return whiten(self.moments.select(np.append(columns, -1)), None, intercept, ridge)

    def after(self, earlier: Moments) -> DenseData:
        """These rows added to earlier ones, of which only the moments are left."""
        return DenseData(self.rows, earlier + self.moments, whole=False)

    @property
    def slices(self) -> Rows:
        return for_moments(self.rows)

    def spans_constant(self) -> bool:
        moments = self.moments
        for mix in whiten(moments, None, intercept=True).redundant.values():
            squares = mix @ moments.cross[:-1, :-1] @ mix + EPSILON * moments.squares[:-1] @ mix**2
            if squares < 1e-12 * moments.weight * (moments.mean[:-1] @ mix) ** 2:
                return True
        return False

    def may_gain_rank(self, more: Data, intercept: bool) -> bool:
        assert isinstance(more, DenseData)
        both = self.moments + more.moments
        before, after = (len(whiten(m, None, intercept).redundant) for m in (self.moments, both))
        return after < before
