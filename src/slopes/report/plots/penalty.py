"""Pictures of a penalty: the slopes along its path, and the cross-validation curve."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes

from slopes.fitting.path import penalty_path
from slopes.report.markup import Section
from slopes.report.plots import style
from slopes.report.plots.canvas import Panel, pictures
from slopes.report.plots.sample import Sample
from slopes.results.fit import FitResult
from slopes.selection.strengths import Validation

MAX_NAMED = 8
MAX_LINES = 60


def penalty_section(model: FitResult, sample: Sample) -> Section:
    panels = [_path(model, sample)]
    if model.validation:
        panels.append(_validation(model, model.validation))
    return Section("The penalty", "The dashed line is this fit's strength.", pictures(panels))


def _path(model: FitResult, sample: Sample) -> Panel:
    path = penalty_path(model, sample.block)
    at_fit = np.abs(path.slopes[path.strengths == model.strength][0])
    ranked = np.lexsort([-np.abs(path.slopes[-1]), -at_fit])
    named = ranked[:MAX_NAMED]

    def draw(axes: Axes) -> None:
        for j in ranked[MAX_NAMED:MAX_LINES]:
            axes.plot(path.strengths, path.slopes[:, j], color=style.GREY, lw=0.6, alpha=0.5)
        for k, j in enumerate(named):
            name = f" {style.literal(model.design.names[j], 20)}"  # No label may start with _.
            axes.plot(path.strengths, path.slopes[:, j], lw=1.6, label=name, **style.stroke(k))
        axes.set_ylabel("slope, per standard deviation")
        _along_strengths(axes, model)
        if len(named):
            style.key(axes)

    caption = "A stronger penalty pulls each slope towards zero."
    if not path.of_all_rows:
        caption += " These are fits to the rows that are drawn."
    if len(ranked) > MAX_LINES:
        caption += f" The {MAX_LINES} largest of {len(ranked):,} slopes are shown."
    return Panel("The path", caption, draw, 3.3 + 0.1 * len(named))


def _validation(model: FitResult, curve: Validation) -> Panel:
    quadratic = model.options.loss.quadratic
    error = "deviance" if model.options.loss.family else "error"

    def draw(axes: Axes) -> None:
        errors = np.sqrt(curve.errors) if quadratic else curve.errors
        axes.plot(curve.strengths, errors, color=style.BLUE, lw=2)
        axes.set_ylabel("held-out RMSE" if quadratic else f"mean held-out {error}")
        _along_strengths(axes, model)

    caption = "The strength with the least error on held-out rows was chosen."
    return Panel("Cross-validation", caption, draw)


def _along_strengths(axes: Axes, model: FitResult) -> None:
    axes.axvline(model.strength or 0, **style.GUIDE)
    axes.set(xscale="log", xlabel="strength")
    style.powers_of_ten(axes.xaxis)
