"""Timing slopes and its peers on one job, side by side."""

from __future__ import annotations

import gc
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Work = Callable[[], Any]

HEADER = (
    "| job | slopes | fastest peer | ratio | target | answers | other peers |\n"
    "|---|---:|---|---:|---:|---|---|"
)


@dataclass(frozen=True)
class Race:
    ours: Work
    peers: dict[str, Work]
    target: float = 2
    objective: Callable[[Any], float] | None = None
    """What both sides minimise, from what their work returned."""
    same: Callable[[Any], Any] | None = None
    """Numbers that both sides should agree on, from what their work returned."""


Job = tuple[str, Callable[[], Race]]
"""A name, and a way to make its data only if it is going to be run."""


def best_time(work: Work, budget: float = 0.6) -> tuple[float, Any]:
    """The least time of at least three runs, or of two if they are slow, and the last result."""
    gc.collect()
    time.sleep(0.25)  # Let the threads that the last contender left spinning go to sleep.
    times: list[float] = []
    while len(times) < (2 if sum(times) > 4 else 3) or sum(times[1:]) < budget:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
        if times[0] > 15:
            break
    return min(times), result


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}".replace("1e+03", "1000")


def row(name: str, race: Race) -> str:
    """Run a race, and give its line of the table."""
    ours, result = best_time(race.ours)
    peers = sorted(
        ((*best_time(work), peer) for peer, work in race.peers.items()), key=lambda p: p[0]
    )
    fastest, theirs, peer = peers[0]
    answers = ""
    if race.objective:
        change = race.objective(result) / race.objective(theirs) - 1
        answers = f"objective {change:+.0e}" if abs(change) > 1e-13 else "same objective"
    elif race.same:
        a, b = (
            np.ravel(np.asarray(race.same(side), dtype=np.float64)) for side in (result, theirs)
        )
        answers = f"within {np.abs(a - b).max() / np.abs(b).max() + 1e-16:.0e}"
    ratio = f"{fastest / ours:.{1 + (fastest < 2 * ours)}f}x"
    cells = (
        name,
        duration(ours),
        f"{peer}, {duration(fastest)}",
        ratio if fastest / ours >= race.target else f"**{ratio}**",
        f"{race.target:.2g}x" if race.target < 10 else f"{race.target:.0f}x",
        answers,
        "; ".join(f"{other}, {duration(seconds)}" for seconds, _, other in peers[1:]),
    )
    return f"| {' | '.join(cells)} |"
