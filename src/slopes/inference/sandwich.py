"""What a kind of standard error must have. Each is bread⁻¹ meat bread⁻¹, in whitened variables.

docs/architecture.md says how to add one.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Protocol

import numpy as np

from slopes.compute.arrays import Array, Floats
from slopes.inference.whitened import WhitenedFit
from slopes.moments.whiten import factor
from slopes.rows.block import Block, Rows
from slopes.rows.keys import Clusters


@dataclass(frozen=True)
class Scores:
    """How hard each row of a block pulls on the fit."""

    block: Block
    score: Array
    """Weight times minus the loss's gradient."""
    leverage: Array
    of_columns: Array
    """The leverage, without that of any fixed effects."""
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
    rows: Rows | None = None
    """As the fit's `products` takes them, for errors that need another look."""
    crossing: int = 0
    """How many parameters of fixed effects cross the clusters, and are not among the columns."""
    nested: int | None = None
    """How many lie within clusters, and cost no degrees of freedom. None with no fixed effects."""
    informative: float = 1.0
    """As in the loss's `Derivatives`."""

    @cached_property
    def _root(self) -> Floats | None:
        return None if self.curvature is None else factor(self.curvature).root

    def around(self, meat: Floats, small_sample: Any = 1.0) -> Floats:
        """`small_sample` makes up for residuals being smaller than the errors behind them."""
        if (root := self._root) is not None:
            meat = root @ (root.T @ meat @ root) @ root.T
        return meat * np.asarray(small_sample)[..., None, None]


@dataclass(frozen=True)
class Sandwich:
    """The whitened covariance, and how far it can be trusted. `Covariance` explains the parts."""

    whitened: Floats
    freedom: Any
    """The degrees of freedom of a t statistic, at most."""
    own_freedom: Floats | None = None
    """Those along each direction that was asked about, where they differ. NaN has no error."""
    bias: Floats | None = None
    lost: Floats | None = None
    clusters: int | None = None
    cluster_leverage: float = np.inf
    """The most that any one cluster has, if that is known."""


def usable(freedom: Floats) -> Floats:
    """Degrees of freedom of at least 1, or NaN where a loss leaves plainly fewer."""
    return np.where(freedom < 0.75, np.nan, np.maximum(freedom, 1))


class Errors(Protocol):
    needs_leverage: ClassVar[bool] = False
    """Whether `accumulate` uses the scores' `inflation` or `alone`."""
    every_row: ClassVar[bool] = True
    """Whether `accumulate` must see all the rows."""

    @property
    def kind(self) -> str:
        """What a model keeps as the name of its errors."""

    def accumulate(self, scores: Scores, fit: WhitenedFit) -> Any:
        """One block's part of the meat. The parts merge with `+`, or item by item in a tuple."""

    def covariance(self, total: Any, bread: Bread) -> Sandwich:
        """From the merged parts."""

    def along(self, directions: Floats, fit: WhitenedFit) -> Errors:
        """The same, but finding the degrees of freedom of each row of these, if it has its own."""
        return self

    @property
    def clusters(self) -> tuple[Clusters, ...]:
        """The ways in which it takes the rows to be clustered."""
        return ()
