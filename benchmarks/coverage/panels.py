"""Panels with fixed effects."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from benchmarks.coverage.study import Draw, Random, Study, each_from


def two_periods(random: Random, people: int, cluster: bool) -> Draw:
    """The input goes with each person's own effect, and the noise grows with its change."""
    g, t = np.divmod(np.arange(2 * people), 2)
    own, change = random.normal(size=(2, people))[:, g]
    x = own + t * change
    y = 0.5 * x + 2 * own + t + random.normal(size=len(g)) * (0.5 + abs(change))
    options = {"cluster": "g"} if cluster else {}
    return Draw("y ~ x | g + t", {"y": y, "x": x, "g": g, "t": t}, {"x": 0.5}, options=options)


def treated_states(random: Random, people: int, loss: str) -> Draw:
    """Three states of forty are treated from the sixth year of ten. Each state's noise runs on."""
    g, t = np.divmod(np.arange(400).repeat(people), 10)
    shocks = random.normal(size=(40, 30)) @ np.triu(0.7 ** abs(np.subtract.outer(*[range(30)] * 2)))
    d = 1.0 * ((g < 3) & (t >= 5))
    y = 0.5 * d + random.normal(size=40)[g] + t / 10 + shocks[g, 20 + t] / 4
    y = random.poisson(np.exp(2 + y / 2)) if loss == "poisson" else y + random.normal(size=len(g))
    truth, options = {"d": 0.25 if loss == "poisson" else 0.5}, {"cluster": "g", "loss": loss}
    return Draw("y ~ d | g + t", {"y": y, "d": d, "g": g, "t": t}, truth, options=options)


def movers(random: Random) -> Draw:
    """Too many firms to write out, and they cross the clusters."""
    g, t = np.divmod(np.arange(6000), 4)
    firm = random.integers(0, 700, 6000)
    x = random.normal(size=6000) + random.normal(size=1500)[g] * t
    y = (
        x
        + random.normal(size=700)[firm]
        + random.normal(size=1500)[g] * t
        + random.normal(size=6000)
    )
    data = {"y": y, "x": x, "g": g, "firm": firm}
    return Draw("y ~ x | g + firm", data, {"x": 1}, options={"cluster": "g"})


def studies() -> Iterator[Study]:
    yield Study("fixed effects: 60 people, two periods", each_from(two_periods, 60, True))
    yield Study("fixed effects: the same, with no cluster", each_from(two_periods, 60, False))
    yield Study("fixed effects: 3 treated states of 40", each_from(treated_states, 3, "squared"))
    yield Study("fixed effects: the same, for counts", each_from(treated_states, 1, "poisson"))
    yield Study("fixed effects: 1,500 workers in 700 firms", each_from(movers))
