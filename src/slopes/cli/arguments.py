"""The arguments and options that several commands share. They carry the Python names."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from slopes.cli.declare import Parameter


def rows(text: str, *names: str, metavar: str | None = None) -> Parameter:
    return Parameter(text, "Rows", names, metavar)


def reading(text: str, *names: str, metavar: str | None = None) -> Parameter:
    return Parameter(text, "Reading the file", names, metavar)


def method(text: str, *names: str, metavar: str | None = None) -> Parameter:
    return Parameter(text, "Method", names, metavar)


def question(text: str, *names: str, metavar: str | None = None) -> Parameter:
    return Parameter(text, "Questions", names, metavar)


def output(text: str, *names: str, metavar: str | None = None) -> Parameter:
    return Parameter(text, "Output", names, metavar)


File = Annotated[
    str,
    Parameter("CSV, TSV, Parquet, Excel or JSON Lines; a glob in quotes; or - for standard input."),
]
Formula = Annotated[str, Parameter("Such as 'price ~ area + district'. Keep it in single quotes.")]
ModelFile = Annotated[Path, Parameter("A file written by fit --save.")]

Where = Annotated[
    list[str] | None, rows("Use only rows that pass. May be repeated.", metavar="EXPR")
]
Weights = Annotated[str | None, rows("How precise each row is.", metavar="COLUMN")]
Cluster = Annotated[
    list[str] | None,
    rows("Rows that share its value may share their noise. May be given twice.", metavar="COLUMN"),
]
Time = Annotated[str | None, rows("When each row was observed.", metavar="COLUMN")]
Missing = Annotated[
    list[str] | None, reading("Take this cell as missing. May be repeated.", metavar="TEXT")
]
Sheet = Annotated[str | None, reading("The Excel sheet.", metavar="NAME")]
Decimal = Annotated[str | None, reading("The decimal mark, where both would fit.", metavar=".|,")]
Dates = Annotated[
    str | None, reading("The order of day, month and year, if in doubt.", metavar="dmy|mdy|ymd")
]
Encoding = Annotated[
    str | None,
    reading("That of a text file, such as cp1250. Detected if not given.", metavar="NAME"),
]
Scheduler = Annotated[
    str | None, reading("Let this Dask cluster read the files.", metavar="ADDRESS")
]

Loss = Annotated[
    str | None,
    method(
        "squared (the default), huber, quantile, logistic, poisson, gamma or tweedie.",
        metavar="NAME",
    ),
]
Power = Annotated[float | None, method("From 1 to 2, for --loss tweedie. 1.5 if not given.")]
Quantile = Annotated[float | None, method("Which one, for --loss quantile. 0.5 if not given.")]
Penalty = Annotated[str | None, method("ridge, lasso or elasticnet.", metavar="NAME")]
Strength = Annotated[float | None, method("The penalty's. Cross-validated if not given.")]
L1Ratio = Annotated[float | None, method("The lasso's share of an elastic net. 0.5 if not given.")]
Device = Annotated[
    str | None, method("cuda runs the passes over the rows on a GPU.", metavar="NAME")
]

Report = Annotated[Path | None, output("Write a self-contained page.", metavar="PAGE.html")]
Plot = Annotated[Path | None, output("Save the main figure, as .png or .svg.", metavar="FILE")]
Json = Annotated[bool, output("Print JSON instead of text.", "--json")]
