"""What descent needs of the matrix of second derivatives. `slopes.hessians` has its two kinds."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Protocol, Self

import numpy as np

from slopes.compute.arrays import Floats, Indices
from slopes.descent.loop import Rule
from slopes.descent.point import Metric

FLAT = 1e-8
"""A direction is flat if it curves by less than this share of what a single column does."""
_LARGE = 256
"""With fewer columns, finding the zeros in a vector takes longer than multiplying them."""
FIRM_RIDGE = 1e-10
"""A ridge that gives this share of each column's curvature leaves nothing too flat to see."""


@dataclass(frozen=True)
class Conditioning:
    """A metric in which a small gradient shows that a point is near the minimum."""

    metric: Metric
    least_curvature: float
    """In that metric, among the directions that change the cost. 0 if it is not known."""
    null: Floats | None = None
    """A random direction that changes no fitted value, if the search for flat ones met any."""


class Hessian(Protocol):
    """H = Σ weight (x − centre)(x − centre)ᵀ, written out or left in the rows."""

    smooth_steps: ClassVar[int]
    """How many steps `smooth_rule` may need."""

    def dot(self, v: Floats) -> Floats: ...

    def diagonal(self) -> Floats: ...

    def block(self, columns: Indices) -> Floats:
        """The rows and columns of a few inputs, written out."""

    def less(self, u: Floats) -> Self:
        """H − u uᵀ"""

    def preconditioner(self, ridge: Floats, earlier: Metric | None = None) -> Metric:
        """A stand-in for H + diag(ridge). It may borrow from that of a Hessian like this one."""

    def conditioning(self, ridge: Floats) -> Conditioning:
        """A preconditioner from which no flat direction can hide."""

    def curves_everywhere(self, ridge: Floats) -> bool:
        """Whether H + diag(ridge) is known to have no flat direction once it is z-scored."""

    def smooth_rule(self, metric: Metric) -> Rule:
        """The rule that suits a ridge penalty, or none."""

    def lasso_rule(self, tolerance: float) -> Rule:
        """The rule that suits a lasso penalty or a sign constraint."""


def sparse_product(matrix: Floats, v: Floats) -> Floats:
    """A symmetric matrix times `v`, or each of its rows. A lasso's `v` is mostly zeros."""
    if len(matrix) > _LARGE:
        used = np.flatnonzero(np.atleast_2d(v).any(axis=0))
        if 4 * len(used) < len(matrix):
            return v[..., used] @ matrix.take(used, axis=0)
    return v.dot(matrix)
