"""Pictures that test a fit's assumptions: residuals, their shape, influence and coverage."""

from __future__ import annotations

from statistics import NormalDist

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from slopes.compute.arrays import Floats
from slopes.inference.leverage import Basis
from slopes.report.plots import style
from slopes.report.plots.canvas import Panel
from slopes.report.plots.sample import Sample, Variable
from slopes.results.fit import FitResult

LEVEL = 0.9
_SCALED = "residual, in standard deviations"


def diagnostics(model: FitResult, sample: Sample) -> list[Panel]:
    """Those that the model allows. An exact fit has only rounding errors, which have no shape."""
    line, root = model.predictor.line, model.predictor.root
    fitted = line.predict(sample.X)
    residual = sample.y - fitted
    panels = [_residuals(model.design.target, fitted, residual)]
    weights = 1.0 if sample.weights is None else sample.weights / sample.weights.mean()
    deviation = np.sqrt(np.mean(weights * residual**2))
    if deviation <= 1e-14 * np.abs(sample.y).max():
        return panels
    scaled = np.sqrt(weights) * residual / deviation
    panels.append(_quantiles(scaled))
    if root is not None:
        leverage = weights * Basis(line.anchor, root).leverage(sample.X)
        panels.append(_influence(sample, leverage, scaled))
    if model.predictor.calibration:
        panels.append(_coverage(model, sample))
    return panels


def _residuals(target: str, fitted: Floats, residual: Floats) -> Panel:
    def draw(axes: Axes) -> None:
        style.dots(axes, fitted, residual)
        axes.axhline(0, color=style.RED)
        style.show(axes.xaxis, Variable(target, fitted), "fitted ")
        axes.set_ylabel("observed − fitted")

    caption = "A bend suggests a missing term. A funnel means that errors grow with the fit."
    return Panel("Residuals", caption, draw)


def _quantiles(scaled: Floats) -> Panel:
    shares = (np.arange(len(scaled)) + 0.5) / len(scaled)
    normal = np.array([*map(NormalDist().inv_cdf, shares)])

    def draw(axes: Axes) -> None:
        style.dots(axes, normal, np.sort(scaled))
        axes.plot(normal[[0, -1]], normal[[0, -1]], color=style.RED)
        axes.set(xlabel="quantile of a normal distribution", ylabel=_SCALED)

    caption = "Normal errors follow the line. Ends that peel away are skew or heavy tails."
    return Panel("Quantile against quantile", caption, draw)


def _influence(sample: Sample, leverage: Floats, scaled: Floats) -> Panel:
    cook = scaled**2 * leverage / np.maximum(1 - leverage, 1e-6) ** 2  # Up to a constant factor.
    strongest = np.argsort(-cook)[:3]

    def draw(axes: Axes) -> None:
        style.dots(axes, leverage, scaled)
        axes.plot(leverage[strongest], scaled[strongest], "o", ms=10, mfc="none", mec=style.RED)
        axes.axhline(0, **style.GUIDE)
        axes.set_xlim(0, 1.08 * leverage.max() or 1)
        axes.set(xlabel="leverage: how unusual the inputs are", ylabel=_SCALED)

    places = ", ".join(sample.place.describe(row) for row in strongest)
    caption = f"Of the rows drawn, the ringed ones have the largest Cook's distance: {places}."
    return Panel("Influence", caption, draw)


def _coverage(model: FitResult, sample: Sample) -> Panel:
    forecast = model.predictor.forecast(sample.design, sample.X, LEVEL)
    observed = sample.target.values
    inside = (forecast.lower <= observed) & (observed <= forecast.upper)
    # Equal predictions stay together, since a file's order may follow the target.
    count = int(np.clip(len(inside) // 20, 1, 5))
    edges = np.quantile(forecast.prediction, np.arange(1, count) / count, method="nearest")
    bins = np.unique(np.searchsorted(edges, forecast.prediction), return_inverse=True)[1]
    shares = np.bincount(bins, inside) / np.bincount(bins)

    def draw(axes: Axes) -> None:
        bars = axes.bar(range(len(shares)), shares, 0.7, color=style.BLUE)
        axes.bar_label(bars, fmt="{:.0%}", label_type="center", color="white", fontsize=10)
        axes.axhline(LEVEL, color=style.RED)
        ends = {0: "smallest", len(shares) - 1: "largest"} if len(shares) > 1 else {0: "all"}
        axes.set_xticks(list(ends), list(ends.values()))
        axes.xaxis.grid(False)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set(ylim=(0, 1), xlabel="rows, by size of prediction", ylabel="inside the interval")

    caption = f"The {LEVEL:.0%} interval should hold that share of small and large rows alike."
    return Panel("Interval coverage", caption, draw)
