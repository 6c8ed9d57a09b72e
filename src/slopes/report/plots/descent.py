"""Pictures of a descent, and the frames with which its page plays it at several rates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from slopes.errors import printable
from slopes.fitting.descend import run_descent
from slopes.report.descent import verdict_in_words
from slopes.report.markup import Section
from slopes.report.plots import style
from slopes.report.plots.canvas import Panel, alone, figure_of, in_svg, pictures
from slopes.report.plots.views import CostView, LineView, PathView, step_axis
from slopes.report.text import number
from slopes.results.descent import DescentResult
from slopes.solvers.textbook import Method

MAX_STEPS = 2000
_FRAMES = 90
_SHARES = 0.015, 0.1, 0.4, 0.9, 1.05
"""Of the largest stable rate."""


def descent_figure(descent: DescentResult) -> Figure:
    """The cost, the path and the line, then the ladder and the race if they were run."""
    views = CostView(descent, descent.steps), PathView(descent), LineView(descent)
    panels = [view.panel for view in views]
    return figure_of(panels + _contests(descent), panels[-1].caption)


def descent_sections(descent: DescentResult) -> list[Section]:
    """The descent to be played, at its own rate and at others, and then any ladder and race."""
    sections = [_player(descent)]
    if contests := _contests(descent):
        sections.append(Section("Runs side by side", "", pictures(contests)))
    return sections


def _at_other_rates(descent: DescentResult) -> list[DescentResult]:
    """From a crawl to just past the stable limit. Plain descent stands in for a rule with none."""
    setup = descent.setup
    affordable = min(MAX_STEPS, 10**8 // len(setup.best) ** 2)
    steps = max(min(int(setup.settings.steps), affordable), 50)
    method: Method = descent.method if descent.stable_rate else "gd"
    limit = setup.spectrum.stable_rate(setup.book.rule(method, 1.0))
    assert limit is not None

    def run(share: float, steps: int) -> DescentResult:
        settings = replace(setup.settings, steps=steps, stop_below=None)
        return run_descent(replace(setup, settings=settings), method, share * limit, timed=True)

    # Given long enough, any stable rate settles. The last run is stopped while it still swings.
    return [*(run(share, steps) for share in (0.2 / steps, *_SHARES)), run(0.99, min(steps, 60))]


def _player(descent: DescentResult) -> Section:
    runs = sorted([descent, *_at_other_rates(descent)], key=lambda run: run.rate or 0)
    cost = CostView(descent, max(run.steps for run in runs))
    path, line = PathView(descent), LineView(descent)
    shown, (cost_axes, path_axes, line_axes) = zip(
        *(alone(view.panel) for view in (cost, path, line)), strict=True
    )

    def frames(run: DescentResult) -> dict[str, Any]:
        history = run.trace
        kept = np.unique(np.geomspace(1, len(history.step), _FRAMES).round().astype(np.intp)) - 1
        rate = "no rate" if run.rate is None else number(run.rate, 4)
        name = f"{run.method}, your run" if run is descent else run.method
        return {
            "rate": f"{rate} ({name})",
            "verdict": printable(verdict_in_words(run)),
            "steps": [f"{history.step[k]:,}, cost {number(history.cost[k], 6)}" for k in kept],
            "cost": in_svg(cost_axes, cost.points(history)[kept]),
            "path": in_svg(path_axes, path.points(history)[kept]),
            "line": [" ".join(in_svg(line_axes, line.points(w))) for w in history.parameters[kept]],
        }

    own = [run is descent for run in runs].index(True)
    player = {"runs": [frames(run) for run in runs], "own": own, "curve": line.is_curve}
    note = "Press play or drag the step. Then move the rate, to see it crawl, settle and blow up."
    return Section("Watch it descend", note, shown, player)


def _contests(descent: DescentResult) -> list[Panel]:
    contests = (
        ("The ladder of rates", descent.ladder, [number(run.rate) for run in descent.ladder]),
        ("The race of methods", descent.race, [run.method for run in descent.race]),
    )
    return [_overlay(title, runs, names) for title, runs, names in contests if runs]


def _overlay(title: str, runs: Sequence[DescentResult], names: Sequence[str]) -> Panel:
    margin = max(runs[0].setup.spectrum.margin, 1e-30)

    def draw(axes: Axes) -> None:
        top = 100 * max(runs[0].trace.cost[0] - runs[0].minimum, margin)
        axes.set(yscale="log", ylim=(margin / 3, top), ylabel="cost above the minimum")
        style.powers_of_ten(axes.yaxis)
        step_axis(axes, max(run.steps for run in runs))
        for k, (run, name) in enumerate(zip(runs, names, strict=True)):
            excess = (run.trace.cost - run.minimum).clip(margin / 10, 1e6 * top)
            axes.plot(run.trace.step, excess, lw=1.6, label=name, **style.stroke(k))
        axes.axhspan(margin / 3, margin, color=style.FAINT)
        style.key(axes, columns=4 if len(runs) > 5 else 3)

    caption = (
        "A run has converged once it reaches the grey strip. One that leaves the top diverged."
    )
    return Panel(title, caption, draw, 3.5)
