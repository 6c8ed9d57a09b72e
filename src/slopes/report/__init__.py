"""Figures, self-contained HTML pages and notebook displays."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from slopes.report.settings import import_matplotlib

if TYPE_CHECKING:
    from slopes.report.canvas import save_figure
    from slopes.report.comparison import comparison_figure, comparison_page
    from slopes.report.descent import descent_figure, descent_page
    from slopes.report.fit import fit_figure, fit_page
    from slopes.report.groups import groups_figure, groups_page
    from slopes.report.markup import notebook_html

__all__ = [
    "comparison_figure", "comparison_page", "descent_figure", "descent_page", "fit_figure",
    "fit_page", "groups_figure", "groups_page", "notebook_html", "save_figure",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    """Import whatever draws when it is first used, so that a display does not load Matplotlib."""
    if name not in __all__:
        raise AttributeError(f"module 'slopes.report' has no attribute {name!r}")
    if name == "notebook_html":
        return import_module("slopes.report.markup").notebook_html
    import_matplotlib()
    module = "canvas" if name == "save_figure" else name.partition("_")[0]
    return getattr(import_module(f"slopes.report.{module}"), name)
