"""Answers as Polars frames. A figure that cannot be given is null."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from math import nan
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from slopes.compute.arrays import Floats
from slopes.results.fit import FitResult

if TYPE_CHECKING:
    from slopes.questions.effects import Effect
    from slopes.questions.wald import TermTest


def coefficient_columns(model: FitResult, level: float) -> dict[str, Floats]:
    """Each has a value for every term of `coef`. It is NaN where there is none."""
    coef, bounds = model.coef, model.confint(level)
    lower, upper = ({term: ends[k] for term, ends in bounds.items()} for k in (0, 1))
    columns = {
        "coef": coef,
        "stderr": model.stderr,
        "t": model.tvalue,
        "p": model.pvalue,
        "lower": lower,
        "upper": upper,
    }
    return {name: np.array([own.get(term, nan) for term in coef]) for name, own in columns.items()}


def coefficient_frame(model: FitResult, level: float) -> pl.DataFrame:
    return frame_of({"term": _texts(list(model.coef)), **coefficient_columns(model, level)})


def anova_frame(tests: Sequence[TermTest]) -> pl.DataFrame:
    terms = _texts([test.term for test in tests])
    freedom = pl.Series([test.freedom for test in tests], dtype=pl.Int64)
    return frame_of({"term": terms, "freedom": freedom, **_figures(tests, "f", "p")})


def effects_frame(effects: Sequence[Effect], by: str | None) -> pl.DataFrame:
    """The groups come first, under `by`. If that name is taken, it gets a prime."""
    terms = _texts([effect.term for effect in effects])
    columns = {"term": terms, **_figures(effects, "effect", "stderr", "p", "lower", "upper")}
    if by is None:
        return frame_of(columns)
    groups = _texts([effect.group for effect in effects])
    return frame_of({f"{by}'" if by in columns else by: groups, **columns})


def frame_of(columns: Mapping[str, object]) -> pl.DataFrame:
    return pl.DataFrame(columns, nan_to_null=True)


def _texts(values: Sequence[str | None]) -> pl.Series:
    return pl.Series(values, dtype=pl.String)


def _figures(records: Sequence[object], *names: str) -> dict[str, Floats]:
    return {name: np.array([getattr(record, name) for record in records]) for name in names}
