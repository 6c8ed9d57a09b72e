"""The commands. Each imports what it needs when it runs, so that starting is quick."""

from __future__ import annotations

import shlex
import sys
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

import slopes
from slopes.cli import arguments as a
from slopes.cli.outputs import OUTPUTS, check_outputs
from slopes.cli.streams import print_json, standard_output, tell
from slopes.cli.terminal import cost_curve, progress_bar, show
from slopes.errors import InputError

app = typer.Typer(
    help="Linear regression by gradient descent.\n\nExample: slopes demo",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_OWN = ("file", "formula", "formulas", "model", "by", "json", "interval", *OUTPUTS)


def _given(arguments: dict[str, Any]) -> dict[str, Any]:
    """The options that go on to the library, once they are known to be safe to act on."""
    words = Counter(word.partition("=")[0] for word in sys.argv[1:])
    for name, value in arguments.items():
        if words[option := "--" + name.replace("_", "-")] > 1 and not isinstance(
            value, list | bool
        ):
            raise InputError(f"{option} is given more than once. Keep one.")
    check_outputs(arguments)
    options = {n: value for n, value in arguments.items() if n not in _OWN and value is not None}
    if any("\udc80" <= letter <= "\udcff" for letter in "".join(options.get("missing", ()))):
        raise InputError("--missing holds bytes that are not text in this terminal's encoding.")
    if filters := options.get("where"):
        options["where"] = " and ".join(f"({f})" for f in filters) if filters[1:] else filters[0]
    return options


def _print(result: Any, json: bool, record: str) -> None:
    if not json:
        show(result.summary())
        return
    import msgspec

    from slopes.cli import records
    from slopes.results.file.store import to_json

    print_json(msgspec.json.format(to_json(getattr(records, record)(result))).decode())


def _draw(kind: str, report: Path | None, plot: Path | None, result: Any, *data: Any) -> None:
    if report or plot:
        from slopes import report as pictures

        if report:
            command = shlex.join(["slopes", *sys.argv[1:]])
            getattr(pictures, f"{kind}_page")(result, report, *data, command=command)
        if plot:
            pictures.save_figure(getattr(pictures, f"{kind}_figure")(result, *data), plot)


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
    options = _given(locals())
    from slopes.api.functions import _options
    from slopes.data.dataset import table_of
    from slopes.formula.terms import mentioned

    # Pictures read the rows again, which standard input allows only while its table is open.
    again = (report or plot) and not scheduler
    opened = table_of(file, _options(**options), mentioned(formula)) if again else nullcontext(file)
    with progress_bar(), opened as data:
        if by is None:
            fitted: Any = slopes.fit(formula, data, **options)
            _draw("fit", report, plot, fitted, data)
        else:
            fitted = slopes.fit_groups(formula, data, by, **options)
            _draw("groups", report, plot, fitted)
    if save:
        fitted.save(save)
    _print(fitted, json, "as_record" if by is None else "of_groups")
    raise typer.Exit(not fitted.converged)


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
    options = _given(locals())
    from slopes.data import progress
    from slopes.data.dataset import table_of
    from slopes.output import replacing
    from slopes.results.prediction import Notes
    from slopes.tables import write_predictions

    fitted, notes = slopes.load(model), Notes()
    fitted.check_level(interval)
    fields = fitted.fields
    names = [field.name for field in fields]

    def forecast(batch: Any) -> Any:
        progress.report("Predicting", table.fraction_read)
        return fitted.forecast_batch(interval, notes, batch)

    with (
        progress_bar() if output or not standard_output().isatty() else nullcontext(),
        table_of(file, fitted.options.reading(**options), names, predicting=True) as table,
        replacing(output, is_table=True)
        if output
        else nullcontext(standard_output().buffer) as out,
    ):
        write_predictions(table, fields, forecast, out)
        out.flush()
    notes.skipped += table.findings.passed_over
    for message in notes.messages():
        tell(message)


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
    options = _given(locals())
    with progress_bar():
        descent = slopes.descend(formula, file, **options)
    _draw("descent", report, plot, descent)
    if not json and (curve := cost_curve(descent.trace.step, descent.trace.cost)):
        show(curve + "\n")
    _print(descent, json, "of_descent")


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
    options = _given(locals()) | {"folds": int(folds) if folds.isdecimal() else folds}
    with progress_bar():
        comparison = slopes.compare(formulas, file, **options)
    _draw("comparison", report, plot, comparison)
    _print(comparison, json, "of_comparison")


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
    options, fitted = _given(locals()), slopes.load(model)
    if not isinstance(fitted, slopes.Model):
        raise InputError(
            "A model of groups cannot be updated. Fit all the files afresh, with a glob."
        )
    with progress_bar():
        updated = fitted.update(file, **options)
    if save:
        updated.save(save)
    _print(updated, json, "as_record")
    if not save:
        tell("The model file is unchanged. Add --save to keep this.")
    raise typer.Exit(not updated.converged)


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
