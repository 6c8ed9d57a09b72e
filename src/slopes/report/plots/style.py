"""The look that all charts share. It is set on each artist, never in the user's rcParams."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from math import ceil, log10
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import Formatter, MaxNLocator, NullLocator

from slopes.compute.arrays import Floats
from slopes.report.plots.binned import Binned
from slopes.report.plots.sample import Variable
from slopes.report.text import number, shortened

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE = "#0072b2"
RED = "#d55e00"
GREEN = "#009e73"
AMBER = "#e69f00"
PINK = "#cc79a7"
SKY = "#56b4e9"
INK, GREY, FAINT = "#1d2730", "#5c6873", "#e6eaee"
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 1, "linestyle": "--"}
_COLOURS = (BLUE, RED, GREEN, AMBER, PINK, SKY, INK, GREY)
_DASHES = ("-", "--", "-.", ":")
_SLANTED: dict[str, Any] = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"}


def literal(text: str, limit: int = 40) -> str:
    """A user's text for Matplotlib, which would read what lies between two $ as mathematics."""
    return shortened(text, limit).replace("$", r"\$")


def stroke(k: int) -> dict[str, Any]:
    """The k-th of several curves. They differ in dashes as well as in colour."""
    return {"color": _COLOURS[k % len(_COLOURS)], "linestyle": _DASHES[k % len(_DASHES)]}


class Compact(Formatter):
    """Ticks such as 250k and 1.5M, in one unit, with the digits that tell them apart."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return number(x)

    def format_ticks(self, values: list[float]) -> list[str]:
        largest, span = max(map(abs, values), default=0), np.ptp(values) if len(values) else 0
        digits = 5 + ceil(log10(largest / span)) if span else 5
        grouping = "," if largest >= 1e4 else ""  # A year has no comma.
        units = [(1e12, 1, ""), (1e9, 1e9, "bn"), (1e6, 1e6, "M"), (1e5, 1e3, "k"), (0, 1, "")]
        size = largest if digits <= 7 else 0  # Close values are clearer in full.
        unit, suffix = next((unit, suffix) for least, unit, suffix in units if size >= least)
        return [
            f"{value / unit:{grouping}.{digits}g}{suffix}" if abs(value) > 1e-9 * span else "0"
            for value in values
        ]


def dress(axes: Axes) -> Axes:
    axes.set(facecolor="white", axisbelow=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(length=0, pad=5, labelsize=9.5, labelcolor=GREY)
    axes.grid(color=FAINT, linewidth=0.8)
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10], min_n_ticks=3))
        axis.set_major_formatter(Compact())
        axis.label.set(color=INK, fontsize=10)
    return axes


def show(axis: Axis, variable: Variable, prefix: str = "") -> None:
    """Name an axis after a variable, and mark it in the variable's own terms."""
    axis.set_label_text(prefix + literal(variable.name, 36 - len(prefix)))
    if variable.kind == "date":
        locator = AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
        axis.set_major_locator(locator)
        axis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    elif variable.kind == "text":
        names = [literal(level, 18) for level in variable.levels]
        crowded = len(names) * max(map(len, names)) > 36
        axis.set_ticks(range(len(names)), names, **(_SLANTED if crowded else {}))


def powers_of_ten(axis: Axis) -> None:
    """Mark a logarithmic axis in plain numbers."""
    axis.set_major_formatter(lambda value, _: f"{value:,g}")
    axis.set_minor_locator(NullLocator())


def lots(axes: Axes, binned: Binned, limits: tuple[float, float] = (0, np.inf)) -> None:
    """Each dot and its bar stop at the `limits` of the target."""
    lower, y, upper = (np.clip(binned.y + side * binned.margin, *limits) for side in (-1, 0, 1))
    axes.errorbar(binned.x, y, (y - lower, upper - y), fmt="o", color=BLUE, ms=5, lw=1.2, zorder=4)


def dots(axes: Axes, x: Floats, y: Floats, colour: str = BLUE) -> None:
    """Rows as dots, which are smaller and fainter the more there are. A crowd becomes a bitmap."""
    size, alpha = (
        np.interp(len(x), (30, 600, 5000), v) for v in ((5.5, 3.8, 2.6), (0.8, 0.5, 0.3))
    )
    axes.plot(x, y, "o", color=colour, ms=size, alpha=alpha, mew=0, rasterized=len(x) > 300)


def frame(axes: Axes, values: Floats) -> None:
    """Keep the vertical range near the values, however far a curve strays."""
    values = values[np.isfinite(values)]
    if len(values) and (room := 0.3 * np.ptp(values)) > 1e-9 * abs(values[0]):
        low, high = axes.get_ylim()
        axes.set_ylim(max(low, values.min() - room), min(high, values.max() + room))


def key(axes: Axes, columns: int = 2) -> None:
    """A legend above the axes, where it hides nothing. No label may start with an underscore."""
    axes.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        fontsize=9,
        frameon=False,
        labelcolor=INK,
        borderaxespad=0.2,
        borderpad=0,
        columnspacing=1.2,
    )


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Give each name a row, from the top down."""
    axes.set_yticks(range(len(names)), [*map(_folded, names)], fontsize=9, color=INK)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))


def _folded(name: str) -> str:
    """On at most two short lines."""
    lines = textwrap.wrap(text := shortened(name, 38), 20)
    return "\n".join(map(literal, lines if len(lines) <= 2 else [text[:19], text[19:]]))


def height_for(rows: int) -> float:
    """Of a panel that has named rows."""
    return max(0.8 + 0.35 * rows, 2.0)
