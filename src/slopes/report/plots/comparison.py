"""Pictures of a comparison: the candidates over the rows, and their errors."""

from __future__ import annotations

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from slopes.formula.design import Design
from slopes.report.markup import Section
from slopes.report.plots import style
from slopes.report.plots.canvas import Panel, figure_of, pictures
from slopes.report.plots.sample import Sample, of_plot_sample
from slopes.report.text import first_of, joined
from slopes.results.comparison import ComparisonResult

MAX_CURVES = 8


def comparison_figure(comparison: ComparisonResult) -> Figure:
    """The candidates over the data, and their training and held-out errors."""
    panels, note = _panels(comparison)
    return figure_of(panels, f"{note} {panels[0].caption}")


def comparison_sections(comparison: ComparisonResult) -> list[Section]:
    panels, note = _panels(comparison)
    return [Section("Side by side", note, pictures(panels))]


def _panels(comparison: ComparisonResult) -> tuple[list[Panel], str]:
    designs = [candidate.model.design for candidate in comparison.candidates[:MAX_CURVES]]
    family, rows = comparison.chosen.model.predictor.family, comparison.plot_sample
    samples = [of_plot_sample(d, family, rows) for d in designs if isinstance(d, Design)]
    return [_curves(comparison, samples), _errors(comparison)], samples[0].note


def _curves(comparison: ComparisonResult, samples: list[Sample]) -> Panel:
    """Along the input that most candidates use."""
    inputs = [x for sample in samples if sample.input_count for x in sample.inputs]
    names = [x.name for x in inputs]
    x = max(inputs, key=lambda x: names.count(x.name), default=samples[0].inputs[0])
    target, drawn = samples[0].target, comparison.candidates[:MAX_CURVES]

    def draw(axes: Axes) -> None:
        style.dots(axes, x.spread, target.values, "#8b96a0")
        for k, (candidate, sample) in enumerate(zip(drawn, samples, strict=True)):
            predictor = candidate.model.predictor
            curve = sample.own(predictor.line.predict(sample.along(x, x.grid)), predictor.smear)
            formula = candidate.formula.replace("`", "")
            if sample.design.target == target.name:  # The axis names it already.
                formula = formula.removeprefix(target.name).lstrip(" ~")
            label, width = style.literal(f"{k + 1}. {formula}", 46), 3 if candidate.chosen else 1.6
            marker = "D" if x.levels else ""
            axes.plot(x.grid, curve, lw=width, marker=marker, label=label, **style.stroke(k))
        style.frame(axes, target.values)
        style.show(axes.xaxis, x)
        style.show(axes.yaxis, target)
        style.key(axes, columns=1)

    notes = []
    if any(candidate.chosen for candidate in drawn):
        notes.append("The chosen formula has the thick line.")
    if len(set(names)) > 1:
        notes.append("Other inputs are held at their median or commonest value.")
    notes.append(first_of(len(drawn), len(comparison.candidates), "formula"))
    return Panel("The curves", joined(*notes), draw, 3.1 + 0.2 * len(drawn))


def _errors(comparison: ComparisonResult) -> Panel:
    candidates = comparison.candidates
    places = range(1, len(candidates) + 1)
    error = "RMSE" if candidates[0].heldout_deviance is None else "mean deviance"

    def draw(axes: Axes) -> None:
        training = [c.errors[0] for c in candidates]
        axes.plot(places, training, "o--", color=style.BLUE, lw=1, label="training")
        heldout = [c.errors[1] for c in candidates]
        axes.plot(places, heldout, "s-", color=style.RED, lw=1, label="held out")
        chosen = [c.chosen for c in candidates].index(True) + 1
        axes.axvspan(
            chosen - 0.3, chosen + 0.3, color=style.AMBER, alpha=0.22, lw=0, label="chosen"
        )
        axes.set_xticks(places[:: 1 + len(places) // 16])
        axes.set(xlabel="formula", ylabel=f"{error} of {style.literal(comparison.target, 28)}")
        axes.set_xlim(0.5, len(places) + 0.5)
        style.key(axes, columns=3)

    caption = "More terms lower the training error. Where the held-out error rises, they fit noise."
    height = 3.1 + 0.2 * min(len(candidates), MAX_CURVES)
    return Panel("Training against held-out error", caption, draw, height)
