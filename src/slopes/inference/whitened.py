"""A fit as inference sees it: in variables that are uncorrelated over its own rows."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from slopes.compute.arrays import Array, Floats, namespace
from slopes.inference.leverage import Basis
from slopes.moments.gather import moments_of
from slopes.moments.moments import Moments
from slopes.rows.block import Block
from slopes.rows.line import Line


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
    basis: Basis | None = None
    """None leaves the columns as they are, and takes every leverage as 0."""
    rebase: bool = False
    """Whether to whiten the rows before multiplying them, as ill-conditioned ones need."""

    @property
    def anchor(self) -> Floats:
        return self._of_blocks.anchor

    @property
    def root(self) -> Floats:
        return self._of_blocks.root

    @cached_property
    def _of_blocks(self) -> Basis:
        if self.basis is None:
            return Basis(self.line.anchor, np.eye(len(self.line.anchor) + 1))
        return self.basis.plain if self.rebase else self.basis

    def read(self, block: Block) -> tuple[Block, Array, Array]:
        residual = self.line.residual(block)
        if self.basis is None:
            return block, residual, namespace(residual).zeros_like(residual)
        if self.rebase:
            block = replace(block, X=self.basis.rebased(block.X))
        return block, residual, block.weighted(self._of_blocks.leverage(block.X))

    def total(self, block: Block, values: Array | None) -> float:
        return len(block) if values is None else float(namespace(values).sum(values))

    def most_influential(self, block: Block, shift: Array) -> Influence:
        worst = int(namespace(shift).argmax(shift))
        return Influence(float(shift[worst]), block.place.describe(worst))

    def products(self, block: Block, weights: Array) -> Moments:
        return moments_of(replace(block, weights=weights))

    def whitened(self, products: Moments) -> Floats:
        root = self.root
        mean = np.append(1, products.mean_less(self.anchor)) @ root
        spread = root[1:].T @ products.cross[:-1, :-1] @ root[1:]
        return spread + products.weight * np.outer(mean, mean)
