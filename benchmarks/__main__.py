"""Print a Markdown table for each suite: our time, the peers' and the ratio."""

from __future__ import annotations

import argparse
import importlib
import inspect
import logging
import os
import re
import tempfile
import warnings
from contextlib import ExitStack

from benchmarks.timing import HEADER, row

SUITES = (
    "first",
    "least_squares",
    "objectives",
    "families",
    "panels",
    "analysis",
    "questions",
    "formulas",
    "files",
    "cluster",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, help=f"{', '.join(SUITES)} or gpu")
    parser.add_argument("--only", default="", help="a pattern for the names of the jobs to run")
    arguments = parser.parse_args()
    if "gpu" in arguments.suites:
        os.environ["SCIPY_ARRAY_API"] = "1"
    logging.disable(logging.WARNING)
    for suite in arguments.suites:
        print(f"\n### {suite}\n\n{HEADER}")
        with tempfile.TemporaryDirectory() as folder, ExitStack() as resources:
            jobs = importlib.import_module(f"benchmarks.{suite}").jobs
            offered = {"folder": folder, "resources": resources}
            for name, make in jobs(
                *(offered[wanted] for wanted in inspect.signature(jobs).parameters)
            ):
                if re.search(arguments.only, name):
                    with warnings.catch_warnings(action="ignore"):
                        print(row(name, make()), flush=True)


if __name__ == "__main__":
    main()
