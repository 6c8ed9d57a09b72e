"""`slopes descend`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated, Any

from slopes import progress
from slopes.cli import arguments as a
from slopes.cli.declare import Command, Parameter
from slopes.cli.given import checked
from slopes.cli.showing import draw_result, print_result
from slopes.cli.terminal import cost_curve, show
from slopes.errors import InputError, quoted

_NUMBERS = re.compile(r"\[?[-+]?\.?\d[-+.,\deE ]*\]?")


class DescendCommand(Command):
    """`--ladder` may stand alone, even before an argument, or take rates."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words = [
            "--ladder=" if word == "--ladder" and not _NUMBERS.fullmatch(following) else word
            for word, following in zip(args, [*args[1:], ""], strict=False)
        ]
        return super().parse_args(ctx, words)


def descend(
    file: a.File,
    formula: Annotated[
        list[str], Parameter("Such as 'price ~ area'. Several are descended alike.")
    ],
    rate: Annotated[float | None, a.method("The learning rate. A good one if not given.")] = None,
    steps: Annotated[
        int | None, a.method("Exactly so many. If not given, until at rest, up to 10,000.")
    ] = None,
    start: Annotated[
        list[str] | None,
        a.method("The first value of every parameter (0), or of each: -1,2.", metavar="NUMBERS"),
    ] = None,
    raw: Annotated[bool, a.method("Do not z-score the columns.", "--raw")] = False,
    scale: Annotated[
        str | None,
        a.method("Z-score both (the default) or only the inputs.", metavar="both|inputs"),
    ] = None,
    cost: Annotated[str | None, a.method("half-mse (the default) or mse.", metavar="NAME")] = None,
    loss: a.Loss = None,
    quantile: a.Quantile = None,
    power: a.Power = None,
    penalty: a.Penalty = None,
    strength: a.Strength = None,
    l1_ratio: a.L1Ratio = None,
    method: Annotated[
        list[str] | None,
        a.method(
            "gd (the default), momentum, cg, adam or sgd. Repeat it for a race.", metavar="NAME"
        ),
    ] = None,
    momentum: Annotated[
        float | None, a.method("The share of the last step that momentum keeps. 0.9 if not given.")
    ] = None,
    schedule: Annotated[
        str | None,
        a.method("The rate's: constant (the default), inverse or exponential.", metavar="NAME"),
    ] = None,
    half_life: Annotated[
        float | None, a.method("The steps after which a schedule has halved the rate.")
    ] = None,
    batch_size: Annotated[
        int | None, a.method("Rows in each step of sgd. 32 if not given.")
    ] = None,
    epochs: Annotated[int | None, a.method("Passes over the rows, in place of --steps.")] = None,
    seed: Annotated[int | None, a.method("Shuffles the rows for sgd.")] = None,
    stop_below: Annotated[float | None, a.method("Stop once the cost is under this.")] = None,
    ladder: Annotated[
        list[str] | None,
        a.method("Also run these rates, as in 0.01,0.1. Alone, it runs eight.", metavar="[RATES]"),
    ] = None,
    where: a.Where = None,
    weights: a.Weights = None,
    missing: a.Missing = None,
    sheet: a.Sheet = None,
    decimal: a.Decimal = None,
    dates: a.Dates = None,
    encoding: a.Encoding = None,
    scheduler: a.Scheduler = None,
    every: Annotated[
        int | None, a.output("Print the cost and gradient this often. 500 steps if not given.")
    ] = None,
    report: a.Report = None,
    plot: a.Plot = None,
    kind: Annotated[
        str | None,
        a.output("Plot only scatter, cost, path, surface, line, ladder or race.", metavar="NAME"),
    ] = None,
    animate: Annotated[Path | None, a.output("Save the run as a GIF.", metavar="RUN.gif")] = None,
    json: a.Json = False,
) -> None:
    """Run gradient descent as it is taught, and say what happened.

    Example: slopes descend houses.csv 'price ~ area' --rate 0.01 --steps 2000 --ladder
    """
    given = checked(locals())
    from slopes.cli.options import options_of
    from slopes.fitting.descend import descend_table
    from slopes.report.descent import summarise_descent, summarise_descents
    from slopes.results.descent import DescentsResult
    from slopes.results.descent_settings import DescentSettings

    for text in filter(_NUMBERS.fullmatch, formula):
        raise InputError(
            f"{quoted(text)} is no formula. Join an option's numbers with commas and no spaces, "
            "as in --start -1,2."
        )
    if kind and not plot:
        raise InputError("--kind needs --plot, and a file to draw in.")
    if animate and len(formula) > 1:
        raise InputError("--animate takes one formula.")
    if start:
        values = _numbers("--start", start)
        given["start"] = values[0] if len(values) == 1 else values
    if ladder:
        given["ladder"] = _numbers("--ladder", ladder) or True
    settings = DescentSettings.of(given)
    given.pop("method", None)  # It is not the `method` of a fit.
    with progress.bar():
        formulas = formula if len(formula) > 1 else formula[0]
        result = descend_table(formulas, file, settings, options_of(given))

    if kind and plot:
        from slopes.report.plots.canvas import save_figure
        from slopes.report.plots.descent import descent_figure, descents_figure

        if isinstance(result, DescentsResult):
            save_figure(descents_figure(result, kind), plot)
        else:
            save_figure(descent_figure(result, kind), plot)
    draw_result(result, report, None if kind else plot)
    if isinstance(result, DescentsResult):
        print_result(result, summarise_descents, json)
        return
    if animate:
        from slopes.report.plots.animation import write_animation

        write_animation(result, animate)
    if not json and (curve := cost_curve(result.trace.step, result.trace.cost)):
        show(curve + "\n")
    print_result(result, summarise_descent, json)


def _numbers(option: str, texts: list[str]) -> list[float]:
    """From an option that may be repeated, and may hold several between commas."""
    try:
        return [float(word) for word in " ".join(texts).replace(",", " ").split()]
    except ValueError:
        given = quoted(" ".join(texts))
        raise InputError(f"{option} takes numbers between commas, not {given}.") from None
