"""Fixed effects, beside pyfixest and, if Rscript has it, R's fixest. The panels are made up."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyfixest

import slopes
from benchmarks.timing import Job, Race

_YEARS, _WORKERS_A_FIRM = 10, 23
_R = """
library(fixest); setFixest_nthreads(0); setFixest_notes(FALSE)
a <- commandArgs(TRUE); d <- read.csv(a[1]); fit <- get(a[3]); input <- file("stdin", "r")
while (length(readLines(input, 1))) {
  model <- suppressWarnings(fit(as.formula(a[2]), d, cluster = ~worker))
  cat(sprintf("%.17g", coef(model)), "\n")
}
"""


def panel(rows: int, movers: float) -> pd.DataFrame:
    """Everyone goes to any firm each year, or a share of `movers` goes once to a near one."""
    random, workers = np.random.default_rng(rows), rows // _YEARS
    firms = workers // _WORKERS_A_FIRM
    worker, year = np.divmod(np.arange(rows), _YEARS)
    firm = random.integers(0, firms, rows)
    if movers < 1:
        steps = random.integers(1, 4, workers) * (random.uniform(size=workers) < movers)
        moved = year >= random.integers(1, _YEARS, workers)[worker]
        firm = (firm[:workers][worker] + steps[worker] * moved) % firms
    effects = sum(random.normal(size=own.max() + 1)[own] for own in (worker, firm, year))
    x = random.normal(size=(3, rows)) + 0.3 * effects
    line = np.array([1.0, -0.5, 0.25]) @ x + effects
    y, count = line + random.normal(size=rows), random.poisson(np.exp(0.5 + line / 4))
    columns = {"worker": worker, "firm": firm, "year": year, "y": y, "count": count}
    return pd.DataFrame(columns | {"x1": x[0], "x2": x[1], "x3": x[2]})


def _in_r(path: Path, formula: str, function: str, resources: ExitStack) -> Callable[[], Any]:
    """R has the table in memory, and fits it each time that it is sent a line."""
    path.with_suffix(".R").write_text(_R)
    command = ["Rscript", path.with_suffix(".R"), path, formula, function]
    pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = resources.enter_context(subprocess.Popen(command, text=True, bufsize=1, **pipes))

    def fit() -> Any:
        process.stdin.write("\n")
        return np.array(process.stdout.readline().split(), dtype=float)

    fit()
    return fit


def _race(
    rows: int, movers: float, effects: str, loss: str, peer: str, folder: str, resources: ExitStack
) -> Race:
    table, counts = panel(rows, movers), loss == "poisson"
    formula, function = (
        f"{'count' if counts else 'y'} ~ x1 + x2 + x3 | {effects}",
        "fepois" if counts else "feols",
    )

    def ours() -> Any:
        model = slopes.fit(formula, table, loss=loss, cluster="worker", errors="hc1")
        return np.array(list(model.coef.values()))

    def of_pyfixest(demeaner: Any) -> Any:
        fit = getattr(pyfixest, function)
        return fit(formula, table, vcov={"CRV1": "worker"}, demeaner=demeaner).coef().to_numpy()

    if peer == "fixest":
        table.to_csv(path := Path(folder, "panel.csv"), index=False)
        return Race(ours, {"fixest": _in_r(path, formula, function, resources)}, 2, same=np.asarray)
    solvers = {"LSMR": pyfixest.LsmrDemeaner(), "default": pyfixest.MapDemeaner()}
    if movers < 1:  # It gives up there.
        del solvers["default"]
    peers = {f"pyfixest {name}": partial(of_pyfixest, own) for name, own in solvers.items()}
    return Race(ours, peers, 4 if rows == 10**6 and not counts else 2, same=np.asarray)


def _growth(movers: float, effects: str) -> Race:
    """Time is linear if ten times the rows take as long as ten fits do."""
    fit = partial(slopes.fit, f"y ~ x1 + x2 + x3 | {effects}", cluster="worker", errors="hc1")
    large, small = panel(10**7, movers), panel(10**6, movers)
    return Race(
        partial(fit, large), {"ten fits": lambda: [fit(small).coef for _ in range(10)]}, 0.8
    )


def jobs(folder: str, resources: ExitStack) -> Iterator[Job]:
    three = "worker + firm + year"
    for name, *job in (
        ("1,000,000 rows, workers", 10**6, 1, "worker", "squared"),
        ("1,000,000 rows, everyone moves", 10**6, 1, three, "squared"),
        ("1,000,000 rows, 5% move", 10**6, 0.05, three, "squared"),
        ("1,000,000 counts, everyone moves", 10**6, 1, three, "poisson"),
        ("5,000 rows, workers and years", 5000, 1, "worker + year", "squared"),
    ):
        for peer in ("pyfixest", "fixest") if shutil.which("Rscript") else ("pyfixest",):
            yield f"{name}, beside {peer}", partial(_race, *job, peer, folder, resources)
    for name, movers in ("everyone moves", 1), ("5% move", 0.05):
        yield f"10,000,000 rows, {name}, beside a tenth of them", partial(_growth, movers, three)
