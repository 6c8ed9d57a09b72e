"""Designs whose target is a yes or a no, a count or an amount."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.coverage.study import Columns, Draw, Random, Study, each_from


def _targets(random: Random, loss: str, line: Any, shape: float) -> Any:
    """Counts and amounts have a gamma factor of this `shape`, so counts are overdispersed."""
    if loss == "logistic":
        return 1.0 * (random.logistic(size=len(line)) < line)
    if loss == "tweedie":
        claims = random.poisson(np.exp(line / 2))
        return random.gamma(shape * claims + 1e-300, np.exp(line / 2) / shape) * (claims > 0)
    mean = random.gamma(shape, np.exp(line) / shape)
    return 1.0 * random.poisson(mean) if loss == "poisson" else mean


def independent(random: Random, loss: str, rows: int, level: float, shape: float = 1.0) -> Draw:
    """A number, a switch that is on in a fifth of the rows, and for counts an exposure."""

    def table(count: int) -> Columns:
        x, d = random.normal(size=count), 1.0 * (random.uniform(size=count) < 0.2)
        years = random.uniform(0.5, 2, count) if loss == "poisson" else np.ones(count)
        line = level + 0.5 * x + 0.5 * d + np.log(years)
        return {"y": _targets(random, loss, line, shape), "x": x, "d": d, "years": years}

    formula = "y ~ x + d" + " + offset(log(years))" * (loss == "poisson")
    # Bounds on small counts hold more than they are asked to, as a whole number must.
    by = ("x",) if loss == "gamma" or (loss == "poisson" and level > 3) else ()
    truth = {"x": 0.5, "d": 0.5}
    while not (data := table(rows))["y"].any():  # A table with no event is refused.
        pass
    return Draw(formula, data, truth, table(1000), by, {"loss": loss})


def treated_clusters(random: Random, loss: str, treated: int, count: int) -> Draw:
    g = np.repeat(np.arange(count), 25)
    d, x = (g < treated) * 1.0, random.normal(size=len(g))
    y = _targets(random, loss, 0.5 * x + 0.6 * random.normal(size=count)[g], 2.0)
    data = {"y": y, "x": x, "d": d, "g": g}
    return Draw("y ~ d + x", data, {"d": 0}, options={"cluster": "g", "loss": loss})


def daily_counts(random: Random, rows: int) -> Draw:
    drift = np.convolve(random.normal(size=rows + 49), 0.8 ** np.arange(50), "valid")
    data = {"y": _targets(random, "poisson", 2 + 0.25 * drift, 10.0), "t": np.arange(rows) / rows}
    return Draw("y ~ t", data, {"t": 0}, options={"loss": "poisson"})


def studies() -> Iterator[Study]:
    for name, *arguments in (
        ("logistic, 60 rows", "logistic", 60, 0.0),
        ("logistic, 300 rows", "logistic", 300, -1.0),
        ("logistic, 30 events in 2,000 rows", "logistic", 2000, -4.4),
        ("logistic, 5 events in 500 rows", "logistic", 500, -4.8),
        ("Poisson, overdispersed, 60 rows", "poisson", 60, 1.0),
        ("Poisson, overdispersed, 300 rows", "poisson", 300, 1.0),
        ("Poisson, overdispersed, mostly zeros", "poisson", 500, -2.0, 0.5),
        ("Poisson, large counts of 20 times the variance", "poisson", 200, 4.5, 5.0),
        ("Poisson, very overdispersed, 1,000 rows", "poisson", 1000, 2.0, 0.25),
        ("gamma, 100 rows", "gamma", 100, 0.0, 2.0),
        ("Tweedie, 300 rows", "tweedie", 300, 0.0, 2.0),
    ):
        # With so few events, a switch often has none, and so has no estimate.
        yield Study(name, each_from(independent, *arguments), may_withhold="5 events" in name)
    yield Study(
        "logistic, 5 treated clusters of 30", each_from(treated_clusters, "logistic", 5, 30)
    )
    yield Study("Poisson, 5 treated clusters of 30", each_from(treated_clusters, "poisson", 5, 30))
    yield Study("Poisson, daily counts that drift", each_from(daily_counts, 365))
