"""Any result as its main figure, or as a page. Only a fit needs to be given its rows again."""

from __future__ import annotations

import os

from matplotlib.figure import Figure

from slopes.report.markup import Section, write_page
from slopes.report.plots.comparison import comparison_figure, comparison_sections
from slopes.report.plots.descent import (
    descent_figure,
    descent_sections,
    descents_figure,
    descents_sections,
)
from slopes.report.plots.fit import fit_figure, fit_sections
from slopes.report.plots.groups import groups_figure, groups_sections
from slopes.report.plots.sample import read_sample
from slopes.results.comparison import ComparisonResult
from slopes.results.descent import DescentResult, DescentsResult
from slopes.results.fit import FitResult
from slopes.results.groups import GroupResults
from slopes.results.kinds import Result


def main_figure(result: Result, data: object = None, y: object = None) -> Figure:
    match result:
        case FitResult():
            return fit_figure(result, read_sample(result, data, y))
        case GroupResults():
            return groups_figure(result)
        case ComparisonResult():
            return comparison_figure(result)
        case DescentResult():
            return descent_figure(result)
        case DescentsResult():
            return descents_figure(result)


def write_report(
    result: Result,
    path: str | os.PathLike[str],
    data: object = None,
    y: object = None,
    command: str | None = None,
) -> None:
    """Write the page about a result. Without a shell `command`, it shows the Python call."""
    write_page(result, path, command, _sections(result, data, y))


def _sections(result: Result, data: object, y: object) -> list[Section]:
    match result:
        case FitResult():
            return fit_sections(result, read_sample(result, data, y))
        case GroupResults():
            return groups_sections(result)
        case ComparisonResult():
            return comparison_sections(result)
        case DescentResult():
            return descent_sections(result)
        case DescentsResult():
            return descents_sections(result)
