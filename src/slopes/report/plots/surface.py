"""The cost as a surface over two parameters, with the path on it."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from slopes.errors import InputError
from slopes.report.plots import style
from slopes.report.plots.canvas import Panel
from slopes.report.plots.views import PathView, marked_every
from slopes.results.descent import DescentResult


def surface_panel(descent: DescentResult) -> Panel:
    """It draws on axes with projection="3d"."""
    view, trace, count = PathView(descent), descent.trace, len(descent.setup.best)
    if count == 1:
        raise InputError('With one parameter the cost is a curve, not a surface. Plot "path".')

    def draw(axes: Any) -> None:
        grid, costs = view.grid()
        axes.computed_zorder = False  # The path goes over the surface, wherever it is seen from.
        axes.plot_surface(
            *grid,
            costs,
            rcount=25,
            ccount=25,
            cmap="Blues",
            edgecolor=style.SKY,
            lw=0.3,
            alpha=0.55,
        )
        path = np.column_stack([view.points(trace), trace.cost])
        near = (np.abs(path[:, :2] - view.lowest) <= view.reach).all(axis=1)
        path[~near | (trace.cost > 3 * costs.max() - 2 * costs.min())] = np.nan
        marks = trace.step % marked_every(descent) == 0
        axes.plot(*path.T, color=style.RED, lw=1.2, zorder=3, gid="surface-trail")
        axes.plot(*path[marks].T, "o", color=style.RED, ms=3.5, mew=0, zorder=4)
        axes.plot(*path[:1].T, "o", mfc="white", color=style.INK, zorder=5)
        axes.plot(*view.lowest, descent.minimum, "+", color=style.INK, ms=11, mew=1.5, zorder=5)
        # Seen from across the path, so that its fall shows.
        x, y = (path[0, :2] - view.lowest) / view.reach if near[0] else (1, 0)
        axes.view_init(elev=28, azim=np.degrees(np.arctan2(y, x)) // 90 * 90 + 120)
        for axis, name in zip((axes.xaxis, axes.yaxis), view.plane[2], strict=True):
            axis.set_label_text(name)
        axes.set_zlabel("cost")
        for axis in axes.xaxis, axes.yaxis, axes.zaxis:
            axis.set(major_locator=MaxNLocator(4), major_formatter=style.Compact())
            axis.set_pane_color("white")
            axis.labelpad = 10
        axes.tick_params(labelsize=9, labelcolor=style.GREY)
        axes.set_box_aspect(None, zoom=0.9)

    sliced = f"This is a slice through {count:,} parameters, so the path may run above it."
    return Panel("The bowl", sliced if count > 2 else "", draw)
