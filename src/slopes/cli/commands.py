"""The commands. Each imports what it needs when it runs, so that starting is quick."""

from __future__ import annotations

import shlex
import sys
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn, TypeVar

import typer

from slopes.cli import arguments as a
from slopes.cli.given import checked
from slopes.cli.streams import print_json, tell
from slopes.cli.terminal import cost_curve, progress_bar, show
from slopes.errors import InputError

if TYPE_CHECKING:
    from slopes.results.fit import FitResult
    from slopes.results.groups import GroupResults
    from slopes.results.kinds import Result

AnyResult = TypeVar("AnyResult", bound="Result")

app = typer.Typer(
    help="Linear regression by gradient descent.\n\nExample: slopes demo",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print(result: AnyResult, summarise: Callable[[AnyResult], str], json: bool) -> None:
    if json:
        from slopes.cli.records import json_of

        print_json(json_of(result))
    else:
        show(summarise(result))


def _draw(result: Result, report: Path | None, plot: Path | None, data: object = None) -> None:
    if not (report or plot):
        return
    from slopes.report.plots.canvas import save_figure
    from slopes.report.plots.draw import main_figure, write_report

    if report:
        write_report(result, report, data, command=shlex.join(["slopes", *sys.argv[1:]]))
    if plot:
        save_figure(main_figure(result, data), plot)


def _save(result: FitResult | GroupResults, path: Path | None) -> None:
    if path:
        from slopes.results.file.store import save

        save(result, path)


def _finish(converged: bool) -> NoReturn:
    raise typer.Exit(0 if converged else 1)


@app.command()
def fit(
    file: a.File,
    formula: a.Formula,
    where: a.Where = None,
    weights: a.Weights = None,
    by: Annotated[
        str | None, a.rows("Fit each group of rows on its own.", metavar="COLUMN")
    ] = None,
    loss: a.Loss = None,
    quantile: a.Quantile = None,
    penalty: a.Penalty = None,
    strength: a.Strength = None,
    l1_ratio: a.L1Ratio = None,
    errors: Annotated[
        str | None, a.method("robust (HC3, the default), hc1 or classical.", metavar="NAME")
    ] = None,
    cluster: Annotated[
        str | None, a.method("Cluster the standard errors.", metavar="COLUMN")
    ] = None,
    method: Annotated[
        str | None, a.method("auto, or gd, momentum, cg, adam or sgd.", metavar="NAME")
    ] = None,
    device: a.Device = None,
    missing: a.Missing = None,
    sheet: a.Sheet = None,
    decimal: a.Decimal = None,
    dates: a.Dates = None,
    encoding: a.Encoding = None,
    scheduler: a.Scheduler = None,
    save: Annotated[
        Path | None, a.output("Write the model, for predict.", metavar="MODEL.json")
    ] = None,
    report: a.Report = None,
    plot: a.Plot = None,
    json: a.Json = False,
) -> None:
    """Fit a formula to a table.

    Example: slopes fit houses.csv 'price ~ area + district' --save model.json
    """
    given = checked(locals())
    from slopes.cli.options import options_of

    options = options_of(given)
    if by is None:
        from slopes.data.dataset import table_of
        from slopes.fitting.fit import fit_table
        from slopes.formula.terms import mentioned
        from slopes.report.summary import summarise

        # Pictures read the rows again, which standard input allows only while its table is open.
        again = (report or plot) and not scheduler
        opened = table_of(file, options, mentioned(formula)) if again else nullcontext(file)
        with progress_bar(), opened as data:
            model = fit_table(formula, data, options)
            _draw(model, report, plot, data)
        _save(model, save)
        _print(model, summarise, json)
        _finish(model.converged)
    else:
        from slopes.fitting.groups import fit_by_group
        from slopes.report.groups import summarise_groups

        with progress_bar():
            groups = fit_by_group(formula, file, by, options)
            _draw(groups, report, plot)
        _save(groups, save)
        _print(groups, summarise_groups, json)
        _finish(groups.converged)


@app.command()
def predict(
    model: a.ModelFile,
    file: a.File,
    interval: Annotated[
        float | None, a.output("Add bounds at this level, such as 0.9.", metavar="LEVEL")
    ] = None,
    output: Annotated[
        Path | None, a.output("Write here, not to the screen.", "--output", "-o")
    ] = None,
    missing: a.Missing = None,
    sheet: a.Sheet = None,
    decimal: a.Decimal = None,
    dates: a.Dates = None,
    encoding: a.Encoding = None,
) -> None:
    """Write a table's rows as CSV, each with its prediction.

    Example: slopes predict model.json houses.csv --interval 0.9 -o predicted.csv
    """
    given = checked(locals())
    from slopes.cli.options import reading_of
    from slopes.cli.predict import predict_file
    from slopes.results.file.store import load

    result = load(model)
    predict_file(result, file, interval, reading_of(given, result.options), output)


@app.command()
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
    _draw(descent, report, plot)
    if not json and (curve := cost_curve(descent.trace.step, descent.trace.cost)):
        show(curve + "\n")
    _print(descent, summarise_descent, json)


@app.command()
def compare(
    file: a.File,
    formulas: Annotated[
        list[str], typer.Argument(help="Formulas for the same target, each in single quotes.")
    ],
    folds: Annotated[
        str, a.method("How many, or loo to leave out each row. 10 if not given.", metavar="K|loo")
    ] = "10",
    where: a.Where = None,
    weights: a.Weights = None,
    loss: a.Loss = None,
    quantile: a.Quantile = None,
    penalty: a.Penalty = None,
    strength: a.Strength = None,
    l1_ratio: a.L1Ratio = None,
    missing: a.Missing = None,
    sheet: a.Sheet = None,
    decimal: a.Decimal = None,
    dates: a.Dates = None,
    encoding: a.Encoding = None,
    scheduler: a.Scheduler = None,
    report: a.Report = None,
    plot: a.Plot = None,
    json: a.Json = False,
) -> None:
    """Judge formulas by their errors on rows that they were not fitted to.

    Example: slopes compare houses.csv 'price ~ area' 'price ~ poly(area, 3)' --folds loo
    """
    given = checked(locals())
    from slopes.cli.options import options_of
    from slopes.fitting.compare import compare_formulas
    from slopes.report.comparison import summarise_comparison

    count_or_word: Any = int(folds) if folds.isdecimal() else folds
    with progress_bar():
        comparison = compare_formulas(formulas, file, count_or_word, options_of(given))
    _draw(comparison, report, plot)
    _print(comparison, summarise_comparison, json)


@app.command()
def update(
    model: a.ModelFile,
    file: a.File,
    missing: a.Missing = None,
    sheet: a.Sheet = None,
    decimal: a.Decimal = None,
    dates: a.Dates = None,
    encoding: a.Encoding = None,
    scheduler: a.Scheduler = None,
    save: Annotated[
        Path | None, a.output("Write the new model. It may replace the old.", metavar="MODEL.json")
    ] = None,
    json: a.Json = False,
) -> None:
    """Add a table's rows to a model, as if it had been fitted to all of them.

    Example: slopes update model.json houses.csv --save model.json
    """
    given = checked(locals())
    from slopes.cli.options import reading_of
    from slopes.fitting.update import update_fit
    from slopes.report.summary import summarise
    from slopes.results.file.store import load
    from slopes.results.fit import FitResult

    earlier = load(model)
    if not isinstance(earlier, FitResult):
        raise InputError(
            "A model of groups cannot be updated. Fit all the files afresh, with a glob."
        )
    with progress_bar():
        updated = update_fit(earlier, file, None, None, reading_of(given, earlier.options))
    _save(updated, save)
    _print(updated, summarise, json)
    if not save:
        tell("The model file is unchanged. Add --save to keep this.")
    _finish(updated.converged)


@app.command()
def demo(
    output: Annotated[
        Path | None, a.output("Also write the made-up table as CSV.", "--output", "-o")
    ] = None,
) -> None:
    """Fit made-up house prices, and predict a few.

    Example: slopes demo -o houses.csv
    """
    from slopes.cli.demo import walk_through

    show(walk_through(output))
