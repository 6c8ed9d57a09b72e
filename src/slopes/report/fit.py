"""Pictures of a fit: the curve over the rows, the effect of each input, and the coefficients."""

from __future__ import annotations

import os
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from slopes.report import style
from slopes.report.canvas import Panel, figure_of, pictures
from slopes.report.diagnostics import LEVEL, diagnostics
from slopes.report.digest import first_of
from slopes.report.markup import Section, write_page
from slopes.report.sample import Sample, Variable, read_sample
from slopes.report.text import number
from slopes.results.fit import FitResult

MAX_INTERVALS = 12


def fit_figure(model: FitResult, data: Any, y: Any = None) -> Figure:
    """The rows with the fit and its band. Several inputs get a panel each, after an overall one."""
    sample = read_sample(model, data, y)
    return figure_of(_main_panels(model, sample), _note(sample))


def fit_page(
    model: FitResult,
    path: str | os.PathLike[str],
    data: Any,
    y: Any = None,
    command: str | None = None,
) -> None:
    """Write the page about a fit. Without a shell `command`, it shows the Python call."""
    sample = read_sample(model, data, y)
    main = _main_panels(model, sample) + ([_intervals(model)] if model.stderr else [])
    sections = [
        Section("The fit", _note(sample), pictures(main)),
        Section("Checks", sample.note, pictures(diagnostics(model, sample)), after_tables=True),
    ]
    write_page(model, path, command, sections)


def _main_panels(model: FitResult, sample: Sample) -> list[Panel]:
    effects = [_effect(model, sample, variable) for variable in sample.inputs]
    return effects if sample.input_count <= 1 else [_agreement(model, sample), *effects]


def _note(sample: Sample) -> str:
    notes = [sample.note]
    if sample.input_count > 1:
        notes.append(
            "In each effect, the other inputs are held at their median or commonest value, and "
            "each dot is moved there by keeping its residual."
        )
    if len(sample.inputs) < sample.input_count:
        notes.append(first_of(len(sample.inputs), sample.input_count, "input"))
    return " ".join(notes)


def _effect(model: FitResult, sample: Sample, x: Variable) -> Panel:
    """The prediction along one input, among partial residuals: with one input, the rows as read."""
    line, target, grid = model.predictor.line, sample.target, x.grid
    curve = sample.forecast(model.predictor, sample.along(x, grid), LEVEL)
    moved = target.values
    if sample.input_count > 1:
        # In slices, because rows made from wide sparse arrays are dense.
        slices = np.array_split(x.values, 1 + len(x.values) * sample.design.width // 2**22)
        typical = np.concatenate([line.predict(sample.along(x, values)) for values in slices])
        moved = sample.own(typical + sample.y - line.predict(sample.X))
    band = f"{LEVEL:.0%} prediction interval"

    def draw(axes: Axes) -> None:
        style.dots(axes, x.spread, moved)
        axes.plot(
            grid, curve["prediction"], "D" if x.levels else "-", c=style.RED, lw=2, label="fit"
        )
        if "lower" in curve:
            ends = grid, curve["lower"], curve["upper"]
            if x.levels:
                axes.vlines(*ends, color=style.RED, label=band, zorder=3)
            else:
                axes.fill_between(*ends, color=style.AMBER, alpha=0.22, lw=0, label=band)
        style.frame(axes, moved)
        style.show(axes.xaxis, x)
        style.show(axes.yaxis, target)
        style.key(axes)

    caption = f"About {LEVEL:.0%} of new rows should fall in the interval." * ("lower" in curve)
    cut = f" ({len(x.levels)} commonest)" if np.isnan(x.values).any() else ""
    if np.isfinite(curve["prediction"]).sum() < min(2, len(grid)):
        cut = ": not identified"
    title = f"Effect of {x.name}" if sample.input_count > 1 else f"{target.name} against {x.name}"
    return Panel(title + cut, caption * (sample.input_count <= 1), draw)


def _agreement(model: FitResult, sample: Sample) -> Panel:
    predicted = sample.own(model.predictor.line.predict(sample.X), model.predictor.smear)
    target = sample.target

    def draw(axes: Axes) -> None:
        style.dots(axes, predicted, target.values)
        ends = [predicted.min(), predicted.max()]
        axes.plot(ends, ends, color=style.RED, lw=2, label="observed = predicted")
        style.show(axes.xaxis, target, "predicted ")
        style.show(axes.yaxis, target, "observed ")
        style.key(axes)

    return Panel("Observed against predicted", "The nearer the line, the better the fit.", draw)


def _intervals(model: FitResult) -> Panel:
    """Terms have different units, so each row is scaled by the far end of its own interval."""
    coef, bounds = model.coef, model.confint()
    names = list(bounds)[:MAX_INTERVALS]
    values = np.array([(coef[name], *bounds[name]) for name in names])
    values = np.nan_to_num(values, posinf=0, neginf=0)
    middle, low, high = values.T / np.maximum(np.abs(values).max(axis=1), 1e-300)

    def draw(axes: Axes) -> None:
        axes.axvline(0, **style.GUIDE)
        axes.hlines(range(len(names)), low, high, color=style.BLUE, lw=2)
        axes.plot(middle, range(len(names)), "o", color=style.BLUE)
        style.name_rows(axes, names)
        axes.set_xticks([-0.65, 0, 0.65], ["negative", "0", "positive"])
        axes.set_xlim(-1.1, 1.1)
        axes.xaxis.grid(False)
        for row, name in enumerate(names):
            place = axes.get_yaxis_transform()
            axes.text(1.03, row, number(coef[name], 4), transform=place, va="center", fontsize=9)

    caption = (
        "95% intervals, each on its own scale. Where one crosses 0, the term's sign is in doubt. "
        + first_of(len(names), len(bounds), "term")
    )
    return Panel(
        "How sure each coefficient is", caption, draw, max(style.height_for(len(names)), 3.3)
    )
