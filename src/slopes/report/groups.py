"""Pictures of a fit by group: each coefficient across the groups."""

from __future__ import annotations

import os

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from slopes.report import style
from slopes.report.canvas import Panel, figure_of, pictures
from slopes.report.digest import MAX_GROUP_TERMS, first_of
from slopes.report.markup import Section, write_page
from slopes.results.fit import FitResult
from slopes.results.groups import GroupResults

MAX_GROUPS = 20


def groups_figure(groups: GroupResults) -> Figure:
    """A panel for each term, with the largest groups' coefficients and their intervals."""
    return figure_of(*_panels(groups))


def groups_page(
    groups: GroupResults, path: str | os.PathLike[str], command: str | None = None
) -> None:
    """Write the page about a fit by group."""
    panels, note = _panels(groups)
    write_page(groups, path, command, [Section("Coefficients by group", note, pictures(panels))])


def _panels(groups: GroupResults) -> tuple[list[Panel], str]:
    largest = np.sort(np.argsort(-groups.figures.rows, kind="stable")[:MAX_GROUPS])
    models = {groups.names[k]: groups[groups.names[k]] for k in largest}
    terms = groups.figures.terms[:MAX_GROUP_TERMS]
    notes = [
        "Lines are 95% intervals." * any(model.stderr for model in models.values()),
        f"These are the {len(models)} largest of {len(groups):,} groups."
        * (len(groups) > MAX_GROUPS),
        first_of(len(terms), len(groups.figures.terms), "term"),
    ]
    return [_across(models, term) for term in terms], " ".join(filter(None, notes))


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
