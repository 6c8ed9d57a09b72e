"""`slopes descend`."""

from __future__ import annotations

from typing import Annotated, Any

from typer.core import TyperCommand

from slopes.cli import arguments as a
from slopes.cli.given import checked
from slopes.cli.showing import draw_result, print_result
from slopes.cli.terminal import cost_curve, progress_bar, show


class DescendCommand(TyperCommand):
    """`--ladder` may stand alone or take rates, which Typer cannot declare."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, args)


def descend(
    file: a.File,
    formula: a.Formula,
    rate: Annotated[float | None, a.method("The learning rate. A good one if not given.")] = None,
    steps: Annotated[int | None, a.method("The most steps to take. 10,000 if not given.")] = None,
    start: Annotated[
        float | None, a.method("Every parameter's first value. 0 if not given.")
    ] = None,
    raw: Annotated[bool, a.method("Do not z-score the columns.", "--raw")] = False,
    cost: Annotated[str | None, a.method("half-mse (the default) or mse.", metavar="NAME")] = None,
    stop_below: Annotated[float | None, a.method("Stop once the cost is under this.")] = None,
    method: Annotated[
        list[str] | None,
        a.method(
            "gd (the default), momentum, cg, adam or sgd. Repeat it for a race.", metavar="NAME"
        ),
    ] = None,
    ladder: Annotated[bool, a.method("Also run the rates 0.001 to 3.", "--ladder")] = False,
    batch_size: Annotated[
        int | None, a.method("Rows in each step of sgd. 32 if not given.")
    ] = None,
    seed: Annotated[int | None, a.method("Shuffles the rows for sgd.")] = None,
    where: a.Where = None,
    weights: a.Weights = None,
    missing: a.Missing = None,
    sheet: a.Sheet = None,
    decimal: a.Decimal = None,
    dates: a.Dates = None,
    encoding: a.Encoding = None,
    scheduler: a.Scheduler = None,
    every: Annotated[
        int | None, a.output("Print the cost this often. 500 steps if not given.")
    ] = None,
    report: a.Report = None,
    plot: a.Plot = None,
    json: a.Json = False,
) -> None:
    """Run gradient descent as it is taught, and say what happened.

    Example: slopes descend houses.csv 'price ~ area' --rate 0.01 --steps 2000 --ladder
    """
    given = checked(locals())
    from slopes.cli.options import fields_of, options_of
    from slopes.fitting.descend import descend_table
    from slopes.report.descent import summarise_descent
    from slopes.results.descent import DescentSettings, methods_of

    methods = methods_of(given.pop("method", ()))  # It is not the `method` of a fit.
    settings = DescentSettings(**fields_of(DescentSettings, given), methods=methods)
    with progress_bar():
        descent = descend_table(formula, file, settings, options_of(given))
    draw_result(descent, report, plot)
    if not json and (curve := cost_curve(descent.trace.step, descent.trace.cost)):
        show(curve + "\n")
    print_result(descent, summarise_descent, json)
