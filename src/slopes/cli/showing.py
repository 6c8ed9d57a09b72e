"""Giving out a command's result: printed as text or JSON, and drawn to files."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from slopes.cli.streams import print_json
from slopes.cli.terminal import show

if TYPE_CHECKING:
    from slopes.results.kinds import Result

AnyResult = TypeVar("AnyResult", bound="Result")


def print_result(result: AnyResult, summarise: Callable[[AnyResult], str], json: bool) -> None:
    if json:
        from slopes.cli.records import json_of

        print_json(json_of(result))
    else:
        show(summarise(result))


def draw_result(
    result: Result, report: Path | None, plot: Path | None, data: object = None
) -> None:
    if not (report or plot):
        return
    from slopes.report.plots.canvas import save_figure
    from slopes.report.plots.draw import main_figure, write_report

    if report:
        write_report(result, report, data, command=shlex.join(["slopes", *sys.argv[1:]]))
    if plot:
        save_figure(main_figure(result, data), plot)
