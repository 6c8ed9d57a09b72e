"""The kinds of standard error. Each is a sandwich, bread⁻¹ meat bread⁻¹, in whitened variables.

docs/architecture.md says how to add one.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from slopes.compute.arrays import Array, Floats, namespace, on_host
from slopes.errors import InputError
from slopes.inference.whitened import WhitenedFit
from slopes.moments.gather import MAX_WIDTH
from slopes.moments.whiten import factor
from slopes.options import ErrorsName
from slopes.rows.block import Block
from slopes.rows.keys import NO_KEYS, Keys
from slopes.rows.matrix import Dense

_MOST_CLUSTER_SUMS = 2**27


@dataclass(frozen=True)
class Scores:
    """How hard each row of a block pulls on the fit."""

    block: Block
    score: Array
    """Weight times minus the loss's gradient."""
    inflation: Array
    """1 / (1 − leverage), which makes a residual that of a row left out."""
    alone: Array | None
    """Which rows fit themselves, if any does. Their scores say nothing."""
    dispersion: float
    """The mean of weight × gradient², which stands in for theirs."""


@dataclass(frozen=True)
class Bread:
    """All that a covariance needs besides the meat. Counts may have an axis of groups."""

    fit: WhitenedFit
    count: Any
    freedom: Any
    """The rows, less the parameters."""
    dispersion: Any
    """The variance of the gradient, in a row of weight 1. With a `curvature`, its mean square."""
    curvature: Floats | None = None
    """The loss's Hessian. None is that of squared loss, which needs no inverting."""
    inverse: Floats | None = None
    """The inverse of squared loss's Hessian, in variables that do not make it the identity."""

    def around(self, meat: Floats, small_sample: Any = 1.0) -> Floats:
        """`small_sample` makes up for residuals being smaller than the errors behind them."""
        if self.curvature is not None:
            root = factor(self.curvature).root
            meat = root @ (root.T @ meat @ root) @ root.T
        return meat * np.asarray(small_sample)[..., None, None]


class Errors(Protocol):
    kind: ClassVar[str]
    """What a model keeps as the name of its errors."""
    needs_leverage: ClassVar[bool]
    """Whether `accumulate` uses the scores' `inflation` or `alone`."""
    every_row: ClassVar[bool] = True
    """Whether `accumulate` must see all the rows."""

    def accumulate(self, scores: Scores, fit: WhitenedFit) -> Any:
        """One block's part of the meat. The parts merge with `+`."""

    def covariance(self, total: Any, bread: Bread) -> Floats:
        """In whitened variables, from the merged parts."""

    def freedom(self, of_residuals: float) -> float:
        """The degrees of freedom of a t statistic."""
        return float(of_residuals)

    def without_leverage(self) -> Errors:
        """The nearest kind that can be had in wide data, where leverages are not known."""
        return HC1() if self.needs_leverage else self

    @property
    def least_slice(self) -> int:
        """The rows that a slice needs, for reading them to cost more than merging their part."""
        return 0


@dataclass(frozen=True)
class Classical(Errors):
    """Every row's noise is taken to be alike."""

    kind: ClassVar[str] = "classical"
    needs_leverage: ClassVar[bool] = False
    every_row: ClassVar[bool] = False

    def accumulate(self, scores: Scores, fit: WhitenedFit) -> None:
        return None

    def covariance(self, total: None, bread: Bread) -> Floats:
        inverse = np.eye(bread.fit.root.shape[-1]) if bread.inverse is None else bread.inverse
        variance = np.asarray(bread.dispersion)
        if bread.curvature is not None:
            mean_curvature = np.trace(bread.curvature) / (bread.count - bread.freedom)
            variance = variance * bread.count / bread.freedom / mean_curvature**2
        return inverse * variance[..., None, None]


@dataclass(frozen=True)
class HC1(Errors):
    """Each row's noise is judged by its own score."""

    kind: ClassVar[str] = "hc1"
    needs_leverage: ClassVar[bool] = False

    def accumulate(self, scores: Scores, fit: WhitenedFit) -> Any:
        return fit.products(scores.block, scores.score**2)

    def covariance(self, total: Any, bread: Bread) -> Floats:
        return bread.around(bread.fit.whitened(total), bread.count / bread.freedom)


@dataclass(frozen=True)
class HC3(Errors):
    """Each row's noise is judged by the score that it would have if it were left out."""

    kind: ClassVar[str] = "robust"
    needs_leverage: ClassVar[bool] = True

    def accumulate(self, scores: Scores, fit: WhitenedFit) -> Any:
        variance = (scores.score * scores.inflation) ** 2
        if scores.alone is not None:
            xp = namespace(variance)
            typical = scores.block.weighted(xp.full_like(variance, scores.dispersion))
            variance = xp.where(scores.alone, typical, variance)
        return fit.products(scores.block, variance)

    def covariance(self, total: Any, bread: Bread) -> Floats:
        return bread.around(bread.fit.whitened(total))


@dataclass(frozen=True)
class Clustered(Errors):
    """CR1: the rows of a cluster may share their noise in any way. Blocks say which is whose."""

    clusters: int
    key: str

    kind: ClassVar[str] = "cluster"
    needs_leverage: ClassVar[bool] = False

    def accumulate(self, scores: Scores, fit: WhitenedFit) -> Floats:
        """Σ score (1, x − anchor) over each cluster's rows."""
        from scipy.sparse import csc_array

        X, clusters, score = scores.block.X, scores.block.keys[self.key], on_host(scores.score)
        starts, anchor = np.arange(len(score) + 1), fit.anchor
        members = csc_array((score, clusters, starts), shape=(self.clusters, len(score)))
        totals = np.bincount(clusters, score, self.clusters)
        if isinstance(X, Dense):
            return np.column_stack([totals, members @ on_host(X.minus(anchor))])
        sums = (members @ X.sparse).toarray() - np.outer(totals, anchor)
        sums[:, X.at] = members @ X.dense.minus(anchor[X.at])
        return np.column_stack([totals, sums])

    def covariance(self, total: Floats, bread: Bread) -> Floats:
        whitened = total @ bread.fit.root
        small_sample = self.clusters / (self.clusters - 1) * (bread.count - 1) / bread.freedom
        return bread.around(whitened.T @ whitened, small_sample)

    def freedom(self, of_residuals: float) -> float:
        return float(self.clusters - 1)

    @property
    def least_slice(self) -> int:
        return 4 * self.clusters


def errors_for(name: ErrorsName, keys: Keys = NO_KEYS, width: int = 0) -> Errors:
    """The kind that these options ask for, in a fit of `width` columns."""
    if not keys.clusters:
        return _BY_NAME[name]
    clusters = keys.clusters[0].count
    if clusters < 2:
        raise InputError("Clustered errors need at least 2 clusters.")
    if clusters * min(width, MAX_WIDTH) > _MOST_CLUSTER_SUMS:
        raise InputError(f"{clusters:,} clusters times {width:,} columns is past the limit, 2²⁷.")
    return Clustered(clusters, keys.clusters[0].key)


_BY_NAME: dict[ErrorsName, Errors] = {
    "robust": HC3(),
    "hc3": HC3(),
    "hc1": HC1(),
    "classical": Classical(),
}
