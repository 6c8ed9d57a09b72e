"""What a summary says of how the standard errors and the held-out error were found."""

from __future__ import annotations

from collections.abc import Iterator

from slopes.report.text import number
from slopes.results.fit import FitResult

_ERRORS = {"robust": "robust (HC3)", "hc1": "robust (HC1)"}


def heldout_words(model: FitResult) -> str:
    """What follows the RMSE."""
    return "" if model.heldout_rmse is None else f", held out {number(model.heldout_rmse, 4)}"


def on_errors(model: FitResult) -> Iterator[str]:
    options, sure = model.options, model.uncertainty
    if sure and sure.kind == "cluster":
        clusters = f"{sure.freedom + 1:,.0f} clusters"
        yield f"Standard errors are clustered by {options.cluster} ({clusters})."
    elif sure:
        yield f"Standard errors are {_ERRORS.get(sure.kind, sure.kind)}."
    elif options.penalty:
        yield "A penalty biases the coefficients, so they have no p-values."
