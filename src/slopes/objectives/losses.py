"""The losses: what one row's residual costs."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

from slopes.arrays import Array, namespace


@dataclass(frozen=True)
class Squared:
    """½ r². Its minimum is at the mean."""

    def error(self, residual: Array) -> Array:
        """What a held-out residual is scored by."""
        return residual * residual


@dataclass(frozen=True)
class Huber:
    """σ + σ H(r/σ), where H(u) is u² within ±epsilon and goes on straight outside.

    The scale σ is fitted with the line.
    """

    epsilon: float = 1.35

    def error(self, residual: Array) -> Array:
        return abs(residual)

    @property
    def rounded(self) -> Rounded:
        return Rounded(self.epsilon, gain=1.0, tilt=0.0, rent=1.0)


@dataclass(frozen=True)
class Quantile:
    """q r above the line and (q − 1) r below. Its minimum leaves the share q of the rows below."""

    quantile: float = 0.5

    def error(self, residual: Array) -> Array:
        return abs(residual) / 2 + (self.quantile - 0.5) * residual

    @property
    def rounded(self) -> Rounded:
        """The loss with its corner rounded off between −σ and σ."""
        return Rounded(1.0, gain=0.25, tilt=self.quantile - 0.5, rent=0.0)


Loss: TypeAlias = Squared | Huber | Quantile


@dataclass(frozen=True)
class Rounded:
    """gain σ H(r/σ) + tilt r + rent σ: a V with a parabola for its corner. Both robust losses."""

    corner: float
    gain: float
    tilt: float
    rent: float

    def clip(self, u: Array) -> Array:
        """Half the derivative of H."""
        return namespace(u).clip(u, -self.corner, self.corner)

    def score(self, clipped: Array) -> Array:
        """The derivative of the loss by the residual."""
        return 2 * self.gain * clipped + self.tilt
