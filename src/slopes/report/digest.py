"""Each kind of result in words and tables: all that a page or a notebook says without a picture."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from slopes.errors import counted, listed
from slopes.formula.design import Design
from slopes.report.meaning import meanings
from slopes.report.summary import coefficient_cells, facts
from slopes.report.text import equation, number, rows_line
from slopes.results.comparison import ComparisonResult
from slopes.results.descent import DescentResult, standings
from slopes.results.fit import FitResult
from slopes.results.groups import GroupResults

MAX_TERMS = 20
MAX_GROUP_TERMS = 6


@dataclass(frozen=True)
class Table:
    title: str
    head: list[str]
    rows: list[list[str]]
    note: str = ""
    prose: tuple[int, ...] = (0,)
    """The columns that hold words. The rest hold numbers."""


@dataclass(frozen=True)
class Digest:
    kind: str
    title: str
    headline: str
    rows: str
    sentences: Sequence[str]
    tables: Sequence[Table]
    warnings: Sequence[str] = ()


def first_of(shown: int, total: int, noun: str) -> str:
    """A sentence to say that a list was cut short, if it was."""
    return f"These are the first {shown:,} of {counted(total, noun)}." if shown < total else ""


def formula_of(model: FitResult) -> str:
    design = model.design
    if isinstance(design, Design):
        return design.formula.text
    return f"{design.target} on {counted(design.width, 'column')}"


def of_model(model: FitResult) -> Digest:
    coef = model.coef
    crowded = len(coef) > MAX_TERMS
    names = [name for name in coef if coef[name] or not crowded][:MAX_TERMS]
    head, *rows = coefficient_cells(model, names)
    rows = [[*row, meaning] for row, meaning in zip(rows, meanings(model, names), strict=True)]
    notes = [
        first_of(len(names), len(coef), "term"),
        "Those that are zero are left out." * (crowded and not all(coef.values())),
        "Each meaning holds with the other inputs fixed, and need not be a cause."
        * (len(coef) > 2),
    ]
    return Digest(
        "Fit",
        formula_of(model),
        equation(model.design.target, coef),
        rows_line(model.rows_used, model.dropped, model.skipped),
        facts(model),
        [Table("Coefficients", [*head, "meaning"], rows, " ".join(notes).strip(), (0, len(head)))],
        model.warnings,
    )


def of_descent(descent: DescentResult) -> Digest:
    setup = descent.setup
    columns = {"your units": descent.original, "true minimum": setup.original(setup.best)}
    columns = columns if setup.raw else {"scaled units": descent.coef} | columns
    names = setup.names[:MAX_TERMS]
    rows = [[name, *(number(coef[name], 7) for coef in columns.values())] for name in names]
    note = first_of(len(names), len(setup.names), "term")
    tables = [Table("Where it ended", ["term", *columns], rows, note)]
    for title, runs in ("The ladder", descent.ladder), ("The race", descent.race):
        head, *rows = standings(runs)
        tables += [Table(title, head, rows)] if runs else []
    return Digest(
        "Descent",
        setup.design.formula.text,
        descent.heading(),
        rows_line(setup.plot_sample.total, setup.dropped, setup.account.skipped),
        [*descent.explanation(), *setup.account.notes],
        tables,
        setup.account.warnings,
    )


def of_comparison(comparison: ComparisonResult) -> Digest:
    head = ["formula", "parameters", "training cost", "training RMSE", "held-out RMSE", "std error"]
    rows = [
        [
            f"{k}. {c.formula}" + " (chosen)" * c.chosen,
            number(c.parameters, 3),
            f"{c.cost:.6f}",
            *(number(rmse) for rmse in (c.training_rmse, c.heldout_rmse)),
            number(c.heldout_stderr, 3),
        ]
        for k, c in enumerate(comparison, 1)
    ]
    parts = "row" if comparison.folds == "loo" else f"of {comparison.folds} folds"
    note = f"Each {parts} is held out in turn. RMSE has the units of {comparison.target}."
    choice, *reasons = comparison.findings()
    return Digest(
        "Comparison",
        f"{counted(len(comparison), 'formula')} for {comparison.target}",
        choice,
        rows_line(comparison.rows_used, comparison.dropped, comparison.account.skipped),
        [*reasons, *comparison.account.notes],
        [Table("The candidates", head, rows, f"{note} The cost is z-scored.")],
        comparison.account.warnings,
    )


def of_groups(groups: GroupResults) -> Digest:
    figures, terms = groups.figures, groups.figures.terms[:MAX_GROUP_TERMS]
    head, *rows = groups.cells(MAX_GROUP_TERMS)
    cuts = (
        first_of(len(rows), len(groups), "group"),
        first_of(len(terms), len(figures.terms), "term"),
    )
    note = " ".join(["± is one standard error.", *filter(None, (groups.note_on_blanks, *cuts))])
    tables, reasons = [Table("The groups", head, rows, note)], groups.skipped_by_reason
    if skipped := [[reason, listed(names, 40)] for reason, names in reasons.items()][:MAX_TERMS]:
        note = first_of(len(skipped), len(reasons), "reason")
        tables.append(Table("Skipped groups", ["reason", "groups"], skipped, note, (0, 1)))
    return Digest(
        "Fit by group",
        formula_of(groups[groups.names[0]]),
        f"{counted(len(groups), 'group')} of {groups.by} fitted, {len(groups.skipped):,} skipped",
        rows_line(int(figures.rows.sum()), groups.dropped, groups.account.skipped),
        [*([] if groups.converged else ["Some groups did NOT converge."]), *groups.account.notes],
        tables,
        groups.account.warnings,
    )


Result = FitResult | DescentResult | ComparisonResult | GroupResults


def digest(result: Result) -> Digest:
    if isinstance(result, FitResult):
        return of_model(result)
    if isinstance(result, DescentResult):
        return of_descent(result)
    return of_comparison(result) if isinstance(result, ComparisonResult) else of_groups(result)
