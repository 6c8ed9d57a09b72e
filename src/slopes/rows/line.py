"""A fitted line (or plane), held in the form that loses no digits."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from slopes.compute.arrays import Array, Floats, Indices, widened
from slopes.rows.block import Block
from slopes.rows.matrix import Matrix

if TYPE_CHECKING:
    from fractions import Fraction


@dataclass(frozen=True)
class Line:
    """y = level + (x − anchor) · slopes + any offset"""

    anchor: Floats
    level: float
    slopes: Floats
    low: Floats | None = None
    """What float64 rounded off the level and each slope, where they were found more finely."""

    def predict(self, X: Matrix) -> Array:
        return self.height(X) if X.offset is None else self.height(X) + X.offset

    def height(self, X: Matrix) -> Array:
        """Without the offset, as for a line that is a change to another."""
        return X.times(self.slopes, self.anchor) + self.level

    def residual(self, block: Block) -> Array:
        return (widened(block.net_y) - self.level) - block.X.times(self.slopes, self.anchor)

    def squares(self, block: Block) -> float:
        """Σ weight residual²"""
        return block.total(self.residual(block) ** 2)

    def plus(self, other: Line, multiple: float = 1.0) -> Line:
        level = other.level + float((self.anchor - other.anchor) @ other.slopes)
        return Line(
            self.anchor, self.level + multiple * level, self.slopes + multiple * other.slopes
        )

    def spread_over(self, columns: Indices, width: int) -> Line:
        """The same line among `width` inputs, of which it uses only `columns`."""
        anchor, slopes = np.zeros((2, width))
        anchor[columns], slopes[columns] = self.anchor, self.slopes
        return Line(anchor, self.level, slopes)

    @property
    def intercept(self) -> float:
        """The height at x = 0."""
        if self.low is None or not self.anchor.any():
            return float(self.level - self.anchor @ self.slopes)
        return float(self.exact()[0])

    def exact(self) -> list[Fraction]:
        """The intercept and the slopes as fractions, for conversions that cancel many digits."""
        from fractions import Fraction

        high = np.append(self.level, self.slopes)
        low = np.zeros_like(high) if self.low is None else self.low
        level, *slopes = (Fraction(a) + Fraction(b) for a, b in zip(high, low, strict=True))
        shift = sum(Fraction(x) * slope for x, slope in zip(self.anchor, slopes, strict=True) if x)
        return [level - shift, *slopes]
