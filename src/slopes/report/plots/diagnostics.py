"""Pictures that test a fit's assumptions: residuals, their shape, influence and coverage."""

from __future__ import annotations

from collections.abc import Callable
from statistics import NormalDist

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from slopes.compute.arrays import Floats
from slopes.inference.leverage import Basis
from slopes.losses.protocol import Family
from slopes.report.aim import percentile, share_words
from slopes.report.plots import style
from slopes.report.plots.binned import Binned
from slopes.report.plots.canvas import Panel
from slopes.report.plots.sample import Sample, Variable
from slopes.results.fit import FitResult

LEVEL = 0.9
_SCALED = "residual, in standard deviations"


def diagnostics(model: FitResult, sample: Sample) -> list[Panel]:
    """Those that the model allows. An exact fit has only rounding errors, which have no shape."""
    line, root = model.predictor.line, model.predictor.root
    fitted, loss = line.predict(sample.X), model.options.loss
    if loss.family:
        return _of_family(model, loss.family, sample, fitted)
    residual = sample.y - fitted
    panels = [_residuals(model, fitted, residual)]
    weights = 1.0 if sample.weights is None else sample.weights / sample.weights.mean()
    deviation = np.sqrt(np.mean(weights * residual**2))
    if deviation <= 1e-14 * np.abs(sample.y).max():
        return panels
    scaled = np.sqrt(weights) * residual / deviation
    if loss.share_below is None:
        panels.append(_quantiles(scaled, loss.quadratic))
    else:
        panels.append(_below(loss.share_below, sample, fitted, residual))
    if root is not None and loss.quadratic:  # Cook's distance is that of least squares.
        leverage = weights * Basis(line.anchor, root).leverage(sample.X)
        panels.append(_influence(sample, leverage, scaled))
    if model.predictor.calibration:
        panels.append(_coverage(model, sample))
    return panels


def _of_family(model: FitResult, family: Family, sample: Sample, fitted: Floats) -> list[Panel]:
    predictor, panels = model.predictor, [_calibration(sample, family.mean(fitted))]
    weights = 1.0 if sample.weights is None else sample.weights / sample.weights.mean()
    information = weights * family.information(fitted) + 1e-300
    pearson = -weights * family.gradient(sample.y, fitted) / np.sqrt(information)
    if predictor.root is not None and (deviation := np.sqrt(np.mean(pearson**2))) > 1e-9:
        leverage = information * Basis(predictor.line.anchor, predictor.root).leverage(sample.X)
        panels.append(_influence(sample, leverage, pearson / deviation))
    if predictor.calibration:
        panels.append(_coverage(model, sample))
    return panels


def _calibration(sample: Sample, predicted: Floats) -> Panel:
    binned = Binned.of(predicted, sample.y, sample.weights)
    is_share = sample.family is not None and sample.family.variance_power is None
    what = "probability" if is_share else "mean"

    def draw(axes: Axes) -> None:
        ends = [binned.x.min(), binned.x.max()]
        axes.plot(ends, ends, color=style.RED, lw=2)
        style.lots(axes, binned)
        axes.set(xlabel=f"predicted {what}", ylabel=f"observed {'share' if is_share else 'mean'}")

    caption = (
        "Each dot is a lot of rows with similar predictions, with two standard errors. Dots that "
        "bend away from the line suggest a missing term."
    )
    return Panel("Calibration", caption, draw)


def _residuals(model: FitResult, fitted: Floats, residual: Floats) -> Panel:
    def draw(axes: Axes) -> None:
        style.dots(axes, fitted, residual)
        axes.axhline(0, color=style.RED)
        style.show(axes.xaxis, Variable(model.design.target, fitted), "fitted ")
        axes.set_ylabel("observed − fitted")

    caption = "A bend suggests a missing term. A funnel means that errors grow with the fit."
    if (share := model.options.loss.share_below) is not None:
        caption = (
            f"The line is the fitted {percentile(model.options)}. About {share_words(share)} of "
            "the dots should lie below it, all the way along."
        )
    return Panel("Residuals", caption, draw)


def _quantiles(scaled: Floats, least_squares: bool) -> Panel:
    shares = (np.arange(len(scaled)) + 0.5) / len(scaled)
    normal = np.array([*map(NormalDist().inv_cdf, shares)])

    def draw(axes: Axes) -> None:
        style.dots(axes, normal, np.sort(scaled))
        axes.plot(normal[[0, -1]], normal[[0, -1]], color=style.RED)
        axes.set(xlabel="quantile of a normal distribution", ylabel=_SCALED)

    caption = "Normal errors follow the line. Ends that peel away are skew or heavy tails."
    if not least_squares:
        caption += " This loss does not need normal errors."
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


def _below(share: float, sample: Sample, fitted: Floats, residual: Floats) -> Panel:
    """A row on the line counts for whichever side is short of its share, as it does in the fit."""
    rounding = 1e-9 * np.abs(residual).mean()
    least, most = (
        _shares(fitted, residual < edge, sample.weights) for edge in (-rounding, rounding)
    )
    caption = f"About {share_words(share)} of small and large rows alike should lie below the fit."
    draw = _bars(np.clip(share, least, most), share, "below the fit")
    return Panel("Share below the fit", caption, draw)


def _coverage(model: FitResult, sample: Sample) -> Panel:
    forecast = model.predictor.forecast(sample.design, sample.X, LEVEL, sample.weights)
    observed = sample.target.values
    inside = (forecast.lower <= observed) & (observed <= forecast.upper)
    caption = (
        f"The {LEVEL:.0%} prediction interval should hold that share of small and large rows alike."
    )
    draw = _bars(_shares(forecast.prediction, inside), LEVEL, "inside the interval")
    return Panel("Interval coverage", caption, draw)


def _shares(predicted: Floats, flags: NDArray[np.bool_], weights: Floats | None = None) -> Floats:
    """Of the flagged rows, among up to five lots from the smallest predictions to the largest."""
    # Equal predictions stay together, since a file's order may follow the target.
    count = int(np.clip(len(flags) // 20, 1, 5))
    edges = np.quantile(predicted, np.arange(1, count) / count, method="nearest")
    bins = np.unique(np.searchsorted(edges, predicted), return_inverse=True)[1]
    weights = np.ones(len(flags)) if weights is None else weights
    return np.bincount(bins, weights * flags) / np.bincount(bins, weights)


def _bars(shares: Floats, wanted: float, what: str) -> Callable[[Axes], None]:
    def draw(axes: Axes) -> None:
        bars = axes.bar(range(len(shares)), shares, 0.7, color=style.BLUE)
        if wanted > 0.25:
            axes.bar_label(bars, fmt="{:.0%}", label_type="center", color="white", fontsize=10)
        else:  # These bars are too short to write in.
            axes.bar_label(bars, fmt="{:.0%}", padding=8, color=style.INK, fontsize=10)
        axes.axhline(wanted, color=style.RED)
        ends = {0: "smallest", len(shares) - 1: "largest"} if len(shares) > 1 else {0: "all"}
        axes.set_xticks(list(ends), list(ends.values()))
        axes.xaxis.grid(False)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set(ylim=(0, 1), xlabel="rows, by size of prediction", ylabel=what)

    return draw
