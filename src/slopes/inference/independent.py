"""Standard errors for rows that are independent of one another."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from slopes.compute.arrays import Floats, namespace, on_host
from slopes.inference.sandwich import Bread, Errors, Sandwich, Scores, usable
from slopes.inference.whitened import WhitenedFit

_FEW_WEIGHTS = 2**17
"""Up to so many rows times directions, each row's weight in each direction is found."""
_NOTABLE_LEVERAGE = 1 / 40
"""Otherwise only rows with more are looked at. The rest leave over 40 degrees of freedom."""
NORMAL_KURTOSIS = 3
"""Normal inputs leave a slope the rows over this for degrees of freedom."""


@dataclass(frozen=True)
class Classical(Errors):
    """Every row's noise is taken to be alike."""

    dispersion: float | None = None
    """Where the distribution fixes it. Nothing is then estimated, so t is normal."""
    kind: ClassVar[str] = "classical"
    every_row: ClassVar[bool] = False

    def accumulate(self, scores: Scores, fit: WhitenedFit) -> None:
        return None

    def covariance(self, total: None, bread: Bread) -> Sandwich:
        if self.dispersion is not None:
            return Sandwich(np.eye(bread.fit.root.shape[-1]) * self.dispersion, np.inf)
        variance = np.asarray(bread.dispersion)
        if bread.curvature is not None:
            mean_curvature = np.trace(bread.curvature) / (bread.count - bread.freedom)
            variance = variance * bread.count / bread.freedom / mean_curvature**2
        return Sandwich(np.eye(bread.fit.root.shape[-1]) * variance[..., None, None], bread.freedom)


@dataclass(frozen=True)
class HC1(Errors):
    """Each row's noise is judged by its own score."""

    kind: ClassVar[str] = "hc1"

    def accumulate(self, scores: Scores, fit: WhitenedFit) -> Any:
        return fit.products(scores.block, scores.score**2)

    def covariance(self, total: Any, bread: Bread) -> Sandwich:
        small_sample = bread.count / bread.freedom
        return Sandwich(bread.around(bread.fit.whitened(total), small_sample), bread.freedom)


@dataclass(frozen=True)
class HC3(Errors):
    """Each row's noise is judged by the score that it would have if it were left out."""

    kind: ClassVar[str] = "hc3"
    needs_leverage: ClassVar[bool] = True

    def accumulate(self, scores: Scores, fit: WhitenedFit) -> Any:
        variance = (scores.score * scores.inflation) ** 2
        if scores.alone is not None:
            xp = namespace(variance)
            typical = scores.block.weighted(xp.full_like(variance, scores.dispersion))
            variance = xp.where(scores.alone, typical, variance)
        return fit.products(scores.block, variance)

    def covariance(self, total: Any, bread: Bread) -> Sandwich:
        return Sandwich(bread.around(bread.fit.whitened(total)), bread.freedom)


@dataclass(frozen=True)
class Satterthwaite(Errors):
    """Robust errors whose degrees of freedom count the rows that carry each coefficient.

    They are (Σ a²)² / Σ a⁴, where a is a row's weight in the coefficient over 1 − its leverage.
    """

    errors: HC3
    count: Any
    """Of the rows, or of each group's."""
    loadings: Floats | None = None
    """The fit's root times each direction, which is of length 1."""

    needs_leverage: ClassVar[bool] = True
    kind: ClassVar[str] = "robust"

    def along(self, directions: Floats, fit: WhitenedFit) -> Errors:
        return replace(self, loadings=fit.root @ directions.mT)

    def accumulate(self, scores: Scores, fit: WhitenedFit) -> Any:
        return self.errors.accumulate(scores, fit), self._of_notable_rows(scores, fit)

    def _of_notable_rows(self, scores: Scores, fit: WhitenedFit) -> tuple[Any, Floats] | None:
        """How many there are; and by direction, Σ weight², Σ a² and Σ a⁴."""
        if self.loadings is None:
            return None
        block, inflation = scores.block, scores.inflation
        if np.sum(self.count) * self.loadings.shape[-1] > _FEW_WEIGHTS:
            if float(namespace(inflation).max(scores.leverage)) < _NOTABLE_LEVERAGE:
                return None
            rows = np.flatnonzero(on_host(scores.leverage) >= _NOTABLE_LEVERAGE)
            block, inflation = block[rows], on_host(inflation)[rows]
        squared = on_host(inflation) ** 2
        # A row that fits itself has no inflation. It is given the noise of all the others.
        ones, at_least_one, sums = np.ones(len(block)), np.maximum(squared, 1), []
        for squares in fit.squares_along(block, self.loadings):
            plain, second = (fit.totals(block, own, squares) for own in (ones, at_least_one))
            sums.append([plain, second, fit.totals(block, squared**2, np.square(squares, squares))])
        return fit.total(block, None), np.concatenate(sums, axis=-1)

    def covariance(self, total: Any, bread: Bread) -> Sandwich:
        sandwich = self.errors.covariance(total[0], bread)
        if self.loadings is None:
            return sandwich
        notable, (plain, second, fourth) = total[1] or (0, (0, 0, 0))
        others = np.asarray(bread.count - notable)[..., None]
        whole = np.ones_like(self.loadings[..., 0, :])
        rest = np.maximum(whole - plain, 0) * (others > 0)
        fourth = fourth + NORMAL_KURTOSIS * rest**2 / np.maximum(others, NORMAL_KURTOSIS)
        own = (second + rest) ** 2 / np.maximum(fourth, 1e-300)
        own = own.clip(1, np.asarray(bread.freedom)[..., None])
        if bread.informative < 1:
            own = usable(own.clip(max=max(bread.count / NORMAL_KURTOSIS, 1)) * bread.informative)
        return replace(sandwich, own_freedom=own)
