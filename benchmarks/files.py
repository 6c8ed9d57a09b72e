"""Files and whole processes, where reading and starting up are part of the job."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl
import statsmodels.api as sm

import slopes
from benchmarks.data import formula, frame, inputs
from benchmarks.public_data import FOLDER
from benchmarks.timing import Job, Race

SLOPES = str(Path(sys.executable).with_name("slopes"))
LONDON = FOLDER / "london" / "London.csv"
ROWS = 5_000_000


def run(*command: Any) -> None:
    subprocess.run(command, check=True, capture_output=True)


def python(script: str) -> Any:
    return partial(run, sys.executable, "-c", script)


def table_file(folder: str, suffix: str, rows: int = ROWS, levels: int = 0) -> str:
    path = Path(folder, f"{rows}-{levels}.{suffix}")
    if not path.exists():
        table = pl.from_pandas(frame(rows, 8, levels))
        table.write_csv(path, float_precision=6) if suffix == "csv" else table.write_parquet(path)
    return str(path)


def beside_reading(
    folder: str, suffix: str, width: int, levels: int = 0, target: float = 1 / 1.3
) -> Race:
    """The usual target is to take at most 1.3 times as long as Polars takes only to read."""
    path, text = table_file(folder, suffix, levels=levels), formula(width, " + g" * bool(levels))
    columns = [*inputs(width), "y", *["g"] * bool(levels)]
    read = partial(getattr(pl, f"read_{suffix}"), path, columns=columns)
    return Race(
        lambda: slopes.fit(text, path, errors="classical"), {"Polars, reading": read}, target
    )


def beside_statsmodels(folder: str, suffix: str) -> Race:
    path = table_file(folder, suffix)

    def peer() -> Any:
        table = getattr(pd, f"read_{suffix}")(path)
        return sm.OLS(table.y, sm.add_constant(table[inputs(8)])).fit(cov_type="HC3").bse

    peers = {"pandas and statsmodels": peer}
    return Race(lambda: list(slopes.fit(formula(8), path).stderr.values()), peers, same=list)


def london() -> Race:
    where = "`House Type` == 'Flat / Apartment' and `Postal Code`.startswith('SW')"
    script = f"""
import pandas, sklearn.linear_model
t = pandas.read_csv({str(LONDON)!r})
t = t[(t["House Type"] == "Flat / Apartment") & t["Postal Code"].str.startswith("SW")]
print(sklearn.linear_model.LinearRegression().fit(t[["Area in sq ft"]], t.Price).coef_)"""
    ours = partial(run, SLOPES, "fit", LONDON, "Price ~ `Area in sq ft`", "--where", where)
    return Race(ours, {"pandas and scikit-learn": python(script)})


_SCRIPTS = {
    "fit": "print(M.LinearRegression().fit(X, t.y).coef_)",
    "fit --loss huber": "print(M.HuberRegressor().fit(X, t.y).coef_)",
    "fit --penalty lasso": "print(M.LassoCV(cv=10).fit(X / X.std(), t.y).coef_)",
    "fit --by g": """
for _, p in t.groupby("g"):
    print(M.LinearRegression().fit(p[X.columns], p.y).coef_)""",
    "compare": """
from sklearn.model_selection import cross_val_score
print(cross_val_score(M.LinearRegression(), X, t.y, cv=10))""",
    "predict": "t.assign(prediction=X @ ([1.5] * 8)).to_csv(path + '.out', index=False)",
    "fit --report": """
import matplotlib.pyplot as P, statsmodels.api as sm
fit = sm.OLS(t.y, sm.add_constant(X)).fit(cov_type="HC3")
some = t[:: len(t) // 5000 + 1]
for name in X:
    P.figure().add_subplot().scatter(some[name], fit.resid[some.index])
    P.savefig(path + ".svg")""",
}


def command(folder: str, words: str, rows: int, target: float = 2) -> Race:
    path, (name, *options) = table_file(folder, "csv", rows, 50), words.split()
    arguments = [path, formula(8), *options, *[f"{path}.html"] * (options == ["--report"])]
    imports = (
        "import pandas"
        if name == "predict" or "--report" in options
        else "import pandas, sklearn.linear_model as M"
    )
    if name == "predict":
        slopes.fit(formula(8), path).save(model := f"{path}.json")
        arguments = [model, path, "-o", f"{path}.out"]
    script = f"{imports}\npath = {path!r}\nt = pandas.read_csv(path)\nX = t[{inputs(8)}]\n"
    script += _SCRIPTS[words]
    return Race(partial(run, SLOPES, name, *arguments), {"a pandas script": python(script)}, target)


def first_call(rows: int, call: str, peer: str) -> Race:
    data = f"import numpy; X = numpy.random.default_rng(0).random(({rows}, 10))\n"
    data += "y = X[:, 0] + X[::-1, 1]\n"
    theirs = {
        "scikit-learn": "from sklearn.linear_model import Ridge; Ridge(1e-12).fit(X, y)",
        "statsmodels": "import statsmodels.api as S; S.OLS(y, S.add_constant(X)).fit().HC3_se",
    }
    return Race(
        python(f"{data}import slopes; slopes.{call}(X, y)"), {peer: python(data + theirs[peer])}
    )


def jobs(folder: str) -> Iterator[Job]:
    for suffix in "csv", "parquet":
        name = f"fit, {ROWS:,} rows of {suffix}"
        yield f"{name}, classical, all 9 columns", partial(beside_reading, folder, suffix, 8)
        if suffix == "csv":  # That of Parquet is among the first jobs.
            yield f"{name}, classical, 3 of 9 columns", partial(beside_reading, folder, suffix, 2)
        yield f"{name}, classical, 9 and a category", partial(beside_reading, folder, suffix, 8, 50)
        yield f"{name}, default options", partial(beside_statsmodels, folder, suffix)
    if LONDON.exists():
        yield "slopes fit, the London flats", london
    for words in _SCRIPTS:
        for rows in 3001, 1_234_567:
            yield f"slopes {words}, {rows:,} × 8", partial(command, folder, words, rows)
    for rows in 443, 1_000_000:
        yield (
            f"new process, fit_arrays, {rows:,} × 10",
            partial(first_call, rows, "fit_arrays", "statsmodels"),
        )
        estimator = "estimators.LinearRegression().fit"
        yield (
            f"new process, LinearRegression, {rows:,} × 10",
            partial(first_call, rows, estimator, "scikit-learn"),
        )
