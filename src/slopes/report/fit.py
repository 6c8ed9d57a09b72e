"""A fit as a page or a notebook tells it: its summary, with what each coefficient means."""

from __future__ import annotations

from slopes.errors import counted
from slopes.formula.design import Design
from slopes.report.digest import MAX_TABLE_TERMS, Digest
from slopes.report.meaning import meanings
from slopes.report.summary import coefficient_table, facts
from slopes.report.table import ReportTable
from slopes.report.text import equation, first_of, joined, rows_line
from slopes.results.fit import FitResult


def fit_digest(model: FitResult) -> Digest:
    return Digest(
        kind="Fit",
        title=formula_of(model),
        headline=equation(model.design.target, model.coef),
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
    listed_terms = list(coef)
    if len(coef) > MAX_TABLE_TERMS:
        listed_terms = [name for name in coef if coef[name] != 0]
    names = listed_terms[:MAX_TABLE_TERMS]
    notes = [first_of(len(names), len(coef), "term")]
    if len(listed_terms) < len(coef):
        notes.append("Those that are zero are left out.")
    if len(coef) > 2:
        notes.append("Each meaning holds with the other inputs fixed, and need not be a cause.")
    table = coefficient_table(model, names)
    return ReportTable(
        [*table.head, "meaning"],
        [[*row, meaning] for row, meaning in zip(table.rows, meanings(model, names), strict=True)],
        prose=(0, len(table.head)),
        title="Coefficients",
        note=joined(*notes),
    )
