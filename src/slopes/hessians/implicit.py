"""Moments of data too wide for a columns × columns matrix, whose products stay in the rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from slopes.compute.arrays import EPSILON, Floats, Indices
from slopes.descent.hessian import Conditioning
from slopes.descent.point import Metric
from slopes.descent.quadratic import QuadraticForm
from slopes.descent.rules import ConjugateGradient
from slopes.hessians.data import Data
from slopes.hessians.dense import DenseData
from slopes.hessians.flat_directions import find_flat_directions
from slopes.hessians.working_set import WorkingSet
from slopes.moments.gather import gather
from slopes.moments.margins import Margins, anchor_of, margins_of
from slopes.moments.products import there_and_back
from slopes.moments.scaling import Deflated, Scaling
from slopes.rows.block import Block, Rows, select, settled_if_small
from slopes.rows.line import Line


@dataclass(frozen=True)
class ImplicitHessian:
    """Σ weight (x − c)(x − c)ᵀ − Σ u uᵀ, for the vectors u in `removed`. A product is a pass."""

    rows: Rows
    anchor: Floats
    away: Floats
    """The centre c, less the anchor."""
    squares: Floats
    rounding: Floats
    """How much of each column's sum of squares may be the rounding of its values."""
    removed: Floats
    compiled: bool
    """Whether a lasso's sweeps are."""

    smooth_steps: ClassVar[int] = 5000

    def dot(self, v: Floats) -> Floats:
        """Each row is centred before it is summed, or a nearly flat direction would be lost."""
        if not v.any():
            return np.zeros_like(v)
        products, total = self.rows.reduce(
            partial(there_and_back, v, self.anchor, -float(self.away @ v))
        )
        products -= total * self.away
        return products - (self.removed @ v) @ self.removed if len(self.removed) else products

    def diagonal(self) -> Floats:
        return np.maximum(self.squares - (self.removed**2).sum(axis=0), 0)

    def block(self, columns: Indices) -> Floats:
        moments = gather(select(self.rows, columns))
        mean = moments.mean_less(self.anchor[columns])
        away = np.sqrt(moments.weight) * (mean - self.away[columns])
        removed = self.removed[:, columns]
        return moments.cross[:-1, :-1] + (np.outer(away, away) - removed.T @ removed)

    def less(self, u: Floats) -> ImplicitHessian:
        return replace(self, removed=np.vstack([self.removed, u]))

    def preconditioner(self, ridge: Floats, earlier: Metric | None = None) -> Scaling | Deflated:
        scaling = Scaling.of(self.diagonal() + ridge)
        return replace(earlier, scaling=scaling) if isinstance(earlier, Deflated) else scaling

    def conditioning(self, ridge: Floats) -> Conditioning:
        return find_flat_directions(self, self.rounding, ridge)

    def curves_everywhere(self, ridge: Floats) -> bool:
        found = self.conditioning(ridge)
        assert isinstance(found.metric, Deflated)
        return found.least_curvature > 0 and found.null is None and not found.metric.directions.size

    def smooth_rule(self, metric: Metric) -> ConjugateGradient:
        return ConjugateGradient(metric)

    def lasso_rule(self, tolerance: float) -> WorkingSet:
        return WorkingSet(tolerance, self.compiled)


@dataclass(frozen=True)
class ImplicitData(Data):
    moments: Margins

    @classmethod
    def read(cls, rows: Rows) -> ImplicitData:
        return cls(rows, rows.reduce(margins_of)).checked()

    @staticmethod
    def moments_of(block: Block) -> Margins:
        return margins_of(block)

    @property
    def has_small_products(self) -> bool:
        return True

    @property
    def hessian_cost(self) -> float:
        """Nothing, beside the passes that each step takes."""
        return -np.inf

    def ready_for_steps(self) -> ImplicitData:
        """Each step is a pass, so what the rows' own steps compute is kept."""
        return replace(self, rows=settled_if_small(self.rows, self.moments.count))

    @property
    def lasting_moments(self) -> None:
        return None

    def quadratic_form(self, intercept: bool) -> QuadraticForm:
        margins, anchor = self.moments, anchor_of(self.moments, intercept)
        away, squares = margins.mean_less(anchor), margins.squares[:-1]
        with_target = margins.with_target
        if not intercept:
            away, squares = np.zeros_like(away), squares + margins.weight * away**2
            with_target = with_target + margins.weight * margins.mean * margins.mean[-1]
        rounding = 4 * margins.weight * (EPSILON * margins.mean[:-1]) ** 2
        squares, removed = np.where(squares > rounding, squares, 0), np.empty((0, len(anchor)))
        hessian = ImplicitHessian(
            self.rows, anchor, away, squares, rounding, removed, self.compiles_sweeps
        )
        return QuadraticForm(hessian, -with_target[:-1], float(with_target[-1]) / 2)

    def mean_squared_errors(self, lines: Sequence[Line]) -> Floats:
        def squares(block: Block) -> Floats:
            return np.array([line.squares(block) for line in lines])

        return self.rows.reduce(squares) / self.moments.weight

    def select(self, columns: Indices) -> DenseData:
        return DenseData.read(select(self.rows, columns))

    def without(self, columns: Indices) -> ImplicitData:
        return self.read(self.rows_without(columns))

    def whitening(self, intercept: bool, limit: float) -> None:
        return None

    def whitening_among(self, columns: Indices, intercept: bool, ridge: Floats) -> None:
        return None

    def spans_constant(self) -> bool:
        """Only a column that is constant by itself is known of."""
        return bool(self.moments.mean[:-1][self.moments.squares[:-1] == 0].any())

    def may_gain_rank(self, more: Data, intercept: bool) -> bool:
        return True
