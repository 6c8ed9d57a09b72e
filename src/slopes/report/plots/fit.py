"""Pictures of a fit: the curve over the rows, the effect of each input, and the coefficients."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from slopes.compute.arrays import Floats
from slopes.questions.means import for_means
from slopes.report.aim import aimed_at, percentile, share_words
from slopes.report.effects import effects_table
from slopes.report.folding import large_categories
from slopes.report.markup import Section
from slopes.report.plots import style
from slopes.report.plots.binned import Binned
from slopes.report.plots.canvas import Panel, figure_of, pictures
from slopes.report.plots.diagnostics import LEVEL, diagnostics
from slopes.report.plots.event_study import event_studies
from slopes.report.plots.penalty import penalty_section
from slopes.report.plots.sample import MAX_DENSE_CELLS, Sample, Variable
from slopes.report.text import first_of, joined, number
from slopes.results.fit import FitResult
from slopes.rows.block import hold

MAX_INTERVALS = 24
MAX_FIGURE_INPUTS = 5


def fit_figure(model: FitResult, sample: Sample) -> Figure:
    """The rows with the fit and its band. Several inputs get a panel each, after an overall one."""
    sample = replace(sample, inputs=sample.inputs[:MAX_FIGURE_INPUTS])
    return figure_of(_main_panels(model, sample), _note(model, sample))


def fit_sections(model: FitResult, sample: Sample) -> list[Section]:
    main = _main_panels(model, sample)
    if model.stderr:
        main.append(_intervals(model))
    sections = [
        Section("The fit", _note(model, sample), pictures(main)),
        Section("Checks", sample.note, pictures(diagnostics(model, sample)), after_tables=True),
    ]
    if model.options.penalty and model.strength and model.design.width:
        sections.insert(1, penalty_section(model, sample))
    rows = hold(sample.block) if sample.batch is None else sample.batch
    if table := effects_table(model, rows, len(sample.y), sample.total):
        sections.insert(0, Section(table.title, table.note, [], tables=[table], leading=True))
    return sections


def _main_panels(model: FitResult, sample: Sample) -> list[Panel]:
    if studies := event_studies(model):
        return [*studies, _agreement(model, sample)] if model.event is None else studies
    effects = [_effect(model, sample, variable) for variable in sample.inputs]
    if sample.has_one_input or model.event is not None:
        return effects
    return [_agreement(model, sample), *effects]


def _note(model: FitResult, sample: Sample) -> str:
    notes = [sample.note]
    if event_studies(model):
        return sample.note if model.event is None else ""
    if model.event is not None:
        notes = [
            sample.note.replace("The dots are", "The pictures are of"),
            "Each dot is the share among a lot of similar rows, with two standard errors.",
        ]
    if not sample.has_one_input:
        notes.append(
            "In each effect, the other inputs are held at their median or commonest value, and "
            "each dot is moved there by keeping its residual."
        )
    if model.options.lasso_share:
        notes.append("An input that the penalty set to zero has no picture.")
    return joined(*notes, first_of(len(sample.inputs), sample.input_count, "input"))


def _effect(model: FitResult, sample: Sample, x: Variable) -> Panel:
    """The prediction along one input, among partial residuals: with one input, the rows as read."""
    target, grid, alone = sample.target, x.grid, sample.has_one_input
    aim = percentile(model.options)  # A band would be taken for the percentile's own interval.
    of_share = model.event is not None
    predictor = for_means(model).predictor if of_share else model.predictor
    curve = predictor.forecast(sample.design, sample.along(x, grid), None if aim else LEVEL)
    moved = target.values if alone else _partial_residuals(model, sample, x)
    band = f"{LEVEL:.0%} {'interval of the fit' if of_share else 'prediction interval'}"

    def draw(axes: Axes) -> None:
        if of_share:
            style.lots(axes, Binned.of(x.values, moved, sample.weights), (0, 1))
        else:
            style.dots(axes, x.spread, moved)
        shape = "D" if x.levels else "-"
        axes.plot(grid, curve.prediction, shape, c=style.RED, lw=2, label=aim or "fit")
        if curve.bounded:
            ends = grid, curve.lower, curve.upper
            if x.levels:
                axes.vlines(*ends, color=style.RED, label=band, zorder=3)
            else:
                axes.fill_between(*ends, color=style.AMBER, alpha=0.22, lw=0, label=band)
        if not of_share:
            style.frame(axes, moved)
        style.show(axes.xaxis, x)
        style.show(axes.yaxis, target, "probability of " * of_share)
        style.key(axes)

    title = f"{target.name} against {x.name}" if alone else f"Effect of {x.name}"
    if np.isfinite(curve.prediction).sum() < min(2, len(grid)):
        title += ": not identified"
    elif np.isnan(x.values).any():
        title += f" ({len(x.levels)} commonest)"
    caption = f"About {LEVEL:.0%} of new rows should fall in the interval."
    return Panel(title, caption if alone and curve.bounded and not of_share else "", draw)


def _partial_residuals(model: FitResult, sample: Sample, x: Variable) -> Floats:
    """Each row's target, had its other inputs been typical and its residual the same."""
    line = model.predictor.line
    slices = np.array_split(x.values, 1 + len(x.values) * sample.design.width // MAX_DENSE_CELLS)
    typical = np.concatenate([line.predict(sample.along(x, values)) for values in slices])
    if sample.family is None:
        return sample.own(typical + sample.y - line.predict(sample.X))
    own, there = sample.own(line.predict(sample.X)), sample.own(typical)
    return there + (sample.y - own) if model.event is not None else there * (sample.y / own)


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

    caption = "The nearer the line, the better the fit."
    if (share := model.options.loss.share_below) is not None:
        caption = (
            f"The prediction is the {aimed_at(model.options, target.name)}, so about "
            f"{share_words(share)} of the dots should lie below the line."
        )
    return Panel("Observed against predicted", caption, draw)


def _intervals(model: FitResult) -> Panel:
    """Terms have different units, so each row is scaled by the far end of its own interval."""
    coef, bounds = model.coef, model.confint()
    levels = {name for category in large_categories(model) for name in category.terms}
    wanted = [name for name in bounds if name not in levels or len(bounds) <= MAX_INTERVALS]
    names = (wanted or list(bounds))[:MAX_INTERVALS]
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
    )
    if len(names) < len(bounds):
        caption += f"These are {len(names)} of the {len(bounds):,} in the table."
    return Panel(
        "How sure each coefficient is", caption, draw, max(style.height_for(len(names)), 3.3)
    )
