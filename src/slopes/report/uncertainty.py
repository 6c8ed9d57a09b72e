"""What a summary says of how the standard errors and the held-out error were found."""

from __future__ import annotations

from collections.abc import Iterator

from slopes.errors import counted
from slopes.report.text import number
from slopes.results.fit import FitResult

_NAMES = {
    "robust": "robust (HC3)",
    "hc3": "HC3",
    "hc1": "robust (HC1)",
    "cluster": "CR1",
    "newey-west": "Newey–West",
}
_HELD_OUT = {"clusters": " by cluster", "time": " forward in time"}
_FEW_DEGREES = 10
"""With fewer degrees of freedom, an interval is plainly wider than two standard errors."""


def heldout_words(model: FitResult) -> str:
    """What follows the RMSE."""
    if model.heldout_rmse is None:
        return ""
    return f", held out{heldout_way(model)} {number(model.heldout_rmse, 4)}"


def heldout_way(model: FitResult) -> str:
    return _HELD_OUT.get(model.quality.heldout_by, "")


def errors_name(kind: str) -> str:
    return _NAMES.get(kind, kind)


def clustered_by(model: FitResult) -> list[str]:
    """Each way in which the standard errors take the rows to be clustered."""
    ways = [f"{way.name} ({counted(way.count, 'cluster')})" for way in model.clusters]
    if model.serial and model.serial.stretches:
        ways.append(f"{model.serial.stretches} stretches of {model.serial.time}")
    return ways


def on_errors(model: FitResult) -> Iterator[str]:
    options, sure = model.options, model.uncertainty
    if sure is None:
        if options.penalty:
            yield "A penalty biases the coefficients, so they have no p-values."
        return
    name = errors_name(sure.kind)
    if ways := clustered_by(model):
        yield f"Standard errors are clustered by {' and '.join(ways)}: {name}."
    elif options.lags is not None:
        lags = counted(options.lags, "lag")
        yield f"Standard errors are {name} along {options.time}, with {lags}."
    else:
        yield f"Standard errors are {name}."
    yield from _on_time(model)
    if sure.own_freedom is not None and (freedom := model.freedom):
        least = min(freedom, key=freedom.__getitem__)
        if freedom[least] < min(_FEW_DEGREES, sure.freedom / 2):
            few = "clusters" if ways else "rows"
            yield f"Few {few} carry {least}, so its t has {freedom[least]:.1f} degrees of freedom."
    whole = sure.covariance is None or len(sure.covariance.terms) > model.design.width
    if (
        ways
        and sure.f is None
        and whole
        and model.design.width
        and model.stderr
        and not model.separated
    ):
        yield "The clusters are too few to test all the slopes at once."


def _on_time(model: FitResult) -> Iterator[str]:
    if (serial := model.serial) is None:
        return
    if serial.correlation is None:
        yield f"The fit leaves no noise that the rows of one {serial.time} share."
        return
    figure = f"(correlation {serial.correlation:z.2f} from one {serial.time} to the next)"
    if not serial.stretches:
        yield f"The noise shows no sign of running on in time {figure}."
    elif serial.runs_on:
        yield f"The noise runs on in time {figure}."
    else:
        yield f"Rows with the same {serial.time} may share their noise."
