"""A fit as a page or a notebook tells it: its summary, with what each coefficient means."""

from __future__ import annotations

from slopes.errors import counted
from slopes.formula.design import Design
from slopes.report.digest import Digest
from slopes.report.folding import FEW_LEVELS, large_categories
from slopes.report.meaning import meanings
from slopes.report.summary import (
    MAX_SCREEN_TERMS,
    coefficient_table,
    facts,
    fitted_equation,
    span_of,
)
from slopes.report.table import FoldedRows, ReportTable
from slopes.report.text import first_of, joined, rows_line
from slopes.results.fit import FitResult

MAX_PAGE_TERMS = 20_000
"""A browser is slow to open a table of more."""


def fit_digest(model: FitResult) -> Digest:
    return Digest(
        kind="Fit",
        title=formula_of(model),
        headline=fitted_equation(model),
        rows=rows_line(model.rows_used, model.dropped, model.skipped),
        sentences=facts(model),
        tables=[_coefficients_with_meanings(model)],
        warnings=model.warnings,
    )


def formula_of(model: FitResult) -> str:
    """As it was written, or what stands for one in a fit to arrays."""
    design = model.design
    if isinstance(design, Design):
        return design.formula.text
    return f"{design.target} on {counted(design.width, 'column')}"


def _coefficients_with_meanings(model: FitResult) -> ReportTable:
    coef = model.coef
    zeros = [name for name in coef if coef[name] == 0] if len(coef) > MAX_SCREEN_TERMS else []
    names = [*(name for name in coef if coef[name] != 0 or not zeros), *zeros][:MAX_PAGE_TERMS]
    notes = [first_of(len(names), len(coef), "term")]
    if len(coef) > 2:
        notes.append("Each meaning holds with the other inputs fixed, and need not be a cause.")
    table = coefficient_table(model, names)
    return ReportTable(
        [*table.head, "meaning"],
        [[*row, meaning] for row, meaning in zip(table.rows, meanings(model, names), strict=True)],
        prose=(0, len(table.head)),
        title="Coefficients",
        note=joined(*notes),
        folds=_folds(model, names, len(coef) - len(zeros)),
    )


def _folds(model: FitResult, names: list[str], first_zero: int) -> tuple[FoldedRows, ...]:
    """One for each large category, and one for the zeros if they were moved to the end."""
    coef, folds = model.coef, []
    places = {name: row for row, name in enumerate(names[:first_zero])}
    for category in large_categories(model):
        if len(own := [name for name in category.terms if name in places]) > FEW_LEVELS:
            caption = f"{category.name}: {span_of([coef[name] for name in own], 'coefficient')}"
            folds.append(FoldedRows(range(places[own[0]], places[own[-1]] + 1), caption))
    if zeros := range(first_zero, len(names)):
        folds.append(FoldedRows(zeros, f"{counted(len(zeros), 'term')} with a coefficient of zero"))
    return tuple(folds)
