"""A fit as the package maketables asks for it, to set beside others in a table for a paper."""

from __future__ import annotations

import re
from typing import Any

from slopes.errors import printable
from slopes.formula.design import distinct
from slopes.formula.expression import label
from slopes.questions.frames import coefficient_columns
from slopes.questions.likelihood import aic_of, log_likelihood_of, parameters_of, sigma_of
from slopes.results.fit import FitResult
from slopes.results.prediction_tables import table_design

_IN_WORDS = {
    "_": " ", "&": " and ", "%": " percent ", "#": " no. ", "$": " dollar ", "~": "-",
    "{": "(", "}": ")", "^": "**",
}  # fmt: skip
"""What LaTeX would take as markup. maketables escapes a name for HTML and Word, but not for it."""
_RAISED = {"^2": "²", "^3": "³"}


def paper_coefficients(model: FitResult) -> Any:
    """A pandas frame, by term. maketables brings pandas with it."""
    import pandas as pd

    own, narrower = coefficient_columns(model, 0.95), coefficient_columns(model, 0.9)
    columns = {
        "b": own["coef"],
        "se": own["stderr"],
        "t": own["t"],
        "p": own["p"],
        "ci95l": own["lower"],
        "ci95u": own["upper"],
        "ci90l": narrower["lower"],
        "ci90u": narrower["upper"],
    }
    return pd.DataFrame(columns, index=pd.Index(_terms(model), name="Coefficient"))


def paper_statistic(model: FitResult, key: str) -> float | str | None:
    """By maketables' name for it. None if the fit has no such figure."""
    f, p = model.overall_test or (None, None)
    loss = model.options.loss
    if key in ("r2", "adj_r2", "rmse", "sigma") and (loss.share_below is not None or loss.family):
        return None  # They judge a straight fit to the middle of the target.
    return {
        "N": model.rows_used,
        "r2": model.r2,
        "adj_r2": model.adjusted_r2,
        "r2_within": model.within_r2,
        "rmse": model.rmse,
        "sigma": sigma_of(model),
        "deviance": model.deviance,
        "null_deviance": model.null_deviance,
        "pseudo_r2": model.r2 if loss.family else None,
        "aic": aic_of(model),
        "ll": log_likelihood_of(model),
        "fvalue": f,
        "f_pvalue": p,
        "df_resid": model.rows_used - parameters_of(model) if sigma_of(model) else None,
        "se_type": _kind_of_errors(model),
    }.get(key)


def paper_target(model: FitResult) -> str:
    return _inert(model.design.target)


def paper_labels(model: FitResult) -> dict[str, str]:
    """A spelling that LaTeX can set, for each name that needs one. It serves in every format."""
    labels = {}
    for name in [paper_target(model), *_terms(model)]:
        for factor in _factors(name):
            if (spelt := _in_words(factor)) != factor:
                labels[factor] = spelt
                category = factor.partition("[")[0]
                labels[category] = _in_words(category)
    return labels


def _kind_of_errors(model: FitResult) -> str | None:
    if model.uncertainty is None:
        return None
    names = [way.name for way in model.clusters]
    names += [model.serial.clusters.name] if model.serial and model.serial.stretches else []
    if not names:
        return model.uncertainty.kind
    return "by: " + "+".join(_in_words(_inert(name)) for name in names)


def _terms(model: FitResult) -> list[str]:
    """maketables takes square brackets for a level, and applies no label within them."""
    categories = {_inert(label(source)) for source in table_design(model).levels}

    def spelt(factor: str) -> str:
        category, bracket, level = factor.partition("[")
        if bracket and category in categories:
            return f"{category}[{_in_words(level[:-1])}]"
        return factor.replace("[", "(").replace("]", ")")

    names = list(model.coef)
    intercept = names[:1] if model.design.intercept else []
    others = (_factors(_inert(name)) for name in names[len(intercept) :])
    return [*intercept, *distinct([":".join(map(spelt, factors)) for factors in others])]


def _factors(name: str) -> list[str]:
    """Those of an interaction, as maketables splits it: at each colon outside brackets."""
    factors, depth = [""], 0
    for letter in name:
        depth = max(depth + (letter in "([") - (letter in ")]"), 0)
        if letter == ":" and not depth:
            factors.append("")
        else:
            factors[-1] += letter
    return factors


def _inert(name: str) -> str:
    """With no way to write a LaTeX command, even if the caller's labels replace ours."""
    return re.sub(r"\^\^+", "^", printable(name).replace("\\", "/"))


def _in_words(name: str) -> str:
    name = re.sub(r"\^[23](?![0-9.])", lambda power: _RAISED[power[0]], name)
    spelt = name.translate(str.maketrans(_IN_WORDS))
    return name if spelt == name else re.sub(r"(?<=\() | (?=\))", "", " ".join(spelt.split()))
