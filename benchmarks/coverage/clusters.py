"""Designs whose rows come in clusters."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.coverage.study import Columns, Draw, Random, Study, each_from


def treatment(
    random: Random, treated: int, sizes: list[int], noisier: float = 1.0, loss: str = "squared"
) -> Draw:
    """The first clusters are treated, to no effect. Half of the noise is each cluster's own."""
    g = np.repeat(np.arange(len(sizes)), sizes)
    d, x = (g < treated) * 1.0, random.normal(size=len(g))
    noise = (random.normal(size=len(sizes))[g] + random.normal(size=len(g))) * noisier**d
    data = {"y": x + noise, "x": x, "d": d, "g": g}
    return Draw("y ~ d + x", data, {"d": 0, "x": 1}, options={"cluster": "g", "loss": loss})


def states(random: Random) -> Draw:
    g = np.repeat(np.arange(8), 25)
    data = {"y": random.normal(size=8)[g] + random.normal(size=len(g)), "g": g}
    return Draw("y ~ C(g)", data, {"g[1]": 0}, options={"cluster": "g"})


def panel(random: Random, units: int, periods: int, treated: int, cluster: Any) -> Draw:
    """Effects for units and periods, a treatment from half-way, and noise that wanders."""
    g, t = np.divmod(np.arange(units * periods), periods)
    x, noise = random.normal(size=(2, units, periods)).cumsum(axis=2).reshape(2, -1)
    d = (g < treated) * (t >= periods // 2) * 1.0
    y = x + random.normal(size=units)[g] + random.normal(size=periods)[t] + noise
    data = {"y": y, "x": x, "d": d, "g": g, "t": t}
    return Draw("y ~ x + d + C(g) + C(t)", data, {"x": 1, "d": 0}, options={"cluster": cluster})


def crossed(random: Random, firms: int, years: int, shared: float) -> Draw:
    """Both the input and the noise have a part from the firm and a part from the year."""
    g, t = np.divmod(np.arange(firms * years), years)

    def values() -> Any:
        both = random.normal(size=firms)[g] + random.normal(size=years)[t]
        return shared * both + random.normal(size=len(g))

    x = values()
    data = {"y": x + values(), "x": x, "g": g, "t": t}
    return Draw("y ~ x", data, {"x": 1}, options={"cluster": ["g", "t"]})


def uneven(random: Random, count: int) -> Draw:
    """Lognormal sizes, and a skewed input of the cluster's own that makes its noise larger."""
    g = np.repeat(np.arange(count), np.ceil(random.lognormal(1.5, 1.2, count)).astype(int))
    x = random.lognormal(0, 0.8, count)[g]
    noise = (random.normal(size=count)[g] + random.normal(size=len(g))) * np.sqrt(x)
    return Draw("y ~ x", {"y": x + noise, "x": x, "g": g}, {"x": 1}, options={"cluster": "g"})


def no_signal(random: Random, count: int, inputs: int, options: dict[str, Any]) -> Draw:
    """Inputs that only tell the clusters apart."""

    def table(clusters: int, size: int) -> Columns:
        g = np.repeat(np.arange(clusters), size)
        y = random.normal(size=clusters)[g] + 0.3 * random.normal(size=len(g))
        return {"y": y, "g": g} | {f"x{j}": random.normal(size=clusters)[g] for j in range(inputs)}

    formula = "y ~ " + " + ".join(f"x{j}" for j in range(inputs))
    data, new = table(count, 20), table(400, 1)
    return Draw(formula, data, new=new, by=("x0",), options={"cluster": "g"} | options)


def studies() -> Iterator[Study]:
    even = [20] * 30
    for name, *arguments in (
        ("2 treated clusters of 30", 2, even),
        ("2 of 30, three times as noisy", 2, even, 3.0),
        ("5 of 30", 5, even),
        ("2 of 5", 2, even[:5]),
        ("15 of 30, one with half the rows", 15, [580, *even[1:]]),
        ("50 of 100", 50, [10] * 100),
        ("4 of 400", 4, [5] * 400),
        ("5 of 30, Huber loss", 5, even, 1.0, "huber"),
        ("10 of 30, median loss", 10, even, 1.0, "quantile"),
    ):
        yield Study(name, each_from(treatment, *arguments))
    yield Study("`y ~ state`, clustered by state", each_from(states), may_withhold=True)
    yield Study("unit dummies, 40 units × 2 periods", each_from(panel, 40, 2, 20, "g"))
    yield Study("unit dummies, 4 of 25 treated, 8 periods", each_from(panel, 25, 8, 4, "g"))
    yield Study("two ways, 40 firms × 10 years", each_from(crossed, 40, 10, 1.0))
    yield Study("two ways, with nothing shared", each_from(crossed, 20, 20, 0.0))
    yield Study("60 clusters of very uneven size", each_from(uneven, 60))
    yield Study("30 clusters, 20 inputs, no signal", each_from(no_signal, 30, 20, {}))
    yield Study("12 clusters, 3 inputs, no signal", each_from(no_signal, 12, 3, {}))
    ridge = {"penalty": "ridge"}
    yield Study("30 clusters, 20 inputs, no signal, ridge", each_from(no_signal, 30, 20, ridge))
