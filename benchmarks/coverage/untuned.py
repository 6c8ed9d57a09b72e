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


def clinics(random: Random) -> Draw:
    """The median wait in 25 clinics of very different sizes, with a trait of the clinic."""
    g = np.repeat(np.arange(25), np.ceil(5 * 30 ** random.random(25)).astype(int))
    z, x = random.normal(size=25)[g], random.normal(size=len(g))
    y = x + z + random.laplace(size=25)[g] + random.standard_t(3, len(g))
    options = {"cluster": "g", "loss": "quantile"}
    return Draw("y ~ x + z", {"y": y, "x": x, "z": z, "g": g}, {"x": 1, "z": 1}, options=options)


def promotions(random: Random) -> Draw:
    """200 days of sales, with runs of promotion, and noise that is an average of five days."""
    t, d = np.arange(200), 1.0 * (correlated(random, 200, 0.85) > 0.5)
    d[90:100] = 1
    noise = np.convolve(random.normal(size=204), np.ones(5), "valid")
    return Draw("y ~ t + d", {"y": t / 20 + d + noise, "t": t, "d": d}, {"t": 0.05, "d": 1})


def instruments(random: Random) -> Draw:
    """Three instruments of unlike precision, all of which do worse on small readings."""

    def table(count: int) -> Columns:
        x, kind = random.uniform(1, 9, count), random.integers(3, size=count)
        noise = random.logistic(size=count) * np.array([1, 2, 3.5])[kind] / np.sqrt(x)
        return {"y": x + noise, "x": x, "kind": np.array(list("abc"))[kind]}

    return Draw("y ~ x + kind", table(400), {"x": 1}, table(400), ("x", "kind"))


def spectra(random: Random) -> Draw:
    """Ridge on 70 spectra of 120 neighbouring wavelengths."""
    slopes, names = np.sin(np.arange(120) / 9) / 10, [f"x{j}" for j in range(120)]

    def table(count: int) -> Columns:
        X = np.cumsum(random.normal(size=(120, count)), axis=0) / 5
        return {"y": slopes @ X + random.normal(size=count), **dict(zip(names, X, strict=True))}

    options = {"penalty": "ridge"}
    return Draw("y ~ " + " + ".join(names), table(70), {}, table(200), ("x5", "x100"), options)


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
    yield Study("untuned: the median wait in 25 unequal clinics", each_from(clinics))
    yield Study("untuned: 200 days with promotions", each_from(promotions))
    yield Study("untuned: three instruments, worse on small readings", each_from(instruments))
    yield Study("untuned: ridge on 70 spectra", each_from(spectra))
