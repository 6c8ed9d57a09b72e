"""Print the coverage tables of docs/uncertainty.md. The exit status is 1 if a target is missed."""

from __future__ import annotations

import argparse
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

from threadpoolctl import threadpool_limits

from benchmarks.coverage import clusters, families, panels, rows, series, untuned
from benchmarks.coverage.study import Tally, simulate

STUDIES = [
    *clusters.studies(),
    *series.studies(),
    *rows.studies(),
    *families.studies(),
    *panels.studies(),
    *untuned.studies(),
]
HEAD = """\
| made-up data | 95% interval | statsmodels | 90% prediction | statsmodels | held out ÷ true |
|---|---:|---:|---:|---:|---:|"""


def _line(runs: int, with_peer: bool, number: int) -> tuple[str, bool]:
    from benchmarks.coverage.peer import by_statsmodels

    study = STUDIES[number]
    with threadpool_limits(1):
        ours, theirs = simulate(study, runs, by_statsmodels if with_peer else None)
    ratio = "" if ours.heldout_ratio is None else f"{ours.heldout_ratio:.2f}"
    misses = ours.misses(study.may_withhold)
    name = study.name + (f" **missed: {', '.join(misses)}**" if misses else "")
    cells = name, _interval(ours), _interval(theirs), _prediction(ours), _prediction(theirs), ratio
    return f"| {' | '.join(cells)} |", bool(misses)


def _interval(tally: Tally) -> str:
    if tally.coverage is None:
        return "none given" if tally.withheld else ""
    withheld = f" (none in {tally.withheld:.0%})" if tally.withheld >= 0.005 else ""
    return f"{tally.coverage:.1%}{withheld}"


def _prediction(tally: Tally) -> str:
    ends = tally.prediction_coverage
    return "" if ends is None else f"{100 * ends[0]:.0f} to {ends[1]:.0%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the designs that match it")
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--alone", action="store_true", help="leave statsmodels out")
    given = parser.parse_args()
    chosen = [k for k, study in enumerate(STUDIES) if re.search(given.pattern, study.name)]
    print(HEAD)
    missed = False
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        for line, has_miss in pool.map(partial(_line, given.runs, not given.alone), chosen):
            print(line, flush=True)
            missed |= has_miss
    sys.exit(int(missed))
