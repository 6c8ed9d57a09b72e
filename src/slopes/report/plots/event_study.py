"""An event study: the coefficients of a term over time, about its base period."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import product
from math import nan

import numpy as np
from matplotlib.axes import Axes

from slopes.formula.coding import in_order
from slopes.formula.design import Design, Span
from slopes.formula.expression import label
from slopes.report.aim import fitted_name
from slopes.report.plots import style
from slopes.report.plots.canvas import Panel
from slopes.results.fit import FitResult

_PERIOD = re.compile(r"-?\d+(\.\d+)?|\d{4}[-/ ]?[QM]?\d\d?(-\d\d)?")
_FEWEST_PERIODS, _MOST_TICKS, _MOST_PANELS = 3, 8, 4


def event_studies(model: FitResult) -> list[Panel]:
    """One for each term of a category of periods, beside fixed effects."""
    design = model.design
    if not (isinstance(design, Design) and design.effects):
        return []
    panels = (panel for span in design.spans for panel in _panels(model, design, span))
    return list(panels)[:_MOST_PANELS]


def _panels(model: FitResult, design: Design, span: Span) -> Iterator[Panel]:
    times = [source for source in span.levels if _is_time(design, span, source)]
    if not times:
        return
    time, series = times[0], dict[str, dict[str, str]]()
    for column, chosen in zip(span.columns, product(*span.levels.values()), strict=True):
        levels = dict(zip(span.levels, chosen, strict=True))
        others = (f for f in span.term if f.source != time or f.power)
        name = ":".join(f.name if f.power else f"{f.name}[{levels[f.source]}]" for f in others)
        series.setdefault(name, {})[levels[time]] = design.names[column]
    for name, terms in series.items():
        yield _panel(model, name, label(time), design.levels[time], terms)


def _is_time(design: Design, span: Span, source: str) -> bool:
    """By itself it counts from an event. Otherwise it is crossed with a switch, or has a base."""
    levels = design.levels[source]
    periods = len(levels) >= _FEWEST_PERIODS and all(map(_PERIOD.fullmatch, levels))
    others = [factor for factor in span.term if factor.source != source]
    switches = all(not f.power or design.ranges[f.source] == (0, 1) for f in others)
    meant = switches or source in design.orders if others else levels[0].startswith("-")
    return periods and meant and span.levels[source] != levels


def _panel(
    model: FitResult, name: str, time: str, levels: tuple[str, ...], terms: dict[str, str]
) -> Panel:
    base, periods, coef, bounds = levels[0], in_order(levels), model.coef, model.confint()
    numeric = all(re.fullmatch(r"-?[\d.]+", period) for period in periods)
    places = np.array(periods, dtype=np.float64) if numeric else np.arange(len(periods))
    names = [terms.get(period, "") for period in periods]
    values = np.array([(coef.get(own, nan), *bounds.get(own, (nan, nan))) for own in names])
    at_base, step = places[periods.index(base)], -(-len(periods) // _MOST_TICKS)

    def draw(axes: Axes) -> None:
        axes.axhline(0, **style.GUIDE)
        axes.axvline(at_base, **style.GUIDE)
        axes.vlines(places, values[:, 1], values[:, 2], color=style.BLUE, lw=2)
        axes.plot(places, values[:, 0], "o", color=style.BLUE)
        axes.plot(
            at_base, 0, "o", color=style.RED, mfc="white", mew=2, label=f"base period, {base}"
        )
        ticks = slice(periods.index(base) % step, None, step)
        axes.set_xticks(places[ticks], periods[ticks])
        axes.set_xlabel(time, parse_math=False)
        axes.set_ylabel(f"change in {fitted_name(model.design, model.options)}", parse_math=False)
        top = axes.get_xaxis_transform()
        axes.text(at_base, 0.99, " base period", transform=top, va="top", color=style.RED, size=9)

    caption = (
        f"Each coefficient with its 95% interval, against the base period {base}. Before the event "
        "they should lie near 0; if they drift, the groups were already parting."
    )
    return Panel(
        f"Event study: {name} by {time}" if name else f"Event study: {time}", caption, draw
    )
