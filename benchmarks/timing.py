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
class Timed:
    """A contender that only takes its time, for a target that is in seconds."""

    seconds: float

    def __call__(self) -> None:
        time.sleep(self.seconds)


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


def best_times(works: dict[str, Work]) -> tuple[dict[str, float], dict[str, Any]]:
    """Each contender's least time, and its result. The first is ours.

    They take turns, so that a slow spell of the machine falls on all alike: for four rounds, or
    two if the job is long. After two runs, a peer sits out if it takes three times another's time.
    """
    times: dict[str, list[float]] = {name: [] for name in works}
    results, (_, *peers) = {}, works
    enough = time.perf_counter() + 5
    for turn in range(4):
        if turn >= 2 and time.perf_counter() > enough:
            break
        for name, work in works.items():
            limit = 3 * min(min(times[peer], default=np.inf) for peer in peers)
            if name in peers and len(times[name]) >= 2 and min(times[name]) > limit:
                continue
            gc.collect()
            time.sleep(0.1)  # Let the threads that the last contender left spinning go to sleep.
            until = time.perf_counter() + 0.15
            while (start := time.perf_counter()) < until:
                results[name] = work()
                times[name].append(time.perf_counter() - start)
    return {name: min(own) for name, own in times.items()}, results


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}".replace("1e+03", "1000")


def row(name: str, race: Race) -> str:
    """Run a race, and give its line of the table."""
    times, results = best_times({"slopes": race.ours, **race.peers})
    peer, *others = sorted(race.peers, key=times.__getitem__)
    ours, fastest, result, theirs = times["slopes"], times[peer], results["slopes"], results[peer]
    answers = ""
    if race.objective:
        change = race.objective(result) / race.objective(theirs) - 1
        answers = f"objective {change:+.0e}" if abs(change) > 1e-13 else "same objective"
    elif race.same:
        a, b = (
            np.ravel(np.asarray(race.same(side), dtype=np.float64)) for side in (result, theirs)
        )
        answers = f"within {np.abs(a - b).max() / np.abs(b).max() + 1e-16:.0e}"
    gain = fastest / ours
    decimals = 3 if gain < 0.01 else 2 if gain < 2 or round(gain, 1) == race.target > gain else 1
    ratio = f"{gain:.{decimals}f}x"
    cells = (
        name,
        duration(ours),
        f"{peer}, {duration(fastest)}",
        ratio if gain >= race.target else f"**{ratio}**",
        f"{race.target:.2g}x" if race.target < 10 else f"{race.target:.0f}x",
        answers,
        "; ".join(f"{other}, {duration(times[other])}" for other in others),
    )
    return f"| {' | '.join(cells)} |"
