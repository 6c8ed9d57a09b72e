"""The second pass: each row's residual and leverage, and what standard errors need from them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace

import numpy as np

from slopes.compute.arrays import Array, Floats, Indices, namespace, on_host, pick, widened
from slopes.inference.leverage import Basis
from slopes.inference.sandwich import Curvature, Errors
from slopes.moments.gather import moments_of
from slopes.moments.moments import Moments
from slopes.rows.block import Block
from slopes.rows.line import Line
from slopes.rows.matrix import Dense
from slopes.rows.source import sampled

ALONE = 1e-9
"""A row with leverage this close to 1 fits itself, so its residual says nothing."""


@dataclass(frozen=True)
class Residuals:
    """How the fit did on a sample of the rows. It holds none of their inputs."""

    fitted: Floats
    residual: Floats
    leverage: Floats

    def __add__(self, other: Residuals) -> Residuals:
        names = (part.name for part in fields(self))
        return Residuals(*(np.append(getattr(self, name), getattr(other, name)) for name in names))

    def __getitem__(self, rows: Array) -> Residuals:
        return Residuals(self.fitted[rows], self.residual[rows], self.leverage[rows])

    def __len__(self) -> int:
        return len(self.fitted)

    @property
    def informative(self) -> Residuals:
        return self[self.leverage < 1 - ALONE]


@dataclass(frozen=True, order=True)
class Influence:
    """The row whose removal would move the fitted values most."""

    shift: float
    """Σ weight (change in fitted value)²"""
    place: str = field(compare=False)

    def __add__(self, other: Influence) -> Influence:
        return max(self, other)


@dataclass(frozen=True)
class Totals:
    """Weighted sums over the rows."""

    weight: float
    squares: float
    heldout_weight: float
    heldout_squares: float
    """Of the residuals that the rows would have if each were left out of the fit."""
    alone: int

    def __add__(self, other: Totals) -> Totals:
        return Totals(
            *(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True))
        )


Findings = tuple[Totals, Influence, Residuals, "Moments | Floats | None", "Moments | None"]
"""The last two are the sandwich's meat (or each cluster's total score) and bread."""


@dataclass(frozen=True)
class ResidualPass:
    """The function that the second pass maps over the blocks."""

    line: Line
    basis: Basis | None
    """None takes every leverage as 0, which is right for rows that the fit has not seen."""
    errors: Errors
    keep: float = 1.0
    """The share of the rows whose residuals are kept."""
    rebase: bool = False
    """Whether to whiten the rows before multiplying them, as ill-conditioned ones need."""
    score: Callable[[Array], Array] = widened
    curvature: Curvature | None = None
    """The loss's first and second derivatives. The defaults are squared loss's."""
    pooled: float = 0.0
    """The mean of weight × score², which stands in for that of a row that fits itself."""

    def __call__(self, block: Block) -> Findings:
        residual = self.line.residual(block)
        xp = namespace(residual)
        basis, leverage = self.basis, xp.zeros_like(residual)
        if basis is not None:
            if self.rebase:
                block, basis = replace(block, X=basis.rebased(block.X)), basis.plain
            leverage = block.weighted(basis.leverage(block.X))

        alone = leverage > 1 - ALONE if float(xp.max(leverage)) > 1 - ALONE else None
        inflate = 1 / (1 - leverage)
        weight = informative = (
            len(block) if block.weights is None else block.total(1.0 + 0 * residual)
        )
        if alone is not None:
            inflate = xp.where(alone, 0.0, inflate)
            informative -= block.total(xp.astype(alone, xp.float64))
        heldout = block.weighted((residual * inflate) ** 2)
        totals = Totals(
            weight,
            float(block.weighted(residual) @ residual),
            informative,
            float(xp.sum(heldout)),
            0 if alone is None else int(xp.count_nonzero(alone)),
        )
        shift = heldout * leverage
        worst = int(xp.argmax(shift))
        influence = Influence(float(shift[worst]), block.place.describe(worst))

        rows = sampled(block.positions, self.keep) if self.keep < 1 else slice(None)
        y, kept, own = (on_host(pick(values, rows)) for values in (block.y, residual, leverage))
        layers = (
            self._layers(block, basis, residual, leverage, inflate, alone)
            if basis
            else (None, None)
        )
        return totals, influence, Residuals(y - kept, kept, own), *layers

    def _layers(
        self,
        block: Block,
        basis: Basis,
        residual: Array,
        leverage: Array,
        inflate: Array,
        alone: Array | None,
    ) -> tuple[Moments | Floats | None, Moments | None]:
        xp, bread = namespace(residual), None
        if self.curvature is not None:
            bread = moments_of(
                replace(block, weights=block.weighted(self.curvature(residual, leverage)))
            )
        if self.errors.kind == "classical":
            return None, bread
        score = block.weighted(self.score(residual))
        if self.errors.kind == "cluster":
            assert block.groups is not None
            return _by_cluster(
                block, on_host(score), block.groups, self.errors.clusters, basis
            ), bread
        variance = (score * inflate if self.errors.kind == "robust" else score) ** 2
        if alone is not None and self.errors.kind == "robust":
            variance = xp.where(alone, block.weighted(self.pooled + 0 * variance), variance)
        return moments_of(replace(block, weights=variance)), bread


def _by_cluster(block: Block, score: Floats, clusters: Indices, count: int, basis: Basis) -> Floats:
    """Σ score (1, x − anchor) over each cluster's rows."""
    from scipy.sparse import csc_array

    members = csc_array((score, clusters, np.arange(len(score) + 1)), shape=(count, len(score)))
    totals = np.bincount(clusters, score, count)
    if isinstance(block.X, Dense):
        return np.column_stack([totals, members @ on_host(block.X.minus(basis.anchor))])
    sums = (members @ block.X.sparse).toarray() - np.outer(totals, basis.anchor)
    sums[:, block.X.at] = members @ block.X.dense.minus(basis.anchor[block.X.at])
    return np.column_stack([totals, sums])
