"""What a page's player shows: each method at several rates, frame by frame, ready to draw."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.path import Path

from slopes.compute.arrays import Floats, Indices
from slopes.errors import printable
from slopes.fitting.descent_rules import rate_limit, rounded
from slopes.fitting.descent_run import run_beside
from slopes.report.descent_recipe import exactly
from slopes.report.descent_verdict import verdict_in_words
from slopes.report.markup import Section
from slopes.report.plots.canvas import alone
from slopes.report.plots.strokes import Stroke
from slopes.report.plots.views import CostView, LineView, PathView, View
from slopes.report.text import number
from slopes.results.descent import DescentResult
from slopes.results.descent_settings import has_rate

_FRAMES = 60
_GRAIN = 0.5
"""In points. A shorter move cannot be seen."""
_PENS = {int(Path.MOVETO): "M", int(Path.LINETO): "L"}
_SHARES = 0.015, 0.1, 0.4, 0.9, 0.99, 1.05
"""Of the largest stable rate."""
_AFFORDABLE, _PYTHON = 2e9, 2e4
"""Other rates are run if each takes up to so many multiplications. A step counts as at least the
second."""
_PARTS = "the cost", "the path", "most of the line"


def player_section(descent: DescentResult) -> Section:
    """Every run in it is the one that the same call gives, with that method and rate."""
    racers = descent.race or (descent,)
    sliders = [
        at_many_rates(racer, descent.ladder if k == 0 else ()) for k, racer in enumerate(racers)
    ]
    views = (
        CostView(descent, [*chain(*sliders)]),
        PathView(descent, racers),
        LineView(descent, racers),
    )
    shown, axes = zip(*(alone(view.panel) for view in views), strict=True)
    drawn = list(zip(views, axes, strict=True))
    methods = [
        {
            "name": printable(racer.method),
            "runs": [_frames(run, run is racer, drawn) for run in runs],
            "own": [run is racer for run in runs].index(True),
        }
        for racer, runs in zip(racers, sliders, strict=True)
    ]
    note = "Press play or drag the step. Then move the rate, to see it crawl, settle and blow up."
    if len(sliders[0]) == 1:
        note = "Press play or drag the step. This run is too long to repeat at other rates."
    return Section("Watch it descend", note, shown, {"methods": methods})


def frames_of(run: DescentResult, drawn: Sequence[tuple[View, Axes]], count: int) -> Indices:
    """Places in the trace: dense at first, and until the run settles or leaves the picture."""
    (cost, cost_axes), (path, path_axes), (line, line_axes) = drawn
    seen = np.flatnonzero(cost.shows(cost_axes, run.trace) | path.shows(path_axes, run.trace))
    size = len(run.trace.step)
    end = seen.max(initial=0) + 1
    lingers = np.flatnonzero(line.shows(line_axes, run.trace[end : end + count // 2]))
    end = min(end + lingers.max(initial=-1) + 2, size)
    if run.converged_at is not None:
        end = min(end, np.searchsorted(run.trace.step, max(2 * run.converged_at, count // 2)) + 1)
    places = np.arange(end) if end <= count else np.geomspace(1, end, count).round() - 1
    return np.unique(np.append(places, size - 1)).astype(np.intp)


def at_many_rates(own: DescentResult, rungs: Sequence[DescentResult]) -> list[DescentResult]:
    """From a crawl to just past the stable limit. gd stands in for a rule with no rate."""
    setup, settings, runs = own.setup, own.settings, {run.rate: run for run in (*rungs, own)}
    steps, width = max(settings.most_steps(setup.count), 1), len(setup.best)
    work = width * (width if setup.options.loss.quadratic else 10 * setup.count)
    if steps * max(work, _PYTHON) <= _AFFORDABLE:
        method = settings.method if has_rate(settings.method) else "gd"
        limit, slight = rate_limit(setup, settings), 0.2 / max(steps, 50)
        rates = [rounded(share * limit) for share in (slight, *_SHARES)]
        rates.append(rounded((1 - slight) * limit, 7))  # It still swings at its last step.
        for rate in rates:
            runs[rate] = runs.get(rate) or run_beside(own, methods=(method,), rate=rate)
    return sorted(runs.values(), key=lambda run: run.rate or 0)


def _frames(run: DescentResult, own: bool, drawn: Sequence[tuple[View, Axes]]) -> dict[str, Any]:
    places, trace = frames_of(run, drawn, _FRAMES), run.trace
    strokes: dict[str, dict[str, Any]] = {}
    for first, last in pairwise([0, *places]):
        for view, axes in drawn:
            for stroke, points in view.strokes(axes, run, trace[first : last + 1]).items():
                frames = strokes.setdefault(stroke.name, {"lasting": stroke.lasting, "frames": []})
                frames["frames"].append(_path(axes, stroke, points))
    seen = np.transpose([view.shows(axes, trace[places]) for view, axes in drawn])
    gone = ([part for part, ok in zip(_PARTS, row, strict=True) if not ok] for row in seen)
    rate = "no rate" if run.rate is None else exactly(run.rate)
    return {
        "rate": printable(f"{rate} ({run.method}{', your run' if own else ''})"),
        "verdict": printable(verdict_in_words(run)),
        "steps": [f"{trace.step[k]:,}, cost {number(trace.cost[k], 6)}" for k in places],
        "notes": [f"Out of the picture: {', '.join(parts)}." if parts else "" for parts in gone],
        "strokes": strokes,
    }


def _path(axes: Axes, stroke: Stroke, points: Floats) -> str:
    """As SVG, without the points that change nothing which can be seen."""
    placed = axes.transData.transform(points) * [1, -1] + [0, axes.figure.bbox.height]
    if stroke.dotted:
        return "".join(f"M{x:.1f},{y:.1f}h0" for x, y in placed.tolist())
    moves = np.diff(np.round(placed / _GRAIN), axis=0, prepend=np.nan) != 0
    seen = moves.any(axis=1) | (np.arange(len(placed)) == len(placed) - 1)
    line = Path(placed[seen]).cleaned(remove_nans=True, simplify=True)
    pairs = zip(np.asarray(line.codes).tolist(), np.asarray(line.vertices).tolist(), strict=True)
    return "".join(f"{_PENS[code]}{x:.1f},{y:.1f}" for code, (x, y) in pairs if code in _PENS)
