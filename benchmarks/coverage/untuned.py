"""Designs that were written after the methods were settled, to see whether they carry over."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.coverage.series import correlated
from benchmarks.coverage.study import Columns, Draw, Random, Study, each_from


def schools(random: Random) -> Draw:
    """Pass or fail, in 18 schools of 10 to 200 pupils, a third of them treated."""
    g = np.repeat(np.arange(18), random.integers(10, 200, 18))
    d, x = 1.0 * (g % 3 == 0), random.normal(size=len(g))
    y = 1.0 * (random.random(len(g)) < random.beta(4, 4, 18)[g])
    return Draw(
        "y ~ d + x", {"y": y, "d": d, "x": x, "g": g}, {"d": 0, "x": 0}, options={"cluster": "g"}
    )


def weighted_states(random: Random) -> Draw:
    """Weights by population, which is far larger in a few of 50 states."""
    g, t = np.divmod(np.arange(500), 10)
    d = 1.0 * (t >= random.integers(3, 20, 50)[g])
    noise = np.concatenate([correlated(random, 10, 0.8) for _ in range(50)])
    data = {"y": noise, "d": d, "g": g, "t": t, "w": random.lognormal(0, 1, 50)[g]}
    return Draw("y ~ d + C(g) + C(t)", data, {"d": 0}, options={"cluster": "g", "weights": "w"})


def panel_with_shocks(random: Random) -> Draw:
    """30 firms over 48 months, which share a wandering input and wandering noise."""
    g, t = np.divmod(np.arange(30 * 48), 48)
    x = correlated(random, 48, 0.7)[t] + random.normal(size=len(g))
    noise = correlated(random, 48, 0.5)[t] + random.normal(size=30)[g] + random.normal(size=len(g))
    data = {"y": x + noise, "x": x, "g": g, "t": t}
    return Draw("y ~ x", data, {"x": 1}, options={"cluster": "g", "time": "t"})


def seasons(random: Random) -> Draw:
    """Ten years of months, with noise that repeats a month and a year later."""
    t, shocks = np.arange(120), random.normal(size=132)
    noise = correlated(random, 120, 0.5) + 0.6 * (shocks[12:] + shocks[:-12])
    data = {"y": t / 50 + np.sin(t * np.pi / 6) + noise, "t": t, "m": t % 12}
    return Draw("y ~ t + C(m)", data, {"t": 0.02})


def bursts(random: Random) -> Draw:
    """Noise whose size wanders, as a market's does."""
    size = np.exp(correlated(random, 500, 0.95) / 2)
    x = correlated(random, 500, 0.8) * size
    data = {"y": x + size * correlated(random, 500, 0.4), "x": x, "t": np.arange(500)}
    return Draw("y ~ x", data, {"x": 1}, options={"time": "t"})


def amounts(random: Random, rows: int, options: dict[str, Any]) -> Draw:
    """Gamma-distributed, so that the noise is skewed and grows with the mean."""

    def table(count: int) -> Columns:
        x, z = random.uniform(1, 10, count), random.uniform(0, 1, count)
        return {"y": (2 * x + 3 * z) * random.gamma(4, 1 / 4, count), "x": x, "z": z}

    truth = {} if options else {"x": 2, "z": 3}
    return Draw("y ~ x + z", table(rows), truth, table(400), ("x", "z"), options)


def outliers(random: Random) -> Draw:
    """A tenth of 40 rows are ten times as noisy."""
    x = random.exponential(size=(3, 40))
    y = x.sum(axis=0) + random.normal(size=40) * np.where(random.random(40) < 0.1, 10, 1)
    data = {"y": y, "a": x[0], "b": x[1], "c": x[2]}
    return Draw("y ~ a + b + c", data, {"a": 1}, options={"loss": "huber"})


def averages(random: Random) -> Draw:
    """Means of 1 to 100 readings, weighted by their number, with some noise that never averages."""

    def table(count: int) -> Columns:
        x, w = random.normal(size=count), np.ceil(100 ** random.random(count))
        return {"y": x + random.normal(size=count) * np.sqrt(0.05 + 1 / w), "x": x, "w": w}

    return Draw("y ~ x", table(150), {"x": 1}, table(400), ("x", "w"), {"weights": "w"})


def studies() -> Iterator[Study]:
    yield Study("untuned: pass or fail in 18 schools", each_from(schools))
    yield Study("untuned: a staggered policy in weighted states", each_from(weighted_states))
    yield Study("untuned: firms and months with common shocks", each_from(panel_with_shocks))
    yield Study("untuned: a trend with seasons", each_from(seasons))
    yield Study("untuned: bursts of noise", each_from(bursts))
    yield Study("untuned: 100 skewed amounts", each_from(amounts, 100, {}))
    yield Study(
        "untuned: 1,000 skewed amounts, Huber loss", each_from(amounts, 1000, {"loss": "huber"})
    )
    yield Study("untuned: 40 rows with outliers, Huber loss", each_from(outliers))
    yield Study("untuned: averages of 1 to 100 readings", each_from(averages))
