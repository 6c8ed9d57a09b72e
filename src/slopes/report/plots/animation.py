"""A descent as a GIF, for slides."""

from __future__ import annotations

import os
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from slopes.errors import InputError, quoted
from slopes.output import check_output, replacing
from slopes.report.plots import style
from slopes.report.plots.canvas import figure_of
from slopes.report.plots.player import frames_of
from slopes.report.plots.settings import drawing
from slopes.report.plots.views import CostView, LineView, PathView
from slopes.report.text import number
from slopes.results.descent import DescentResult

_FRAMES, _DPI, _COLOURS = 50, 80, 96
_LENGTH, _SLOWEST, _PAUSE = 6000, 500, 2000
"""In milliseconds: the whole run, the most for one frame, and the last frame."""


@drawing()
def write_animation(descent: DescentResult, path: str | os.PathLike[str]) -> None:
    """The picture is drawn once, and each frame redraws only the parts that move."""
    if Path(path).suffix.lower() != ".gif":
        raise InputError(f"Cannot save an animation as {quoted(path, 200)}. End it in .gif.")
    check_output(path)
    views, trace = (CostView(descent), PathView(descent), LineView(descent)), descent.trace
    figure = figure_of([view.panel for view in views])
    figure.set_dpi(_DPI)
    caption = figure.supxlabel("step", fontsize=13, color=style.INK)
    drawn = list(zip(views, figure.axes, strict=True))
    lines = {line.get_gid(): line for axes in figure.axes for line in axes.lines if line.get_gid()}
    canvas = FigureCanvasAgg(figure)
    canvas.draw()  # type: ignore[no-untyped-call]
    figure.set_layout_engine("none")
    for artist in caption, *lines.values():
        artist.set_animated(True)
    canvas.draw()  # type: ignore[no-untyped-call]
    still, images = canvas.copy_from_bbox(figure.bbox), []  # type: ignore[no-untyped-call]

    for k in frames_of(descent, drawn, _FRAMES):
        canvas.restore_region(still)  # type: ignore[no-untyped-call]
        for view, axes in drawn:
            for stroke, points in view.strokes(axes, descent, trace[: k + 1]).items():
                lines[stroke.name].set_data(*stroke.as_line(axes, points).T)
                axes.draw_artist(lines[stroke.name])
        caption.set_text(f"step {trace.step[k]:,}, cost {number(trace.cost[k], 6)}")
        figure.draw_artist(caption)
        pixels = np.asarray(canvas.buffer_rgba())  # type: ignore[no-untyped-call]
        images.append(Image.fromarray(pixels).convert("RGB"))

    # With one palette for all, a frame need hold only what has changed.
    palette = images[len(images) // 2].quantize(_COLOURS, Image.Quantize.FASTOCTREE)
    first, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images)
    durations = [min(_LENGTH // len(images), _SLOWEST)] * len(rest) + [_PAUSE]
    with replacing(path) as file:
        first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0)
