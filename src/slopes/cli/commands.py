"""The commands. Each imports what it needs when it runs, so that starting is quick."""

from __future__ import annotations

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import click

from slopes import progress
from slopes.cli import arguments as a
from slopes.cli.declare import Command, Parameter
from slopes.cli.descend import DescendCommand, descend
from slopes.cli.given import checked
from slopes.cli.group import Commands
from slopes.cli.show import show_model
from slopes.cli.showing import draw_result, print_result
from slopes.cli.streams import tell
from slopes.cli.terminal import show
from slopes.errors import InputError

if TYPE_CHECKING:
    from slopes.results.fit import FitResult
    from slopes.results.groups import GroupResults


def _save(result: FitResult | GroupResults, path: Path | None) -> None:
    if path:
        from slopes.results.file.store import save

        save(result, path)


def _finish(converged: bool) -> NoReturn:
    sys.exit(0 if converged else 1)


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
    power: a.Power = None,
    penalty: a.Penalty = None,
    strength: a.Strength = None,
    l1_ratio: a.L1Ratio = None,
    errors: Annotated[
        str | None,
        a.method("robust (the default), hc3, hc1, classical or newey-west.", metavar="NAME"),
    ] = None,
    cluster: a.Cluster = None,
    time: a.Time = None,
    lags: Annotated[int | None, a.method("How far back newey-west errors look.")] = None,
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
        with progress.bar(), opened as data:
            model = fit_table(formula, data, options)
            draw_result(model, report, plot, data)
        _save(model, save)
        print_result(model, summarise, json)
        _finish(model.converged)
    else:
        from slopes.fitting.groups import fit_by_group
        from slopes.report.groups import summarise_groups

        with progress.bar():
            groups = fit_by_group(formula, file, by, options)
            draw_result(groups, report, plot)
        _save(groups, save)
        print_result(groups, summarise_groups, json)
        _finish(groups.converged)


def predict(
    model: a.ModelFile,
    file: a.File,
    interval: Annotated[
        float | None, a.output("Add bounds at this level, such as 0.9.", metavar="LEVEL")
    ] = None,
    kind: Annotated[
        str | None, a.output("Bound a new row (the default) or the mean.", metavar="new|mean")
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
    output = None if output == Path("-") else output
    given = checked(locals())
    from slopes.cli.options import reading_of
    from slopes.cli.predict import predict_file
    from slopes.questions.means import with_intervals
    from slopes.results.file.store import load

    if kind is not None and interval is None:
        raise InputError("--kind is that of the interval. Give its level too, as --interval 0.95.")
    result = with_intervals(load(model), given.get("kind", "new"))
    predict_file(result, file, interval, reading_of(given, result.options), output)


def compare(
    file: a.File,
    formulas: Annotated[
        list[str], Parameter("Formulas for the same target, each in single quotes.")
    ],
    folds: Annotated[
        str, a.method("How many, or loo to leave out each row. 10 if not given.", metavar="K|loo")
    ] = "10",
    where: a.Where = None,
    weights: a.Weights = None,
    loss: a.Loss = None,
    quantile: a.Quantile = None,
    power: a.Power = None,
    penalty: a.Penalty = None,
    strength: a.Strength = None,
    l1_ratio: a.L1Ratio = None,
    cluster: a.Cluster = None,
    time: a.Time = None,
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
    with progress.bar():
        comparison = compare_formulas(formulas, file, count_or_word, options_of(given))
    draw_result(comparison, report, plot)
    print_result(comparison, summarise_comparison, json)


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
    with progress.bar():
        updated = update_fit(earlier, file, None, None, reading_of(given, earlier.options))
    _save(updated, save)
    print_result(updated, summarise, json)
    if not save:
        tell("The model file is unchanged. Add --save to keep this.")
    _finish(updated.converged)


def demo(
    output: Annotated[
        Path | None, a.output("Also write the made-up table as CSV.", "--output", "-o")
    ] = None,
) -> None:
    """Fit made-up house prices, and predict a few.

    Example: slopes demo -o houses.csv
    """
    checked(locals())
    from slopes.cli.demo import walk_through

    show(walk_through(output))


app = Commands(
    "slopes",
    [
        Command("fit", fit),
        Command("predict", predict),
        Command("show", show_model),
        DescendCommand("descend", descend),
        Command("compare", compare),
        Command("update", update),
        Command("demo", demo),
    ],
    help="Linear regression by gradient descent.\n\nExample: slopes demo",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
click.version_option(package_name="slopes", message="%(prog)s %(version)s")(app)
