"""Pictures of a fit by group: each coefficient across the groups."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from slopes.report.markup import Section
from slopes.report.plots import style
from slopes.report.plots.canvas import Panel, figure_of, pictures
from slopes.report.text import first_of, joined
from slopes.results.fit import FitResult
from slopes.results.groups import GroupResults

MAX_GROUPS = 20
MAX_TERMS = 6


def groups_figure(groups: GroupResults) -> Figure:
    """A panel for each term, with the largest groups' coefficients and their intervals."""
    return figure_of(*_panels(groups))


def groups_sections(groups: GroupResults) -> list[Section]:
    panels, note = _panels(groups)
    return [Section("Coefficients by group", note, pictures(panels))]


def _panels(groups: GroupResults) -> tuple[list[Panel], str]:
    largest = np.sort(np.argsort(-groups.figures.rows, kind="stable")[:MAX_GROUPS])
    models = {groups.names[k]: groups[groups.names[k]] for k in largest}
    terms = groups.figures.terms[:MAX_TERMS]
    notes = []
    if any(model.stderr for model in models.values()):
        notes.append("Lines are 95% intervals.")
    if len(groups) > MAX_GROUPS:
        notes.append(f"These are the {len(models)} largest of {len(groups):,} groups.")
    notes.append(first_of(len(terms), len(groups.figures.terms), "term"))
    return [_across(models, term) for term in terms], joined(*notes)


def _across(models: dict[str, FitResult], term: str) -> Panel:
    coef = [model.coef.get(term, np.nan) for model in models.values()]
    bounds = np.array([model.confint().get(term, (np.nan, np.nan)) for model in models.values()])

    def draw(axes: Axes) -> None:
        axes.axvline(0, **style.GUIDE)
        axes.hlines(range(len(models)), *bounds.T, color=style.BLUE, lw=2)
        axes.plot(coef, range(len(models)), "o", color=style.BLUE)
        style.name_rows(axes, list(models))
        axes.set_xlabel("coefficient")

    return Panel(term, "", draw, style.height_for(len(models)))
