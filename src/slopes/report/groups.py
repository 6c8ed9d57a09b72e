"""A fit by group, in words and tables."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from math import isnan
from typing import TYPE_CHECKING, Any

import numpy as np

from slopes.errors import counted, listed, quoted
from slopes.formula.design import Design
from slopes.report.digest import MAX_TABLE_TERMS, Digest
from slopes.report.fit import formula_of
from slopes.report.summary import MAX_SCREEN_TERMS, baselines_of, on_aim, on_reading
from slopes.report.table import ReportTable
from slopes.report.text import account_lines, first_of, joined, number, rows_line, screen, wrapped
from slopes.report.uncertainty import on_errors
from slopes.results.fit import FitResult
from slopes.results.groups import GroupResults

if TYPE_CHECKING:
    import polars as pl

MAX_GROUPS = 200
MAX_SCREEN_REASONS = 10
MAX_WARNINGS = 20
_FEW_GROUPS = 20
_ACROSS_SCREEN, _ACROSS_PAGE = 4, 5
"""More terms than these go on in a further table."""
_MOST_SCREEN_LINES = 600
_KEY = "± is one standard error."


def summarise_groups(groups: GroupResults) -> str:
    """A line for each group, what the fits share, and the groups that were skipped."""
    figures, shown = groups.figures, min(len(groups), MAX_GROUPS)
    terms = min(_MOST_SCREEN_LINES // shown * _ACROSS_SCREEN, MAX_SCREEN_TERMS)
    tables = _tables(groups, terms, _ACROSS_SCREEN)
    key = f"{counted(len(groups), 'group')} fitted. {_KEY}"
    if len(groups) > shown or len(figures.terms) > terms:
        key += " This is part of the table: see --json, or .table()."
    skipped = [
        f"Skipped {counted(len(names), 'group')} ({reason}): {listed(names, 40)}."
        for reason, names in _skipped_by_reason(groups).items()
    ]
    skipped[MAX_SCREEN_REASONS:] = [first_of(MAX_SCREEN_REASONS, len(skipped), "reason")]
    return screen(
        account_lines(int(figures.rows.sum()), groups.dropped, groups.account),
        *(table.narrowed(24, range(len(table.head))).lines() for table in tables),
        wrapped(key, _note_on_blanks(groups), joined(*_shared_facts(groups)), *skipped),
        wrapped(*(f"! {warning}" for warning in _warnings(groups))),
    )


def groups_digest(groups: GroupResults) -> Digest:
    figures = groups.figures
    first, *further = _tables(groups, MAX_SCREEN_TERMS, _ACROSS_PAGE)
    note = joined(
        _KEY,
        _note_on_blanks(groups),
        first_of(MAX_GROUPS, len(groups), "group"),
        first_of(MAX_SCREEN_TERMS, len(figures.terms), "term"),
    )
    tables = [replace(first, title="The groups", note=note)]
    tables += [replace(table, title="The groups, continued") for table in further]
    if groups.skipped:
        tables.append(_skipped_table(groups))
    fitted = f"{counted(len(groups), 'group')} of {groups.by} fitted"
    return Digest(
        kind="Fit by group",
        title=formula_of(groups.first),
        headline=f"{fitted}, {len(groups.skipped):,} skipped",
        rows=rows_line(int(figures.rows.sum()), groups.dropped, groups.account.skipped),
        sentences=[*filter(None, [joined(*_shared_facts(groups))]), *groups.account.notes],
        tables=tables,
        warnings=[*groups.account.warnings, *_warnings(groups)],
    )


def _shared_facts(groups: GroupResults) -> Iterator[str]:
    """What a single fit's summary says, as far as it is true of every group."""
    first, options = groups.first, groups.options
    if not groups.converged:
        yield "Some groups did NOT converge."
    yield options.loss.description("fitted to each group")
    yield from on_aim(first)
    if options.penalty:
        chosen = "chosen for each group" if options.strength is None else number(options.strength)
        yield f"{options.penalty.capitalize()} of strength {chosen}."
    models = _examined(groups)
    errors = {name: words for name, m in models.items() if (words := joined(*on_errors(m)))}
    for name, words in list(errors.items())[:1]:
        same = len(set(errors.values())) == 1
        yield words if same else f"The groups' errors differ in detail. In {quoted(name)}: {words}"
    # A group that lacks a baseline has no estimate measured from it, and so names none.
    baselines = {
        source: level for m in models.values() for source, level in baselines_of(m).items()
    }
    yield from on_reading(first, baselines)
    if isinstance(first.design, Design) and first.design.knots:
        yield "Each group's splines have their own knots, so compare curves, not coefficients."


def _examined(groups: GroupResults) -> dict[str, FitResult]:
    """Every group's whole fit; or a few, where there are too many to show, as each takes time."""
    names = groups.names if len(groups) <= MAX_GROUPS else groups.names[:_FEW_GROUPS]
    return {name: groups[name] for name in names}


def _warnings(groups: GroupResults) -> list[str]:
    """Those that differ only in figures are given once."""
    alike: dict[str, dict[str, str]] = {}
    models = _examined(groups)
    for name, model in models.items():
        for warning in model.warnings:
            alike.setdefault(re.sub(r"\d[\d.,e+-]*", "", warning), {})[name] = warning
    warnings = []
    for (name, warning), *others in (each.items() for each in alike.values()):
        also = f" Likewise in {listed([other for other, _ in others], 10)}." if others else ""
        warnings.append(f"In {quoted(name)}: {warning}{also}")
    where = "see --json, or each group's warnings."
    if len(warnings) > MAX_WARNINGS:
        warnings[MAX_WARNINGS:] = [f"There are {len(warnings) - MAX_WARNINGS:,} more: {where}"]
    if len(groups) > len(models):
        warnings.append(f"Only the first {len(models)} groups were checked for warnings: {where}")
    return warnings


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


def _tables(groups: GroupResults, terms: int, across: int) -> list[ReportTable]:
    """A row for each of the first groups, with the first so many terms, `across` to a table."""
    figures, names = groups.figures, groups.names[:MAX_GROUPS]
    leading = {"rows": [f"{rows:,}" for rows in figures.rows[:MAX_GROUPS]]}
    if groups.options.loss.share_below is None:
        head = "deviance explained" if groups.options.loss.family else "R²"
        leading[head] = [f"{r2:z.3f}" for r2 in figures.r2[:MAX_GROUPS]]
    columns = [
        (term, [*map(_plus_or_minus, figures.coef[:MAX_GROUPS, j], figures.stderr[:MAX_GROUPS, j])])
        for j, term in enumerate(figures.terms[:terms])
    ]
    parts = [[*leading.items(), *columns[:across]]]
    parts += [columns[j : j + across] for j in range(across, len(columns), across)]
    return [
        ReportTable(
            [groups.by, *(head for head, _ in part)],
            [[name, *(cells[k] for _, cells in part)] for k, name in enumerate(names)],
        )
        for part in parts
    ]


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
