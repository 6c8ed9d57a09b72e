"""Pictures of a descent, or of several formulas': together, alone, or on the caller's axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, TypeAlias, get_args

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from slopes.checks import check_choice
from slopes.errors import InputError
from slopes.report.descent import formula_text
from slopes.report.descent_recipe import exactly
from slopes.report.markup import Section
from slopes.report.plots import style
from slopes.report.plots.canvas import Panel, figure_of, pictures
from slopes.report.plots.player import player_section
from slopes.report.plots.sample import Sample, Variable
from slopes.report.plots.settings import drawing
from slopes.report.plots.strokes import cut, in_view
from slopes.report.plots.surface import surface_panel
from slopes.report.plots.views import CostView, LineView, PathView, sample_of, step_axis
from slopes.report.text import first_of, joined, number
from slopes.results.descent import DescentResult, DescentsResult

PictureName: TypeAlias = Literal["scatter", "cost", "path", "surface", "line", "ladder", "race"]
_VIEWS = {"cost": CostView, "path": PathView, "line": LineView}
_MAX_CURVES, _MAX_SCATTERS = 8, 6


def descent_figure(
    descent: DescentResult, kind: str | None = None, axes: Axes | None = None
) -> Figure:
    """With no `kind`: the cost, the path and the line, then the ladder and the race if run."""
    check_choice("kind", kind, (None, *get_args(PictureName)))
    contests = _contests(descent)
    if kind is None:
        panels = [view(descent).panel for view in (CostView, PathView, LineView)]
        note = joined(panels[1].caption, panels[2].caption)
        return _placed([*panels, *contests.values()], note, None, axes)
    if kind == "scatter":
        return _scatter_figure(descent, axes)
    if kind == "surface":
        return _surface_figure(descent, axes)
    if kind in _VIEWS:
        panel = _VIEWS[kind](descent).panel  # type: ignore[abstract]
    elif kind in contests:
        panel = contests[kind]
    else:
        asked = "ladder=True" if kind == "ladder" else "a list of methods"
        raise InputError(f"No {kind} was run. Give descend {asked}.")
    return _placed([panel], panel.caption, kind, axes)


def descent_sections(descent: DescentResult) -> list[Section]:
    """The descent to be played, at its own rate and at others, and then any ladder and race."""
    sections = [player_section(descent)]
    if contests := list(_contests(descent).values()):
        sections.append(Section("Runs side by side", "", pictures(contests)))
    return sections


def descents_figure(
    result: DescentsResult, kind: str | None = None, axes: Axes | None = None
) -> Figure:
    check_choice("For several formulas, kind", kind, (None, "scatter", "cost", "line"))
    if kind == "scatter":
        return _scatter_figure(result.descents[0], axes)
    panels = _formula_panels(result)
    shown = [panel for name, panel in panels.items() if kind in (None, name)]
    return _placed(shown, shown[0].caption, kind, axes)


def descents_sections(result: DescentsResult) -> list[Section]:
    return [Section("Side by side", "", pictures(list(_formula_panels(result).values())))]


@drawing()
def _placed(panels: Sequence[Panel], note: str, kind: str | None, axes: Axes | None) -> Figure:
    """In a new figure or, if there are `axes`, the first panel on those."""
    if axes is None:
        return figure_of(panels, note)
    if kind is None:
        raise InputError('One ax holds one picture. Say which, as in plot("cost", ax=ax).')
    if not isinstance(axes, Axes):
        raise InputError(f"ax must be one Matplotlib Axes, not a {type(axes).__name__}.")
    if (axes.name == "3d") != (kind == "surface"):
        raise InputError('A surface, and no other picture, needs an ax with projection="3d".')
    panels[0].draw(axes if kind == "surface" or axes.has_data() else style.dress(axes))
    figure = axes.get_figure(root=True)
    assert figure is not None
    return figure


@drawing()
def _surface_figure(descent: DescentResult, axes: Axes | None) -> Figure:
    panel = surface_panel(descent)
    if axes is None:  # The frame of any other picture, with axes of three dimensions.
        figure = figure_of([Panel(panel.title, "", lambda flat: flat.remove())], panel.caption)
        axes = figure.subfigs[0].add_subplot(projection="3d")
    return _placed([panel], "", "surface", axes)


def _scatter_figure(descent: DescentResult, axes: Axes | None) -> Figure:
    """The target against each of the first few inputs, before any fit."""
    sample = sample_of(descent.setup)
    panels = [
        Panel("The rows", "", lambda axes, x=x: _scatter(axes, sample, x))  # type: ignore[misc]
        for x in sample.inputs[:_MAX_SCATTERS]
    ]
    note = joined(sample.note, first_of(len(panels), sample.input_count, "input"))
    return _placed(panels, note, "scatter", axes)


def _scatter(axes: Axes, sample: Sample, x: Variable, colour: str = style.BLUE) -> None:
    style.dots(axes, x.spread, sample.target.values, colour)
    style.show(axes.xaxis, x)
    style.show(axes.yaxis, sample.target)


def _contests(descent: DescentResult) -> dict[str, Panel]:
    contests = {
        "ladder": ("The ladder of rates", [exactly(run.rate or 0) for run in descent.ladder]),
        "race": ("The race of methods", [style.literal(run.method, 20) for run in descent.race]),
    }
    return {
        kind: _overlay(title, getattr(descent, kind), names)
        for kind, (title, names) in contests.items()
        if names
    }


def _overlay(title: str, runs: Sequence[DescentResult], names: Sequence[str]) -> Panel:
    """Each run's cost above its own minimum."""
    margins = [run.setup.spectrum.margin for run in runs]

    def draw(axes: Axes) -> None:
        top = 100 * max(*(run.trace.cost[0] - run.minimum for run in runs), *margins)
        bottom = min(margins) / 3
        axes.set(yscale="log", ylim=(bottom, top), ylabel="cost above the minimum")
        style.powers_of_ten(axes.yaxis)
        step_axis(axes, max(run.steps for run in runs))
        for k, (run, name) in enumerate(zip(runs, names, strict=True)):
            excess = (run.trace.cost - run.minimum).clip(bottom / 3, 1e6 * top)
            axes.plot(run.trace.step, excess, lw=1.6, label=name, **style.stroke(k))
        axes.axhspan(bottom, min(margins), color=style.FAINT)
        style.key(axes, columns=3 if 4 < len(runs) < 7 else 4)

    caption = "A run has converged once it stays in the grey strip, or below it."
    return Panel(title, caption, draw, 3.5)


def _formula_panels(result: DescentsResult) -> dict[str, Panel]:
    """The curves along the input that most formulas use, and the way down of each."""
    descents = result.descents[:_MAX_CURVES]
    samples = [sample_of(descent.setup) for descent in descents]
    inputs = [x for sample in samples if sample.input_count for x in sample.inputs]
    names = [x.name for x in inputs]
    x = max(inputs, key=lambda x: names.count(x.name), default=samples[0].inputs[0])

    def draw(axes: Axes) -> None:
        _scatter(axes, samples[0], x, style.GREY)
        axes.autoscale_view()
        axes.set_autoscale_on(False)
        for k, (descent, sample) in enumerate(zip(descents, samples, strict=True)):
            with np.errstate(all="ignore"):
                curve = sample.own(descent.line.predictor.line.predict(sample.along(x, x.grid)))
            points = cut(axes, np.column_stack([x.grid, curve.clip(-1e200, 1e200)]))
            label, marker = f"{k + 1}. {_costed(descent, sample)}", "D" if x.levels else ""
            label += "" if in_view(axes, points).any() else "; off the chart"
            axes.plot(*points.T, lw=1.8, marker=marker, label=label, **style.stroke(k))
        style.key(axes, columns=1)

    caption = joined(
        "Each curve is where its descent ended.",
        "Other inputs are held at their median or commonest value." if len(set(names)) > 1 else "",
        samples[0].note,
        first_of(len(descents), len(result.descents), "formula"),
    )
    numbers = [str(k + 1) for k in range(len(descents))]
    return {
        "line": Panel("The curves", caption, draw, 3.1 + 0.35 * len(descents)),
        "cost": _overlay("The costs", descents, numbers),
    }


def _costed(descent: DescentResult, sample: Sample) -> str:
    """A formula for the key, with its cost beside its true minimum."""
    formula = " ".join(formula_text(descent.setup).replace("`", "").split())
    if sample.design.target == sample.target.name:  # The axis names it already.
        formula = formula.partition("~")[2].strip()
    costs = f"cost {number(descent.cost)}, true minimum {number(descent.minimum)}"
    return f"{style.literal(formula, 48)}\n    {costs}"
