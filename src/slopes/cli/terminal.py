"""What depends on the terminal: colour, and the cost curve."""

from __future__ import annotations

import os
from collections.abc import Iterator

import numpy as np

from slopes.cli.streams import standard_output
from slopes.compute.arrays import Floats, Indices
from slopes.report.text import number

_COLOURS = {
    "! ": 33,
    "Converged": 32,
    "Chosen": 32,
    "Too slow": 33,
    "Oscillating": 33,
    "Diverged": 31,
    "NOT": 31,
}


def show(text: str) -> None:
    """Print a result. On a terminal without NO_COLOR, verdicts and warnings stand out."""
    out = standard_output()
    if out.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
        text = "\n".join(_coloured(text.split("\n")))
    print(text, file=out, flush=True)


def _coloured(lines: list[str]) -> Iterator[str]:
    colour = None
    for line in lines:
        if not line.startswith("  "):  # An indented line goes on from the one before.
            colour = next(
                (code for start, code in _COLOURS.items() if line.startswith(start)), None
            )
        yield f"\x1b[{colour}m{line}\x1b[0m" if colour else line


def cost_curve(steps: Indices, costs: Floats, width: int = 60, height: int = 6) -> str:
    """The cost against the step, in blocks. A wide range of costs is drawn on a log scale."""
    if len(steps) < 2:
        return ""
    drawn = costs[np.searchsorted(steps, np.linspace(0, steps[-1], width), side="right") - 1]
    drawn = np.nan_to_num(drawn, nan=1e300, posinf=1e300)
    low, high = drawn.min(), drawn.max()
    logarithmic = low > 0 and high > 100 * low
    values = np.log(drawn) if logarithmic else drawn
    eighths = 1 + (values - values.min()) / (np.ptp(values) or 1) * (8 * height - 1)
    labels = [number(high, 3), *[""] * (height - 2), number(low, 3)]
    margin = max(map(len, labels))
    rows = [
        f"{label:>{margin}} │"
        + "".join(" ▁▂▃▄▅▆▇█"[int(k)] for k in np.clip(eighths - 8 * level, 0, 8))
        for label, level in zip(labels, reversed(range(height)), strict=True)
    ]
    title = "cost (log scale)" if logarithmic else "cost"
    axis = f"{'':{margin}} └ {title} over {steps[-1]:,} steps"
    return "\n".join([*map(str.rstrip, rows), axis])
