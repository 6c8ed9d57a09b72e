"""Designs whose rows are independent: uneven noise, weights, robust losses and wide data."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np
import polars as pl

import slopes
from benchmarks.coverage.study import Columns, Draw, Random, Study, each_from

NEW_ROWS = 400


def skewed(random: Random, rows: int, options: dict[str, Any]) -> Draw:
    """A lognormal input, and noise that grows as it does."""
    x = random.lognormal(size=rows)
    return Draw("y ~ x", {"y": x + x * random.normal(size=rows), "x": x}, {"x": 1}, options=options)


def quantile(random: Random, rows: int, share: float, growth: float = 0.0) -> Draw:
    x, z = random.uniform(0, 2, rows), random.normal(size=rows)
    data = {"y": x + z + (1 + growth * x) * random.normal(size=rows), "x": x, "z": z}
    offset = NormalDist().inv_cdf(share)
    truth = {"Intercept": offset, "x": 1 + growth * offset, "z": 1}
    return Draw("y ~ x + z", data, truth, options={"loss": "quantile", "quantile": share})


def rare_level(random: Random, rows: int, options: dict[str, Any]) -> Draw:
    """So many rows of 200, which are twice as noisy."""
    d = (np.arange(200) < rows) * 1.0
    data = {"y": (1 + d) * random.normal(size=200), "d": d}
    return Draw("y ~ d", data, {"d": 0}, options=options)


def uneven(random: Random, rows: int, size: Callable[[Columns], Any], tails: float = 1e9) -> Draw:
    """Three numbers and a category, with noise of this `size`, and t-distributed `tails`."""

    def table(count: int) -> Columns:
        a, b, c = random.normal(size=(3, count))
        own = {"a": a, "b": b, "c": c, "g": random.choice(list("pqr"), count)}
        return own | {"y": 3 * a + 0.2 * b + c + size(own) * random.standard_t(tails, count)}

    return Draw("y ~ a + b + c + g", table(rows), {"b": 0.2}, table(NEW_ROWS), ("a", "b", "c", "g"))


def uneven_about_a_quantile(random: Random, size: Callable[[Columns], Any]) -> Draw:
    options = {"loss": "quantile", "quantile": 0.9}
    return replace(uneven(random, 600, size), truth={}, options=options)


def _standards(random: Random, x: Any) -> Columns:
    return {"y": 10 + 20 * x + x * random.normal(size=len(x)), "x": x, "w": 1 / x**2}


def calibration(random: Random, repeats: int, knows_weights: bool) -> Draw:
    """Eight standards over three decades, with noise of 5% and weights 1/x²."""
    levels = [1.0, 2, 5, 10, 50, 100, 500, 1000]
    data = _standards(random, np.repeat(levels, repeats))
    new = _standards(random, random.choice(levels, NEW_ROWS) * random.uniform(1, 1.1, NEW_ROWS))
    if not knows_weights:
        del new["w"]
    return Draw(
        "y ~ x", data, {"x": 20}, new, ("x",), {"weights": "w"}, judges_heldout=knows_weights
    )


def _weighted(random: Random, rows: int, power: float) -> Columns:
    """The noise's variance goes as the weight to minus `power`."""
    x, w = random.normal(size=rows), random.lognormal(0, 1.5, rows)
    return {"y": x + random.normal(size=rows) * w ** (-power / 2), "x": x, "w": w}


def weighted(random: Random, power: float, knows_weights: bool, updates: int = 0) -> Draw:
    """With `updates`, the 300 rows come in so many more parts."""
    data, new = _weighted(random, 300, power), _weighted(random, NEW_ROWS, power)

    def in_parts() -> slopes.Model:
        first, *later = pl.DataFrame(data).iter_slices(300 // (updates + 1))
        model = slopes.fit("y ~ x", first, weights="w")
        for part in later:
            model = model.update(part)
        return model

    by = ("x", "w") if knows_weights else ("x",)
    new = new if knows_weights else {"x": new["x"], "y": new["y"]}
    judged = knows_weights and not updates
    return Draw("y ~ x", data, {"x": 1}, new, by, {"weights": "w"}, in_parts, judged)


def streamed_groups(knows_weights: bool, random: Random, runs: int) -> Iterator[Draw]:
    """Each group of one file, which is too large to be held, is a run."""
    count, size = 6000, 200
    table = _weighted(random, count * size, 1.0) | {"g": np.arange(count * size) % count}
    with tempfile.TemporaryDirectory() as folder:
        pl.DataFrame(table).write_parquet(path := Path(folder) / "made-up.parquet")
        groups = slopes.fit_groups("y ~ x", path, by="g", weights="w")
    for k in range(runs):
        data = {name: values[k::count] for name, values in table.items()}
        draw = weighted(random, 1.0, knows_weights)
        yield replace(draw, data=data, fit=partial(groups.__getitem__, k))


def wide(random: Random, rows: int, width: int, used: int, options: dict[str, Any]) -> Draw:
    slopes_ = np.append(random.normal(size=used) * 3 / np.sqrt(used), np.zeros(width - used))

    def table(count: int) -> Columns:
        X = random.normal(size=(width, count))
        return {"y": slopes_ @ X + random.normal(size=count)} | {
            f"x{j}": x for j, x in enumerate(X)
        }

    return Draw("y ~ .", table(rows), new=table(NEW_ROWS), by=("x0",), options=options)


def studies() -> Iterator[Study]:
    huber, median = {"loss": "huber"}, {"loss": "quantile"}
    for rows in 50, 300:
        for name, options in ("", {}), (", Huber loss", huber), (", median loss", median):
            title = f"{rows} skewed rows with growing noise{name}"
            yield Study(title, each_from(skewed, rows, options), may_withhold=options == median)
    for rows, share in (100, 0.99), (100, 0.9), (60, 0.5), (500, 0.99), (400, 0.95), (2000, 0.99):
        title = f"quantile {share} on {rows:,} rows"
        yield Study(title, each_from(quantile, rows, share), may_withhold=rows * (1 - share) < 15)
    yield Study("quantile 0.1 on 300 rows, growing noise", each_from(quantile, 300, 0.1, 1.0))
    yield Study("a noisy level of 3 rows", each_from(rare_level, 3, {}))
    yield Study("a noisy level of 6 rows, Huber loss", each_from(rare_level, 6, huber))
    yield Study("a noisy level of 8 rows, median loss", each_from(rare_level, 8, median), True)

    sizes: dict[str, Callable[[Columns], Any]] = {
        "even noise": lambda own: 1,
        "noise five times larger where one input is high": lambda own: 1 + 4 * (own["b"] > 0.6745),
        "noise that is least at an input's middle": lambda own: 0.3 + np.abs(own["c"]),
        "noise that follows two inputs": lambda own: np.exp((own["b"] - own["c"]) / 2),
        "one noisy level": lambda own: 1 + 2 * (own["g"] == "p"),
    }
    for name, size in sizes.items():
        for rows in 200, 2000:
            yield Study(f"{name}, {rows:,} rows", each_from(uneven, rows, size))
    stepped = each_from(
        uneven_about_a_quantile, sizes["noise five times larger where one input is high"]
    )
    yield Study("a step in the noise, under quantile 0.9", stepped)
    yield Study("even noise, 30 rows", each_from(uneven, 30, sizes["even noise"]))
    yield Study("heavy tails, 300 rows", each_from(uneven, 300, sizes["even noise"], 3.0))

    for known, words in (True, ""), (False, ", new rows unweighted"):
        yield Study(
            f"a calibration line with weights 1/x²{words}", each_from(calibration, 3, known)
        )
        yield Study(f"a weighted fit{words}", each_from(weighted, 1.0, known))
        yield Study(f"a weighted fit after `update`{words}", each_from(weighted, 1.0, known, 2))
        yield Study(f"weighted groups in 1,200,000 rows{words}", partial(streamed_groups, known))
    yield Study("survey weights, which say nothing of the noise", each_from(weighted, 0.0, True))

    yield Study("lasso on 60 × 200", each_from(wide, 60, 200, 10, {"penalty": "lasso"}))
    yield Study("ridge on 100 × 300", each_from(wide, 100, 300, 300, {"penalty": "ridge"}))
    faint = {"penalty": "lasso", "strength": 0.002}
    yield Study("a faint lasso on 60 × 200", each_from(wide, 60, 200, 10, faint))
    yield Study("least squares on 80 × 40", each_from(wide, 80, 40, 40, {}))
