"""Filling the HTML templates. Every value is escaped, and its control characters are spelt out."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from slopes.errors import printable
from slopes.output import replacing
from slopes.report.calls import on_one_line, python_call
from slopes.report.comparison import comparison_digest
from slopes.report.descent import descent_digest, descents_digest
from slopes.report.digest import Digest
from slopes.report.fit import fit_digest
from slopes.report.groups import groups_digest
from slopes.report.table import ReportTable
from slopes.results.comparison import ComparisonResult
from slopes.results.descent import DescentResult, DescentsResult
from slopes.results.fit import FitResult
from slopes.results.groups import GroupResults
from slopes.results.kinds import Result


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    svg: str


@dataclass(frozen=True)
class Section:
    title: str
    note: str
    pictures: Sequence[Picture]
    player: dict[str, Any] | None = None
    """The frames that player.js shows on these pictures."""
    after_tables: bool = False
    tables: Sequence[ReportTable] = ()
    leading: bool = False
    """Whether it comes before the page's summary."""


def _as_text(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


_TEMPLATES = Environment(
    loader=PackageLoader("slopes.report"),
    autoescape=True,
    finalize=_as_text,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def notebook_html(result: Result) -> str:
    """The result as a fragment of HTML, which takes the notebook's own style."""
    return _TEMPLATES.get_template("notebook.html").render(digest=_digest_of(result))


def inline_player(section: Section) -> str:
    """A frame for a notebook. In it the player's style and names meet neither's, nor another's."""
    page = _TEMPLATES.get_template("player_frame.html").render(section=section)
    style = "width: 100%; height: 560px; border: 0"
    return (
        f'<iframe title="{escape(section.title)}" style="{style}" srcdoc="{escape(page)}"></iframe>'
    )


def write_page(
    result: Result, path: str | os.PathLike[str], command: str | None, sections: Sequence[Section]
) -> None:
    """The result's words and tables, with these sections of pictures among them."""
    digest = _digest_of(result)
    page = _TEMPLATES.get_template("page.html").render(
        digest=replace(digest, title=on_one_line(digest.title)),
        command=on_one_line(command or python_call(result)),
        sections=sections,
    )
    with replacing(path) as file:
        file.write(page.encode())


def _digest_of(result: Result) -> Digest:
    match result:
        case FitResult():
            return fit_digest(result)
        case GroupResults():
            return groups_digest(result)
        case ComparisonResult():
            return comparison_digest(result)
        case DescentResult():
            return descent_digest(result)
        case DescentsResult():
            return descents_digest(result)
