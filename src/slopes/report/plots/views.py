"""Three views of a descent: its cost, its path over the contours, and its line among the rows.

Each says where a run's steps fall on its axes. The still figure and the player both ask it.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from matplotlib.axes import Axes

from slopes.compute.arrays import Floats
from slopes.descent.verdict import Verdict
from slopes.report.plots import style
from slopes.report.plots.canvas import Panel
from slopes.report.plots.sample import Sample, of_plot_sample
from slopes.results.descent import DescentResult, History

_MOVING_DOTS = 120


def step_axis(axes: Axes, last: int) -> None:
    """Logarithmic in a long run, where the first few steps do most of the work."""
    if last > 50:
        axes.set_xscale("symlog", linthresh=1, linscale=0.4)
        style.powers_of_ten(axes.xaxis)
    else:
        axes.locator_params("x", integer=True, steps=[1, 2, 5, 10], min_n_ticks=2)
    axes.set(xlim=(0, max(last, 1) * (1.4 if last > 50 else 1.03)), xlabel="step")


def _moving(axes: Axes, points: Floats, name: str, width: float, label: str = "") -> None:
    """A stroke that the player finds by its name and redraws. The axes' limits must be fixed."""
    x, y = points.T.clip(-1e150, 1e150)
    axes.plot(
        x, y, c=style.RED, lw=width, solid_capstyle="round", snap=False, gid=name, label=label
    )


def _beads(axes: Axes, points: Floats) -> Floats:
    """Each point as a very short stroke, so that many dots are one path."""
    nudged = points + np.array([2e-3 * np.ptp(axes.get_xlim()), 0])
    return np.stack([points, nudged, np.full_like(points, np.nan)], axis=1).reshape(-1, 2)


def _trail(axes: Axes, points: Floats, name: str) -> None:
    """The way so far, and the point reached."""
    _moving(axes, points, f"{name}-trail", 1.6)
    _moving(axes, _beads(axes, points[-1:]), f"{name}-head", 7)


@dataclass(frozen=True)
class CostView:
    descent: DescentResult
    last_step: int

    def points(self, history: History) -> Floats:
        return np.column_stack([history.step, np.maximum(history.cost, 1e-300)])

    @property
    def panel(self) -> Panel:
        return Panel("The cost", "A good rate brings it down to the dashed line.", self._draw)

    def _draw(self, axes: Axes) -> None:
        spectrum, costs = self.descent.setup.spectrum, self.descent.trace.cost
        low = max(spectrum.minimum, spectrum.margin, 1e-30)
        high = max(costs[0], low) * (30 if self.descent.verdict is Verdict.DIVERGED else 1.5)
        if high > 100 * low:
            axes.set(yscale="log", ylim=(low / (high / low) ** 0.06, high))
            style.powers_of_ten(axes.yaxis)
        else:
            axes.set_ylim(0, high)
        step_axis(axes, self.last_step)
        axes.axhline(low, label="the lowest possible", **style.GUIDE)
        _trail(axes, self.points(self.descent.trace), "cost")
        axes.set_ylabel("cost")
        style.key(axes)


@dataclass(frozen=True)
class PathView:
    """Over two parameters, or two directions among more. One alone is drawn against the cost."""

    descent: DescentResult

    @cached_property
    def _plane(self) -> tuple[Floats, Floats, list[str]]:
        """Its origin among the parameters, its directions as columns, and their names."""
        setup = self.descent.setup
        if len(setup.best) > 2 and len(setup.spectrum.curvatures) > 1:
            names = ["flattest direction", "steepest direction"]
            return setup.best, setup.spectrum.directions[:, [0, -1]], names
        units = "" if setup.settings.raw else " (scaled)"
        names = [style.literal(name, 26) + units for name in setup.names]
        return 0 * setup.best, np.eye(len(names))[:, :2], [*names, "cost"][:2]

    def points(self, history: History) -> Floats:
        origin, directions, _ = self._plane
        return np.column_stack([(history.parameters - origin) @ directions, history.cost])[:, :2]

    @property
    def panel(self) -> Panel:
        count = len(self.descent.setup.best)
        caption = "Each ring joins points of equal cost." if count > 1 else "The curve is the cost."
        more = f" This is a slice through {count:,} parameters." if count > 2 else ""
        return Panel("The path", caption + more, self._draw)

    def _draw(self, axes: Axes) -> None:
        setup, (origin, directions, names) = self.descent.setup, self._plane
        best, path = (setup.best - origin) @ directions, self.points(self.descent.trace)
        hessian = directions.T @ setup.book.hessian @ directions
        reach = self._reach(path[:, : len(best)] - best, hessian)
        offsets = np.stack(np.meshgrid(*(np.linspace(-r, r, 201) for r in reach)), axis=-1)
        height = np.vecdot(offsets @ hessian, offsets) / 2
        grid = np.moveaxis(offsets + best, -1, 0)
        if len(best) == 1:
            axes.plot(grid[0], height + self.descent.minimum, color=style.BLUE)
        else:
            levels = (height.max() or 1) * np.linspace(0, 1, 13)[1:] ** 3
            axes.contour(*grid, height, levels, colors=style.SKY, linewidths=0.8)
        axes.autoscale_view()
        axes.set(xlabel=names[0], ylabel=names[1], autoscale_on=False)
        axes.grid(False)
        axes.plot(*path[0], "o", mfc="white", color=style.INK, label="start", zorder=3)
        lowest = [*best, self.descent.minimum][:2]
        axes.plot(*lowest, "+", color=style.INK, ms=11, mew=1.5, label="minimum", zorder=3)
        _trail(axes, path, "path")
        style.key(axes)

    def _reach(self, offsets: Floats, hessian: Floats) -> Floats:
        """Half the width and height of a window that holds the path, or the start of a wild one."""
        wild = self.descent.verdict is Verdict.DIVERGED
        reach = np.abs(offsets[: 3 if wild else None]).max(axis=0)
        reach = np.minimum(reach, 5 * np.abs(offsets[0]).max())
        level = abs(offsets[0] @ hessian @ offsets[0])
        ring = np.sqrt(level / np.maximum(hessian.diagonal(), 1e-12 * hessian.max() or 1))
        still = reach < 0.05 * reach.max()  # An axis that the path hardly moves along needs room.
        reach = 1.25 * np.where(still, np.maximum(reach, np.minimum(ring, reach.max())), reach)
        return np.where(reach > 1e-12, reach, 1)


@dataclass(frozen=True)
class LineView:
    """With one numeric input, the curve. With more, each row's prediction against its target."""

    descent: DescentResult

    @cached_property
    def sample(self) -> Sample:
        return of_plot_sample(self.descent.setup.design, self.descent.setup.plot_sample)

    @property
    def is_curve(self) -> bool:
        return self.sample.input_count <= 1 and not self.sample.inputs[0].levels

    @property
    def _rows(self) -> slice:
        return slice(None, None, -(-len(self.sample.y) // _MOVING_DOTS))

    def points(self, w: Floats) -> Floats:
        """The picture at one step."""
        sample, x = self.sample, self.sample.inputs[0]
        X = sample.along(x, x.grid) if self.is_curve else sample.X[self._rows]
        with np.errstate(all="ignore"):
            predicted = sample.own(self.descent.setup.book.line(w).predict(X)).clip(-1e150, 1e150)
        pair = (
            (x.grid, predicted) if self.is_curve else (predicted, sample.own(sample.y[self._rows]))
        )
        return np.column_stack(pair)

    @property
    def panel(self) -> Panel:
        if self.is_curve:
            return Panel("The line", self.sample.note, self._draw)
        count = len(self.sample.y[self._rows])
        caption = (
            f"Red dots are the descent's predictions for {count:,} of {self.sample.total:,} rows."
        )
        return Panel("The predictions", caption, self._draw)

    def _draw(self, axes: Axes) -> None:
        target, x = self.sample.target, self.sample.inputs[0]
        best = self.points(self.descent.setup.best).T
        now = self.points(self.descent.trace.parameters[-1])
        if self.is_curve:
            style.dots(axes, x.values, target.values)
            axes.plot(*best, color=style.INK, lw=1, ls="--", label="at the minimum", zorder=3)
            style.show(axes.xaxis, x)
        else:
            axes.plot(*best, "o", color=style.SKY, ms=4, mew=0, label="at the minimum")
            axes.plot(*[[best[1].min(), best[1].max()]] * 2, label="exact", **style.GUIDE)
            style.show(axes.xaxis, target, "predicted ")
        style.show(axes.yaxis, target)
        axes.autoscale_view()
        axes.set_autoscale_on(False)
        if self.is_curve:
            _moving(axes, now, "line", 2.5, "descent")
        else:
            _moving(axes, _beads(axes, now), "line", 4)
        style.key(axes)
