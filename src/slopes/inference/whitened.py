"""A fit as inference sees it: in variables that are uncorrelated over its own rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from slopes.compute.arrays import Array, Floats, namespace, on_host, total_of
from slopes.inference.leverage import Basis
from slopes.moments.gather import moments_of, products_about
from slopes.rows.block import Block, Rows
from slopes.rows.line import Line
from slopes.rows.matrix import Dense
from slopes.rows.source import SLICE_CELLS


class WhitenedFit(Protocol):
    """One fit, or one for each group. Then every sum has a leading axis."""

    @property
    def anchor(self) -> Floats: ...

    @property
    def root(self) -> Floats:
        """It whitens (1, x − anchor), for the rows x of the blocks that `read` gives."""

    def read(self, block: Block) -> tuple[Block, Array, Array]:
        """The block as `products` takes it, and each row's residual and leverage."""

    def total(self, block: Block, values: Array | None) -> Any:
        """The plain sum of a value over the rows. None counts them."""

    def totals(self, block: Block, factors: Floats, values: Floats) -> Floats:
        """The sum of each column of `values` over the rows, each row times its factor."""

    def squares_along(self, block: Block, loadings: Floats) -> Iterator[Floats]:
        """weight (u · loading)² for the rows u = (1, x − anchor), a few loadings at a time."""

    def most_influential(self, block: Block, shift: Array) -> Any:
        """The row with the largest shift, in a form that merges with `+`."""

    def products(self, block: Block, weights: Array) -> Any:
        """Σ weight u uᵀ over the rows u = (1, x), in a form that merges with `+`."""

    def whitened(self, products: Any) -> Floats:
        """Those products as a matrix, in whitened variables."""


@dataclass(frozen=True, order=True)
class Influence:
    """The row whose removal would move the fitted values most."""

    shift: float
    """Σ weight (change in fitted value)²"""
    place: str = field(compare=False)

    def __add__(self, other: Influence) -> Influence:
        return max(self, other)


@dataclass(frozen=True)
class SingleFit:
    line: Line
    basis: Basis

    @property
    def anchor(self) -> Floats:
        return self.basis.anchor

    @property
    def root(self) -> Floats:
        return self.basis.root

    def read(self, block: Block) -> tuple[Block, Array, Array]:
        leverage = self.basis.leverage(block.X, block.compiled)
        return block, self.line.residual(block), block.weighted(leverage)

    def as_read(self, block: Block) -> Block:
        """The block in the variables that `root` whitens."""
        return block

    def slices(self, rows: Rows, grain: int) -> Rows:
        """The rows cut for a pass that would best have `grain` at a time."""
        return rows.cut(grain)

    def total(self, block: Block, values: Array | None) -> float:
        return len(block) if values is None else total_of(values)

    def totals(self, block: Block, factors: Floats, values: Floats) -> Floats:
        return factors @ values

    def squares_along(self, block: Block, loadings: Floats) -> Iterator[Floats]:
        step = max(SLICE_CELLS // len(block), 1)
        for start in range(0, loadings.shape[1], step):
            some = loadings[:, start : start + step]
            squares = on_host(block.X.times(some[1:], self.anchor))
            squares += some[0]
            squares *= squares
            yield squares if block.weights is None else squares * on_host(block.weights)[:, None]

    def most_influential(self, block: Block, shift: Array) -> Influence:
        worst = int(namespace(shift).argmax(shift))
        return Influence(float(shift[worst]), block.place.describe(worst))

    def products(self, block: Block, weights: Array) -> Any:
        return moments_of(block.with_weights(weights))

    def whitened(self, products: Any) -> Floats:
        root = self.root
        mean = np.append(1, products.mean_less(self.anchor)) @ root
        spread = root[1:].T @ products.cross[:-1, :-1] @ root[1:]
        return spread + products.weight * np.outer(mean, mean)


@dataclass(frozen=True)
class RebasedFit(SingleFit):
    """It whitens the rows before it multiplies them.

    Ill-conditioned rows need that. For a few rows it is also quicker, as it spares their centring.
    """

    @property
    def anchor(self) -> Floats:
        return np.zeros(self.basis.root.shape[1] - 1)

    @cached_property
    def root(self) -> Floats:
        root = np.eye(self.basis.root.shape[1])
        root[0, 0] = self.basis.root[0, 0]
        return root

    def read(self, block: Block) -> tuple[Block, Array, Array]:
        Z = self.basis.whitened(block.X)
        leverage = block.weighted(self.basis.leverage_of_whitened(Z))
        return block.with_X(Dense(Z.T, block.X.offset)), self.line.residual(block), leverage

    def as_read(self, block: Block) -> Block:
        return block.with_X(Dense(self.basis.whitened(block.X).T, block.X.offset))

    def slices(self, rows: Rows, grain: int) -> Rows:
        return rows.densely_cut()

    def products(self, block: Block, weights: Array) -> Floats:
        """The 1 comes last."""
        Z = block.X.minus()
        return products_about(block.with_weights(weights), Z, Z[:, :0], self.anchor)

    def whitened(self, products: Floats) -> Floats:
        order, level = np.arange(-1, len(products) - 1), self.basis.root[0, 0]
        products = products.take(order, axis=0).take(order, axis=1)
        products[0] *= level
        products[:, 0] *= level
        return products
