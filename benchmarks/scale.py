"""Print time and peak memory on a 5 GB CSV and a tenth of it, and on a 3 GB array. Linux only."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import slopes
from benchmarks.data import formula, frame

ROWS = 6_000_000
RUNS = {
    "fit --errors classical": ["--errors", "classical"],
    "fit": [],
    "fit --loss huber": ["--loss", "huber"],
    "fit --loss quantile": ["--loss", "quantile"],
    "fit --penalty lasso": ["--penalty", "lasso"],
    "fit --loss logistic": ["--loss", "logistic"],
    "fit with fixed effects": [],
    "fit --by g": ["--by", "g"],
}
_PEAK = 'lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 1000'
_COMMAND = f"""
import atexit, sys, slopes.cli
atexit.register(lambda: print(({_PEAK})(), file=sys.stderr))
slopes.cli.main()"""
_ARRAY = f"""
import numpy as np
from slopes.estimators import LinearRegression
peak, X = {_PEAK}, np.random.default_rng(0).random((375_000_000 // WIDTH, WIDTH))
y = X[:, 0].copy()
y += X[::-1, -1]
LinearRegression().fit(X[:40_000, :9], y[:40_000])  # Large enough to load Numba.
before = peak()
LinearRegression().fit(X, y)
print(peak() - before)"""


def measured(*arguments: object) -> tuple[str, str]:
    """A command's output, and its time and peak memory as two cells."""
    start = time.perf_counter()
    command = [sys.executable, "-c", _COMMAND, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return (
        done.stdout,
        f"{time.perf_counter() - start:.1f} s | {float(done.stderr.split()[-1]):.0f} MB",
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        paths, model = (
            [Path(folder, "tenth.csv"), Path(folder, "whole.csv")],
            Path(folder, "m.json"),
        )
        with paths[1].open("wb") as whole:
            for k in range(10):
                part = pl.from_pandas(frame(ROWS + k, 8, 50))
                part.write_csv(whole, include_header=not k, float_precision=6)
        part.write_csv(paths[0], float_precision=6)

        sizes = " | ".join(f"{path.stat().st_size / 1e9:.1f} GB: time | memory" for path in paths)
        print(f"| command | {sizes} |\n|---|---:|---:|---:|---:|")
        for name, options in RUNS.items():
            own = formula(8).replace("y", "I(y > 0)") if "logistic" in options else formula(8)
            own += " | g" * ("fixed" in name)
            runs = [measured("fit", path, own, "--save", model, *options)[1] for path in paths]
            print(f"| `{name}` | {' | '.join(runs)} |", flush=True)
        streamed = json.loads(measured("fit", paths[1], formula(8), "--save", model, "--json")[0])
        runs = [measured("predict", model, path, "-o", "/dev/null")[1] for path in paths]
        print(f"| `predict` | {' | '.join(runs)} |")
        held = slopes.fit(formula(8), pl.read_csv(paths[1])).coef
        gap = np.max(np.abs(np.divide(list(streamed["coef"].values()), list(held.values())) - 1))
        print(f"\nLargest relative difference from the fit in memory: {gap:.0e}")

    for width in 10, 100, 1000:
        script = _ARRAY.replace("WIDTH", str(width))
        extra = float(subprocess.check_output([sys.executable, "-c", script]))
        print(f"LinearRegression on a 3 GB array of {width:,} columns: {extra:.0f} MB more")


if __name__ == "__main__":
    main()
