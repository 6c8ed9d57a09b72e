"""Panels, and their two ways out: together as a figure, or one by one as SVG for a page."""

from __future__ import annotations

import io
import os
import textwrap
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from slopes.compute.arrays import Floats
from slopes.errors import InputError, SlopesWarning, quoted
from slopes.output import replacing
from slopes.report.markup import Picture
from slopes.report.plots.settings import drawing
from slopes.report.plots.style import GREY, INK, dress, literal

WIDTH = 4.4
"""Of one panel, in inches. Shown across a phone, its text is still at full size."""
POINTS = 72


@dataclass(frozen=True)
class Panel:
    """One chart, which can draw itself on any axes."""

    title: str
    caption: str
    draw: Callable[[Axes], None]
    height: float = 3.3


class Display(Figure):
    """A figure that a notebook shows even if pyplot has never been imported."""

    def draw(self, renderer: Any) -> None:
        with drawing():  # Ticks are made as they are drawn.
            super().draw(renderer)

    def _repr_png_(self) -> bytes:
        _write(self, file := io.BytesIO(), "png", dpi=100)
        return file.getvalue()


@drawing()
def figure_of(panels: Sequence[Panel], note: str = "") -> Figure:
    """The panels in a grid, with a note under them."""
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    rows, zoom = -(-len(panels) // columns), 1.5 if len(panels) == 1 else 1.1
    size = zoom * WIDTH * columns, zoom * max(panel.height for panel in panels) * rows + 0.4
    figure = Display(figsize=size, layout="constrained", facecolor="white")
    cells = figure.add_gridspec(rows, columns)
    for k, panel in enumerate(panels):
        cell = figure.add_subfigure(cells[k])  # Its title clears a legend, as an axes' would not.
        cell.suptitle(literal(panel.title, 44), fontsize=11, fontweight="bold", color=INK)
        panel.draw(dress(cell.add_subplot()))
    if note:
        figure.supxlabel(textwrap.fill(note, int(13 * size[0])), fontsize=9, color=GREY)
    return figure


@drawing()
def alone(panel: Panel) -> tuple[Picture, Axes]:
    """The panel as a page shows it, and the axes that it was drawn on."""
    figure = Figure(figsize=(WIDTH, panel.height), dpi=POINTS, layout="constrained")
    panel.draw(axes := dress(figure.add_subplot()))
    _write(figure, file := io.BytesIO(), "svg", salt=panel.title)
    svg = file.getvalue().decode()
    return Picture(panel.title, panel.caption, svg[svg.index("<svg") :]), axes


def pictures(panels: Sequence[Panel]) -> list[Picture]:
    return [alone(panel)[0] for panel in panels]


def in_svg(axes: Axes, points: Floats) -> list[str]:
    """Where points fall in the SVG of a panel drawn `alone`, each as "x,y"."""
    with np.errstate(all="ignore"):
        placed = np.nan_to_num(axes.transData.transform(points), nan=1e5).clip(-1e5, 1e5)
    return [f"{x:.1f},{axes.figure.bbox.height - y:.1f}" for x, y in placed.tolist()]


def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write a figure as PNG or SVG, whichever the path ends in.

    Args:
        figure: What a result's `plot` gave, or any other Matplotlib figure.
        path: Where to write it. It may not be a file that slopes has read.

    Example:
        >>> import slopes
        >>> from slopes.report import save_figure
        >>> save_figure(slopes.descend("price ~ area", slopes.houses()).plot(), "descent.svg")
    """
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in ("png", "svg"):
        raise InputError(f"Cannot save a figure as {quoted(path, 200)}. End it in .png or .svg.")
    with replacing(path) as file:
        _write(figure, file, kind)


def _write(figure: Figure, file: BinaryIO, kind: str, dpi: int = 160, salt: str = "slopes") -> None:
    with (
        # Cropping would move what `in_svg` places.
        drawing({"svg.hashsalt": salt, "savefig.bbox": "standard"}),
        warnings.catch_warnings(record=True) as caught,
    ):
        warnings.filterwarnings("always", "Glyph .* missing")
        unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type")) if kind == "svg" else None
        figure.savefig(file, format=kind, dpi=dpi, metadata=unsigned)
    others = [w for w in caught if not str(w.message).startswith(("Glyph", "Matplotlib currently"))]
    for warning in others:
        warnings.warn(warning.message, stacklevel=3)
    if kind == "png" and len(others) < len(caught):
        message = "Matplotlib's font lacks some letters of a name. Save as .svg to see them."
        warnings.warn(message, SlopesWarning, stacklevel=3)
