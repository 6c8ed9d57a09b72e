"""Results as text, as notebook displays, as figures and as self-contained HTML pages.

The words and tables of each kind of result are in `summary` and `fit`, `groups`, `comparison` and
`descent`. Only `markup` loads Jinja, and only `plots` loads Matplotlib.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

__all__ = ["save_figure"]

if TYPE_CHECKING:
    from slopes.report.plots.canvas import save_figure
else:

    def __getattr__(name: str) -> object:
        """Import what draws when it is first used, so that text does not load Matplotlib."""
        if name != "save_figure":
            raise AttributeError(f"module 'slopes.report' has no attribute {name!r}")
        from slopes.report.plots.canvas import save_figure

        return save_figure
