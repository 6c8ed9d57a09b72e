"""Running one simulated design many times, and judging the result."""

from __future__ import annotations

import warnings
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import slopes

Columns = dict[str, Any]
Random = np.random.Generator

LEAST_COVERAGE = 0.92
PREDICTION_COVERAGE = 0.86, 0.95
HELDOUT_RATIO = 0.7, 1.3


@dataclass(frozen=True)
class Draw:
    """One made-up table, how it is fitted, and what is true of it."""

    formula: str
    data: Columns
    truth: dict[str, float] = field(default_factory=dict)
    """The terms whose 95% intervals are judged."""
    new: Columns | None = None
    """The rows that the fit will face. They judge the held-out RMSE."""
    by: tuple[str, ...] = ()
    """The inputs in each quarter, or level, of which the 90% prediction interval is judged."""
    options: dict[str, Any] = field(default_factory=dict)
    fit: Callable[[], slopes.Model] | None = None
    """In place of `slopes.fit`."""
    judges_heldout: bool = True


@dataclass(frozen=True)
class Study:
    name: str
    draws: Callable[[Random, int], Iterator[Draw]]
    """So many of them."""
    may_withhold: bool = False
    """Whether giving no interval is a right answer."""


def each_from(
    draw: Callable[..., Draw], *arguments: Any
) -> Callable[[Random, int], Iterator[Draw]]:
    return lambda random, runs: (draw(random, *arguments) for _ in range(runs))


@dataclass
class Tally:
    """What each run found."""

    runs: int = 0
    covered: dict[str, list[bool]] = field(default_factory=lambda: defaultdict(list))
    inside: dict[tuple[str, Any], list[float]] = field(default_factory=lambda: defaultdict(list))
    ratios: list[float] = field(default_factory=list)

    def add(self, draw: Draw, bounds: dict[str, Any], ends: Any) -> None:
        """`bounds` are by term, and `ends` are those of the new rows' prediction intervals."""
        self.runs += 1
        for term, value in draw.truth.items():
            found = self.covered[term]
            found += [bounds[term][0] <= value <= bounds[term][1]] if term in bounds else []
        if draw.new is not None and ends is not None:
            inside = (ends[0] <= draw.new["y"]) & (draw.new["y"] <= ends[1])
            for name in draw.by:
                parts = _quarters(draw.new[name])
                for part in np.unique(parts):
                    self.inside[name, part].append(inside[parts == part].mean())

    @property
    def coverage(self) -> float | None:
        """Of the worst term, among the runs that gave an interval."""
        return min((np.mean(own) for own in self.covered.values() if own), default=None)

    @property
    def withheld(self) -> float:
        return max((1 - len(own) / self.runs for own in self.covered.values()), default=0.0)

    @property
    def prediction_coverage(self) -> tuple[float, float] | None:
        """In the worst quarters, on both sides."""
        shares = [np.mean(own) for own in self.inside.values()]
        return (min(shares), max(shares)) if shares else None

    @property
    def heldout_ratio(self) -> float | None:
        return float(np.median(self.ratios)) if self.ratios else None

    def misses(self, may_withhold: bool) -> list[str]:
        """The targets that are missed by more than three standard errors of the simulation."""
        found = ["intervals withheld"] if self.withheld > 0.05 and not may_withhold else []
        for term, own in self.covered.items():
            slack = 3 * np.sqrt(LEAST_COVERAGE * (1 - LEAST_COVERAGE) / max(len(own), 1))
            found += (
                [f"interval of {term}"] if own and np.mean(own) < LEAST_COVERAGE - slack else []
            )
        for (name, part), shares in self.inside.items():
            slack, (low, high) = 3 * np.std(shares) / np.sqrt(len(shares)), PREDICTION_COVERAGE
            if not low - slack <= np.mean(shares) <= high + slack:
                found.append(f"prediction interval in part {part} of {name}")
        if self.ratios:
            slack = 3 * 1.25 * np.std(np.log(self.ratios)) / np.sqrt(len(self.ratios))
            low, high = np.log(HELDOUT_RATIO)
            if not low - slack <= np.log(np.median(self.ratios)) <= high + slack:
                found.append("held-out RMSE")
        return found


def _quarters(values: Any) -> Any:
    """Labels, and numbers with few values, are their own parts."""
    if values.dtype.kind == "U" or len(np.unique(values)) <= 4:
        return values
    return np.searchsorted(np.quantile(values, [0.25, 0.5, 0.75]), values)


def simulate(
    study: Study, runs: int, peer: Callable[[Draw], tuple[Any, Any] | None] | None = None
) -> tuple[Tally, Tally]:
    """Ours and the peer's, on the same draws. The seed comes from the study's name."""
    ours, theirs = Tally(), Tally()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for draw in study.draws(np.random.default_rng(zlib.crc32(study.name.encode())), runs):
            model = draw.fit() if draw.fit else slopes.fit(draw.formula, draw.data, **draw.options)
            ours.add(draw, model.confint(), model.interval(draw.new) if draw.by else None)
            if draw.new is not None and draw.judges_heldout:
                weights = draw.new.get(draw.options.get("weights", ""))
                squares = np.average(
                    (draw.new["y"] - model.predict(draw.new)) ** 2, weights=weights
                )
                ours.ratios.append(model.heldout_rmse / np.sqrt(squares))
            if peer and (found := peer(draw)):
                theirs.add(draw, *found)
    return ours, theirs
