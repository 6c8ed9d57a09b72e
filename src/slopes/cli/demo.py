"""The demonstration."""

from __future__ import annotations

from pathlib import Path

from slopes.demo import houses
from slopes.errors import InputError, quoted
from slopes.fitting.fit import fit_table
from slopes.inputs import forget_inputs
from slopes.options import Options
from slopes.output import check_output, replacing
from slopes.report.summary import summarise
from slopes.report.table import ReportTable
from slopes.report.text import number, screen
from slopes.results.fit import FitResult
from slopes.results.prediction import forecast

FORMULA = "price ~ area + age + district"


def walk_through(output: Path | None) -> str:
    """Fit the made-up houses, and write them to `output` if it is given."""
    if output:
        _write_houses(output)
    model = fit_table(FORMULA, houses(), Options(only_job=True))
    first = "" if output else "slopes demo -o houses.csv, and then "
    return screen(
        [f"Made-up house prices: {FORMULA}"],
        [summarise(model)],
        ["Three 30-year-old houses in Meadows. The interval widens as the spread does:"],
        _predictions(model).lines(),
        [f"Next: {first}slopes fit {output or 'houses.csv'} 'log(price) ~ log(area)'"],
    )


def _write_houses(output: Path) -> None:
    forget_inputs()
    columns = houses()
    lines = [list(columns), *zip(*columns.values(), strict=True)]
    text = "".join(",".join(map(str, line)) + "\n" for line in lines).encode()
    target = check_output(output, is_table=True)
    if target.is_file() and target.read_bytes().split() != text.split():
        raise InputError(f"{quoted(output, 200)} holds other data. Give another name.")
    with replacing(output, is_table=True) as file:
        file.write(text)


def _predictions(model: FitResult) -> ReportTable:
    areas = [50, 100, 200]
    new = forecast(model, {"area": areas, "age": 30, "district": "Meadows"}, 0.9, model.options)
    rows = [
        [str(area), number(new.prediction[k]), f"{number(new.lower[k])} to {number(new.upper[k])}"]
        for k, area in enumerate(areas)
    ]
    return ReportTable(["area", "prediction", "90% interval"], rows, prose=())
