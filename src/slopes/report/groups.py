"""A fit by group, in words and tables."""

from __future__ import annotations

from dataclasses import replace
from math import isnan
from typing import TYPE_CHECKING, Any

import numpy as np

from slopes.errors import counted, listed
from slopes.report.digest import MAX_TABLE_TERMS, Digest
from slopes.report.fit import formula_of
from slopes.report.table import ReportTable
from slopes.report.text import account_lines, first_of, joined, number, rows_line, screen, wrapped
from slopes.results.groups import GroupResults

if TYPE_CHECKING:
    import polars as pl

MAX_GROUPS = 200
MAX_PAGE_TERMS = 6
MAX_SCREEN_TERMS = 4
MAX_SCREEN_REASONS = 10
_KEY = "± is one standard error."


def summarise_groups(groups: GroupResults) -> str:
    """A line for each group, and the groups that were skipped."""
    figures, table = groups.figures, _table(groups, MAX_SCREEN_TERMS)
    key = f"{counted(len(groups), 'group')} fitted. {_KEY}"
    if len(groups) > MAX_GROUPS or len(figures.terms) > MAX_SCREEN_TERMS:
        key += " This is part of the table: see --json, or .table()."
    skipped = [
        f"Skipped {counted(len(names), 'group')} ({reason}): {listed(names, 40)}."
        for reason, names in _skipped_by_reason(groups).items()
    ]
    return screen(
        account_lines(int(figures.rows.sum()), groups.dropped, groups.account),
        table.narrowed(24, range(len(table.head))).lines(),
        [key, *wrapped(_note_on_blanks(groups), *skipped[:MAX_SCREEN_REASONS])],
    )


def groups_digest(groups: GroupResults) -> Digest:
    figures, table = groups.figures, _table(groups, MAX_PAGE_TERMS)
    note = joined(
        _KEY,
        _note_on_blanks(groups),
        first_of(MAX_GROUPS, len(groups), "group"),
        first_of(MAX_PAGE_TERMS, len(figures.terms), "term"),
    )
    tables = [replace(table, title="The groups", note=note)]
    if groups.skipped:
        tables.append(_skipped_table(groups))
    sentences = [] if groups.converged else ["Some groups did NOT converge."]
    fitted = f"{counted(len(groups), 'group')} of {groups.by} fitted"
    return Digest(
        kind="Fit by group",
        title=formula_of(groups.first),
        headline=f"{fitted}, {len(groups.skipped):,} skipped",
        rows=rows_line(int(figures.rows.sum()), groups.dropped, groups.account.skipped),
        sentences=[*sentences, *groups.account.notes],
        tables=tables,
        warnings=groups.account.warnings,
    )


def groups_frame(groups: GroupResults) -> pl.DataFrame:
    """The whole table as numbers. A column whose name is taken gets a prime."""
    import polars as pl

    figures = groups.figures
    columns: list[tuple[str, Any]] = [
        (groups.by, figures.groups),
        ("rows_used", figures.rows),
        ("r2", figures.r2),
        *zip(figures.terms, figures.coef.T, strict=True),
        *zip((f"stderr({term})" for term in figures.terms), figures.stderr.T, strict=True),
    ]
    frame: dict[str, Any] = {}
    for name, values in columns:
        frame[f"{name}'" if name in frame else name] = values
    return pl.DataFrame(frame, nan_to_null=True)


def _table(groups: GroupResults, terms: int) -> ReportTable:
    """A row for each of the first groups, with the first so many terms."""
    figures, rows = groups.figures, []
    for k, name in enumerate(groups.names[:MAX_GROUPS]):
        cells = map(_plus_or_minus, figures.coef[k, :terms], figures.stderr[k, :terms])
        rows.append([name, f"{figures.rows[k]:,}", f"{figures.r2[k]:z.3f}", *cells])
    return ReportTable([groups.by, "rows", "R²", *figures.terms[:terms]], rows)


def _plus_or_minus(coef: float, stderr: float) -> str:
    return number(coef) if isnan(stderr) else f"{number(coef)} ± {number(stderr, 2)}"


def _note_on_blanks(groups: GroupResults) -> str:
    if not np.isnan(groups.figures.coef).any():
        return ""
    return "A blank is a term that a group's rows do not identify, or whose baseline they lack."


def _skipped_table(groups: GroupResults) -> ReportTable:
    rows = [[reason, listed(names, 40)] for reason, names in _skipped_by_reason(groups).items()]
    note = first_of(MAX_TABLE_TERMS, len(rows), "reason")
    return ReportTable(
        ["reason", "groups"], rows[:MAX_TABLE_TERMS], (0, 1), title="Skipped groups", note=note
    )


def _skipped_by_reason(groups: GroupResults) -> dict[str, list[str]]:
    reasons: dict[str, list[str]] = {}
    for name, reason in groups.skipped.items():
        reasons.setdefault(reason, []).append(name)
    return reasons
