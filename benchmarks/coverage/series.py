"""Designs whose rows follow one another in time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from scipy.signal import lfilter

import slopes
from benchmarks.coverage.study import Columns, Draw, Random, Study, each_from


def correlated(random: Random, rows: int, correlation: float) -> Any:
    """Of variance 1, and already settled at its first row."""
    shocks = random.normal(size=rows + 200) * np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], shocks)[200:]


def _split(table: Columns, rows: int) -> tuple[Columns, Columns]:
    return {k: v[:rows] for k, v in table.items()}, {k: v[rows:] for k, v in table.items()}


def trend(random: Random, rows: int, correlation: float) -> Draw:
    """No time is named."""
    t = np.arange(rows) * 1.0
    return Draw(
        "y ~ t", {"y": t / rows + correlated(random, rows, correlation), "t": t}, {"t": 1 / rows}
    )


def wandering(random: Random, rows: int, correlation: float, loss: str = "squared") -> Draw:
    x = random.normal(size=rows).cumsum()
    data = {"y": x + correlated(random, rows, correlation), "x": x, "t": np.arange(rows)}
    return Draw("y ~ x", data, {"x": 1}, options={"time": "t", "loss": loss})


def forecast(random: Random, rows: int, correlation: float) -> Draw:
    """Judged on the tenth as many days that follow."""
    total = rows + rows // 10
    t, x = np.arange(total) * 1.0, correlated(random, total, 0.5)
    y = t / rows + x + correlated(random, total, correlation)
    data, new = _split({"y": y, "t": t, "x": x}, rows)
    return Draw("y ~ t + x", data, {"x": 1}, new, by=("x", "t"))


def polynomials(random: Random) -> Draw:
    """Two years of days that bend with the seasons. `compare` chooses among eight degrees."""
    t = np.arange(803.0)
    y = t / 200 + np.sin(t / 58) + correlated(random, len(t), 0.8)
    data, new = _split({"y": y, "t": t}, 730)
    formulas = [f"y ~ poly(t, {degree})" for degree in range(1, 9)]
    return Draw("", data, new=new, fit=lambda: slopes.compare(formulas, data).chosen.model)


def many_a_day(random: Random, days: int, correlation: float) -> Draw:
    """Ten rows a day, in no order, which share the day's noise."""
    day = random.permutation(np.arange(10 * days) // 10)
    y = day / days + correlated(random, days, correlation)[day] + random.normal(size=len(day))
    return Draw("y ~ d", {"y": y, "d": np.datetime64("2024-01-01") + day}, {"d": 1 / days})


def with_gaps(random: Random) -> Draw:
    """Moving-average noise on weekdays, with a tenth of those missing."""
    t = np.arange(420)
    noise = np.convolve(random.standard_t(4, len(t) + 5), np.ones(6), "valid")
    kept = (t % 7 < 5) & (random.random(len(t)) > 0.1)
    return Draw("y ~ t", {"y": (t / 100 + noise)[kept], "t": t[kept]}, {"t": 0.01})


def drifting(random: Random) -> Draw:
    """Quick noise on a level that drifts slowly."""
    draw = trend(random, 500, 0.0)
    return replace(draw, data=draw.data | {"y": draw.data["y"] + correlated(random, 500, 0.98) / 2})


def waves(random: Random, count: int, size: float, options: dict[str, Any]) -> Draw:
    """50 units, with a shock of this `size` at each time."""
    g, t = np.divmod(np.arange(50 * count), count)
    y = size * random.normal(size=count)[t] + random.normal(size=50)[g] + random.normal(size=len(t))
    return Draw("y ~ t", {"y": y, "t": t, "g": g}, {"t": 0}, options={"time": "t"} | options)


def interrupted(random: Random) -> Draw:
    """A change of level after two thirds of 120 months, beside a trend."""
    draw, after = trend(random, 120, 0.5), (np.arange(120) >= 80) * 1.0
    return replace(
        draw, formula="y ~ t + after", data=draw.data | {"after": after}, truth={"after": 0}
    )


def studies() -> Iterator[Study]:
    for correlation, rows in product((0.0, 0.3, 0.6, 0.9), (60, 250, 1000)):
        for name, draw in ("trend", trend), ("wandering input", wandering):
            title = f"{name}, {rows:,} rows, correlation {correlation:g}"
            yield Study(title, each_from(draw, rows, correlation))
    yield Study("trend, 20,000 rows, correlation 0.3", each_from(trend, 20_000, 0.3))
    yield Study("trend, 20 rows, correlation 0.6", each_from(trend, 20, 0.6))
    yield Study("a slow drift under quick noise", each_from(drifting))
    yield Study("a shock in each of 4 waves", each_from(waves, 4, 1.0, {}))
    yield Study(
        "50 clusters, a small shock in each of 8 years", each_from(waves, 8, 0.3, {"cluster": "g"})
    )
    yield Study("wandering input, Huber loss", each_from(wandering, 250, 0.6, "huber"))
    yield Study("ten rows a day, days independent", each_from(many_a_day, 60, 0.0))
    yield Study("ten rows a day, correlation 0.7", each_from(many_a_day, 100, 0.7))
    yield Study("weekdays with gaps, heavy-tailed noise", each_from(with_gaps))
    yield Study("an interrupted series", each_from(interrupted), may_withhold=True)
    yield Study("the days that follow 400, correlation 0.7", each_from(forecast, 400, 0.7))
    yield Study("`compare` on a daily series", each_from(polynomials))
