"""The parts of a descent's pictures that move, and cutting them to what the axes can show.

A stroke is an array of points, in which a row of NaN lifts the pen.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from slopes.compute.arrays import Floats

_ROOM = 10
"""A stroke is cut this many half-widths from the middle of the axes, which hide the rest."""
_CELLS = 300
"""Across half of the axes. One is smaller than a pixel."""
_LOST = 1e9
"""Between two points that are both so far away, rounding hides where the line passes."""


@dataclass(frozen=True)
class Stroke:
    """How one moving part is drawn. The player and the animation find it by its name."""

    name: str
    width: float
    dotted: bool = False
    lasting: bool = False
    """Whether each step adds to it. Otherwise each step replaces it."""

    def draw(self, axes: Axes, points: Floats, colour: str, label: str = "") -> None:
        """The axes' limits must be fixed."""
        x, y = self.as_line(axes, points).T
        axes.plot(
            x, y, c=colour, lw=self.width, solid_capstyle="round", snap=False, gid=self.name,
            label="" if self.dotted else label, zorder=4,
        )  # fmt: skip
        if self.dotted and label:
            axes.plot([], [], "o", c=colour, ms=self.width, mew=0, label=label)

    def as_line(self, axes: Axes, points: Floats) -> Floats:
        """Each dot is a very short line, so that many are one path."""
        middle, half = _window(axes)
        if not np.isfinite(points).all(axis=1).any():  # It needs a path all the same.
            points = middle + _ROOM * half * np.ones((2, 1))
        if not self.dotted:
            return points
        nudged = points + np.array([1e-3 * half[0] if axes.get_xscale() == "linear" else 1e-3, 0])
        return np.stack([points, nudged, np.full_like(points, np.nan)], axis=1).reshape(-1, 2)


def in_view(axes: Axes, points: Floats, room: float = 1) -> NDArray[np.bool_]:
    middle, half = _window(axes)
    return (np.abs(points - middle) / half).max(axis=1) <= room


def near_view(axes: Axes, points: Floats) -> Floats:
    """Those of some dots that the axes might show."""
    return points[in_view(axes, points, _ROOM)]


def apart(axes: Axes, points: Floats) -> Floats:
    """Some dots, less those that an earlier one would hide."""
    middle, half = _window(axes)
    cells = np.round((points - middle) / half * _CELLS)
    return points[np.sort(np.unique(cells, axis=0, return_index=True)[1])]


def cut(axes: Axes, points: Floats) -> Floats:
    """A stroke on linear axes without its far parts. What is left keeps its direction."""
    middle, half = _window(axes)
    scaled = (points - middle) / (_ROOM * half)
    distance = np.abs(scaled).max(axis=1)
    if not (distance > 1).any():
        return points
    backwards = (distance[1:] < distance[:-1])[:, None]
    near = np.where(backwards, scaled[1:], scaled[:-1])  # Measured from here, no digits are lost.
    along = np.where(backwards, scaled[:-1], scaled[1:]) - near
    with np.errstate(all="ignore"):
        crossings = np.sort([(-1 - near) / along, (1 - near) / along], axis=0)
        enters = crossings[0].max(axis=1, initial=0)[:, None]
        leaves = crossings[1].min(axis=1, initial=1)[:, None]
        first, last = near + enters * along, near + leaves * along
    shown = (enters < leaves)[:, 0] & (np.abs(near).max(axis=1) < _LOST)
    ends = np.where(backwards, last, first), np.where(backwards, first, last), np.nan * near
    return np.stack([end[shown] for end in ends], axis=1).reshape(-1, 2) * _ROOM * half + middle


def _window(axes: Axes) -> tuple[Floats, Floats]:
    """The middle of the axes, and half their width and height."""
    limits = np.array([axes.get_xlim(), axes.get_ylim()])
    return limits.mean(axis=1), np.ptp(limits, axis=1) / 2
