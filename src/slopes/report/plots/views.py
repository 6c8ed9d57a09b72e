"""Three views of a descent: its cost, its path over the contours, and its line among the rows.

Each says where a run's steps fall on its axes. The still figure, the player and the animation all
ask it, so they cannot differ.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil, log10

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from slopes.compute.arrays import Floats, Indices
from slopes.descent.recording import History
from slopes.descent.verdict import Verdict
from slopes.formula.design import Design
from slopes.objectives.textbook import RowLoss
from slopes.report.plots import style
from slopes.report.plots.canvas import Panel
from slopes.report.plots.sample import Sample, of_arrays, of_plot_sample
from slopes.report.plots.strokes import Stroke, apart, cut, in_view, near_view
from slopes.results.descent import ArraySample, DescentResult, DescentSetup
from slopes.rows.matrix import Matrix

_MOVING_DOTS = 120
_CONTOUR_ROWS = 2000
_COLOURS = style.RED, style.GREEN, style.PINK, style.AMBER, style.INK
"""Of the runs that share some axes."""


def step_axis(axes: Axes, last: int) -> None:
    """Logarithmic in a long run, where the first few steps do most of the work."""
    if last > 50:
        axes.set_xscale("symlog", linthresh=1, linscale=0.4)
        style.powers_of_ten(axes.xaxis)
    else:
        axes.locator_params("x", integer=True, steps=[1, 2, 5, 10], min_n_ticks=2)
    axes.set(xlim=(0, max(last, 1) * (1.4 if last > 50 else 1.03)), xlabel="step")


def sample_of(setup: DescentSetup) -> Sample:
    rows, design = setup.plot_sample, setup.design
    if isinstance(rows, ArraySample):
        assert not isinstance(design, Design)
        shifted = replace(design, origins={}, labels=None)  # The sample has had both applied.
        return replace(
            of_arrays(shifted, setup.options.loss.family, rows.X, rows.y), total=setup.count
        )
    assert isinstance(design, Design)
    return of_plot_sample(design, setup.options.loss.family, rows)


@dataclass(frozen=True)
class View(ABC):
    descent: DescentResult
    others: Sequence[DescentResult] = ()
    """Runs that the axes should have room for too."""

    @property
    @abstractmethod
    def panel(self) -> Panel: ...

    @abstractmethod
    def strokes(self, axes: Axes, run: DescentResult, steps: History) -> dict[Stroke, Floats]:
        """The moving parts, for some steps of a run that follow one another in its trace."""

    @abstractmethod
    def shows(self, axes: Axes, steps: History) -> NDArray[np.bool_]:
        """Which steps are in the picture."""

    @property
    def _room(self) -> float:
        """Where other runs will be played, a diverging one should stay in view for some steps."""
        return 1.6 if self.others else 1.2

    def _aside(self, axes: Axes) -> str:
        """What the key adds to the run's name."""
        return ""

    def _draw_run(self, axes: Axes) -> None:
        """In a colour of its own, and with a name, if the axes hold other runs."""
        descent, strokes = self.descent, self.strokes(axes, self.descent, self.descent.trace)
        first = next(iter(strokes))
        earlier = sum(line.get_gid() == first.name for line in axes.lines)
        label = descent.method + ("" if descent.rate is None else f", rate {descent.rate:g}")
        label += self._aside(axes)
        for stroke, points in strokes.items():
            colour = _COLOURS[earlier % len(_COLOURS)]
            stroke.draw(axes, points, colour, label if stroke is first and not self.others else "")
        style.key(axes, columns=2 if earlier or len(label) > 16 else 3)


def _guide(axes: Axes, label: str) -> str:
    """The label, unless another run on these axes has put it in the key already."""
    return "" if label in axes.get_legend_handles_labels()[1] else label


@dataclass(frozen=True)
class CostView(View):
    @property
    def panel(self) -> Panel:
        return Panel("The cost", "A good rate brings it down to the dashed line.", self._draw)

    def strokes(self, axes: Axes, run: DescentResult, steps: History) -> dict[Stroke, Floats]:
        low, high = axes.get_ylim()
        costs = steps.cost.clip(1e-300 if low > 0 else None, high + 100 * (high - low))
        points = np.column_stack([steps.step, costs])
        return {
            Stroke("cost-trail", 1.6, lasting=True): points,
            Stroke("cost-head", 7, dotted=True): points[-1:],
        }

    def shows(self, axes: Axes, steps: History) -> NDArray[np.bool_]:
        return steps.cost <= axes.get_ylim()[1]

    def _draw(self, axes: Axes) -> None:
        spectrum, costs = self.descent.setup.spectrum, self.descent.trace.cost
        least, last = spectrum.minimum, max(run.steps for run in (self.descent, *self.others))
        low, floor = max(abs(least), spectrum.margin), min(2 * least, 0)
        start = max(costs[0] - floor, low)
        high = floor + max(
            self._room**2 * start, min(1.1 * (float(costs.max()) - floor), 30 * start)
        )
        if earlier := [line for line in axes.lines if line.get_gid() == "cost-trail"]:
            high = max(high, axes.get_ylim()[1])
            last = max(last, *(int(np.max(line.get_xdata())) for line in earlier))
        if least >= 0 and high > 100 * low:
            axes.set(yscale="log", ylim=(low / (high / low) ** 0.06, high))
            style.powers_of_ten(axes.yaxis)
            label = "the lowest possible" if least == low else f"{low:.0e} or less: the minimum"
            least = low
        else:
            label = "the lowest possible"
            axes.set_ylim(floor, high)
        step_axis(axes, last)
        axes.axhline(least, label=_guide(axes, label), **style.GUIDE)
        axes.set_ylabel("cost")
        self._draw_run(axes)


@dataclass(frozen=True)
class PathView(View):
    """Over two parameters, or two directions among more. One alone is drawn against the cost."""

    @cached_property
    def plane(self) -> tuple[Floats, Floats, list[str]]:
        """Its origin among the parameters, its directions as columns, and their names."""
        setup = self.descent.setup
        if len(setup.best) > 2 and len(setup.spectrum.curvatures) > 1:
            names = ["flattest direction", "steepest direction"]
            return setup.best, setup.spectrum.directions[:, [0, -1]], names
        units = "" if self.descent.settings.raw else " (scaled)"
        names = [style.literal(name, 26) + units for name in setup.names]
        return 0 * setup.best, np.eye(len(names))[:, :2], [*names, "cost"][:2]

    @property
    def lowest(self) -> Floats:
        """Where the minimum lies in the plane."""
        origin, directions, _ = self.plane
        return (self.descent.setup.best - origin) @ directions

    @property
    def is_to_scale(self) -> bool:
        return len(self.lowest) > 1 and not self.descent.settings.raw

    @property
    def panel(self) -> Panel:
        count, every = len(self.descent.setup.best), marked_every(self.descent)
        caption = "Each ring joins points of equal cost." if count > 1 else "The curve is the cost."
        if self.others:
            caption += " The dots are equally many steps apart."
        else:
            caption += f" A dot marks every {'step' if every == 1 else f'{every:,} steps'}."
        if count > 2:
            caption += f" This is a slice through {count:,} parameters."
        if count > 1 and not self.is_to_scale:
            caption += " The two axes have different scales."
        return Panel("The path", caption, self._draw)

    def points(self, steps: History) -> Floats:
        origin, directions, _ = self.plane
        return np.column_stack([(steps.parameters - origin) @ directions, steps.cost])[:, :2]

    def strokes(self, axes: Axes, run: DescentResult, steps: History) -> dict[Stroke, Floats]:
        points, every = self.points(steps), marked_every(run)
        marks = apart(axes, near_view(axes, points[steps.step % every == 0]))
        # Where steps were not kept, the way between is known only if it is very short.
        far = (np.abs(np.diff(points, axis=0)) > self.reach.min() / 30).any(axis=1)
        trail = np.insert(points, 1 + np.flatnonzero((np.diff(steps.step) > 1) & far), np.nan, 0)
        return {
            Stroke("path-trail", 1.0, lasting=True): cut(axes, trail),
            Stroke("path-marks", 4, dotted=True, lasting=True): marks,
            Stroke("path-head", 7, dotted=True): near_view(axes, points[-1:]),
        }

    def shows(self, axes: Axes, steps: History) -> NDArray[np.bool_]:
        return in_view(axes, self.points(steps))

    def grid(self) -> tuple[Floats, Floats]:
        """Points all over the window, with their coordinates first, and the cost at each."""
        setup, (_, directions, _) = self.descent.setup, self.plane
        sides = (np.linspace(-r, r, 201 if setup.quadratic else 51) for r in self.reach)
        offsets = np.stack(np.meshgrid(*sides), axis=-1)
        if setup.quadratic:
            hessian = directions.T @ setup.hessian @ directions
            costs = setup.spectrum.minimum + np.vecdot(offsets @ hessian, offsets) / 2
        else:
            cost, w = setup.cost, setup.best + offsets.reshape(-1, len(self.reach)) @ directions.T
            if isinstance(cost.loss, RowLoss):
                cost = replace(cost, loss=cost.loss[:: ceil(setup.count / _CONTOUR_ROWS)])
            with np.errstate(all="ignore"):
                shift = setup.spectrum.minimum - cost.values(setup.best[None])
                costs = np.nan_to_num(cost.values(w) + shift).reshape(offsets.shape[:-1])
        return np.moveaxis(offsets + self.lowest, -1, 0), costs

    @cached_property
    def reach(self) -> Floats:
        """Half the width and height of a window that holds the paths, or the start of wild ones."""
        setup, (_, directions, _) = self.descent.setup, self.plane
        tame = (run for run in self.others if run.verdict is Verdict.CONVERGED)
        paths = np.vstack([self.points(run.trace) for run in (self.descent, *tame)])
        offsets = paths[:, : len(self.lowest)] - self.lowest
        reach = np.minimum(np.abs(offsets).max(axis=0), 4 * np.abs(offsets[0]).max())
        if self.is_to_scale:
            reach = max(reach[0] / 1.3, reach[1]) * np.array([1.3, 1])
        else:
            hessian = directions.T @ setup.hessian @ directions
            level = abs(offsets[0] @ hessian @ offsets[0])
            ring = np.sqrt(level / np.maximum(hessian.diagonal(), 1e-12 * hessian.max() or 1))
            # An axis that the path hardly moves along needs room.
            still = reach < 0.05 * reach.max()
            reach = np.where(still, np.maximum(reach, np.minimum(ring, reach.max())), reach)
        return np.where(reach > 1e-12, self._room * reach, 1)

    def _draw(self, axes: Axes) -> None:
        (grid, costs), least, names = self.grid(), self.descent.minimum, self.plane[2]
        if len(grid) == 1:
            axes.plot(grid[0], costs, color=style.BLUE)
            axes.autoscale_view()
        elif not axes.collections:  # Runs that share the axes share the rings.
            levels = (costs.max() - least or 1) * np.linspace(0, 1, 13)[1:] ** 2.5
            axes.contour(*grid, costs - least, levels, colors=style.SKY, linewidths=0.8)
        axes.set(xlabel=names[0], ylabel=names[1], autoscale_on=False)
        if self.is_to_scale:
            axes.set_aspect("equal")
        axes.grid(False)
        start, lowest = self.points(self.descent.trace[:1])[0], [*self.lowest, least][:2]
        axes.plot(*start, "o", mfc="white", color=style.INK, label=_guide(axes, "start"), zorder=5)
        label = _guide(axes, "minimum")
        axes.plot(*lowest, "+", color=style.INK, ms=11, mew=1.5, label=label, zorder=5)
        self._draw_run(axes)


def marked_every(run: DescentResult) -> int:
    """A round number of steps, so many that the first marks stand apart."""
    trace = run.trace
    with np.errstate(all="ignore"):
        gone = np.linalg.norm(trace.parameters - trace.parameters[0], axis=1)
    whole = min(gone.max(), float(np.linalg.norm(run.setup.best - trace.parameters[0])))
    steps = max(int(trace.step[(gone >= 0.08 * whole).argmax()]), 1)
    decade = 10 ** int(log10(steps))
    return next(k * decade for k in (1, 2, 5, 10) if k * decade >= steps)


@dataclass(frozen=True)
class LineView(View):
    """With one numeric input, the curve. With more, each row's prediction against its target."""

    @cached_property
    def sample(self) -> Sample:
        return sample_of(self.descent.setup)

    @property
    def is_curve(self) -> bool:
        return self.sample.has_one_input and not self.sample.inputs[0].levels

    @property
    def panel(self) -> Panel:
        if self.is_curve:
            return Panel("The line", self.sample.note, self._draw)
        count = len(self.sample.y[self._rows])
        caption = f"The descent's predictions for {count:,} of {self.sample.total:,} rows."
        return Panel("The predictions", caption, self._draw)

    @property
    def _rows(self) -> Indices:
        return np.arange(0, len(self.sample.y), ceil(len(self.sample.y) / _MOVING_DOTS))

    @cached_property
    def _inputs(self) -> Matrix:
        x = self.sample.inputs[0]
        return self.sample.along(x, x.grid) if self.is_curve else self.sample.X[self._rows]

    def points(self, w: Floats) -> Floats:
        """The picture at one step."""
        sample = self.sample
        with np.errstate(all="ignore"):
            fitted = self.descent.setup.book.line(w).predict(self._inputs)
            predicted = sample.own(fitted).clip(-1e200, 1e200)
        if self.is_curve:
            return np.column_stack([sample.inputs[0].grid, predicted])
        return np.column_stack([predicted, sample.target.values[self._rows]])

    def strokes(self, axes: Axes, run: DescentResult, steps: History) -> dict[Stroke, Floats]:
        points = self.points(steps.parameters[-1])
        if self.is_curve:
            return {Stroke("line", 2.5): cut(axes, points)}
        return {Stroke("line", 4, dotted=True): near_view(axes, points)}

    def shows(self, axes: Axes, steps: History) -> NDArray[np.bool_]:
        """Those at which a fair part of the line is."""
        return np.array([in_view(axes, self.points(w)).mean() for w in steps.parameters]) > 0.1

    def _aside(self, axes: Axes) -> str:
        return "" if self.shows(axes, self.descent.trace[-1:]).all() else ": off the chart"

    def _draw(self, axes: Axes) -> None:
        target, x = self.sample.target, self.sample.inputs[0]
        best, label = self.points(self.descent.setup.best).T, _guide(axes, "at the minimum")
        if self.is_curve:
            if label:  # Runs that share the axes share the rows.
                style.dots(axes, x.values, target.values)
            axes.plot(*best, color=style.INK, lw=1, ls="--", label=label, zorder=5)
            style.show(axes.xaxis, x)
        else:
            axes.plot(*best, "o", color=style.SKY, ms=4, mew=0, label=label)
            diagonal = [best[1].min(), best[1].max()]
            axes.plot(diagonal, diagonal, label=_guide(axes, "exact"), **style.GUIDE)
            style.show(axes.xaxis, target, "predicted ")
        style.show(axes.yaxis, target)
        axes.autoscale_view()
        axes.set_autoscale_on(False)
        self._draw_run(axes)
