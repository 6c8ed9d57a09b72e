"""A comparison of formulas, in words and tables."""

from __future__ import annotations

from collections.abc import Iterator

from slopes.errors import counted
from slopes.report.digest import Digest
from slopes.report.table import ReportTable
from slopes.report.text import account_lines, number, rows_line, screen, wrapped
from slopes.results.comparison import Candidate, ComparisonResult


def summarise_comparison(comparison: ComparisonResult) -> str:
    records = [
        {"": "*" if candidate.chosen else "", "formula": candidate.formula} | _figures(candidate)
        for candidate in comparison.candidates
    ]
    table = ReportTable.of(records, prose=(0, 1))
    table = table.without("training RMSE") if "training RMSE" in table.head else table
    key = _key(comparison)
    return screen(
        account_lines(comparison.rows_used, comparison.dropped, comparison.account),
        table.narrowed(48, table.prose).lines(),
        wrapped(f"{_held_out(comparison)} {key}", *_findings(comparison)),
    )


def comparison_digest(comparison: ComparisonResult) -> Digest:
    records = [
        {"formula": _numbered(k, candidate)} | _figures(candidate)
        for k, candidate in enumerate(comparison.candidates, 1)
    ]
    key = _key(comparison)
    table = ReportTable.of(records, title="The candidates", note=f"{_held_out(comparison)} {key}")
    choice, *reasons = _findings(comparison)
    return Digest(
        kind="Comparison",
        title=f"{counted(len(records), 'formula')} for {comparison.target}",
        headline=choice,
        rows=rows_line(comparison.rows_used, comparison.dropped, comparison.account.skipped),
        sentences=[*reasons, *comparison.account.notes],
        tables=[table],
        warnings=comparison.account.warnings,
    )


def _key(comparison: ComparisonResult) -> str:
    if comparison.chosen.heldout_deviance is not None:
        return "Each deviance is the mean for a row."
    return f"RMSE is in the units of {comparison.target}; the cost is z-scored."


def _figures(candidate: Candidate) -> dict[str, str]:
    if candidate.heldout_deviance is not None:
        return {
            "parameters": number(candidate.parameters, 3),
            "training deviance": number(2 * candidate.cost),
            "held-out deviance": number(candidate.heldout_deviance),
            "std error": number(candidate.deviance_stderr, 3),
        }
    return {
        "parameters": number(candidate.parameters, 3),
        "training cost": f"{candidate.cost:.6f}",
        "training RMSE": number(candidate.training_rmse),
        "held-out RMSE": number(candidate.heldout_rmse),
        "std error": number(candidate.heldout_stderr, 3),
    }


def _numbered(k: int, candidate: Candidate) -> str:
    """As the pictures number it."""
    return f"{k}. {candidate.formula}{' (chosen)' if candidate.chosen else ''}"


def _held_out(comparison: ComparisonResult) -> str:
    folds, column = comparison.folds, comparison.column
    if comparison.heldout_by == "time":
        return (
            f"{column} is cut into {folds} stretches, and each in the later half is predicted from "
            "the earlier ones."
        )
    whole = f", of whole clusters of {column}," if column else ""
    return f"Each {'row' if folds == 'loo' else f'of {folds} folds'}{whole} is held out in turn."


def _findings(comparison: ComparisonResult) -> Iterator[str]:
    """The choice and the reasons for it, as sentences."""
    candidates, chosen = comparison.candidates, comparison.chosen
    best = min(candidates, key=lambda candidate: candidate.excess)
    if chosen.excess <= best.excess:
        yield f"Chosen: {chosen.formula}. It does best on the held-out rows."
    else:
        yield (
            f"Chosen: {chosen.formula}. It is the simplest within one standard error of the "
            f"best on the held-out rows, {best.formula}."
        )
    closest = min(candidates, key=lambda candidate: candidate.errors[0])
    if closest.excess > chosen.excess and closest.parameters > chosen.parameters:
        yield (
            f"{closest.formula} has the lowest training cost but does worse on held-out rows: "
            "it is overfitting."
        )
    for candidate in candidates:
        if candidate.model.separated:
            yield f"{candidate.formula} fits some rows perfectly (separation): see its summary."
        elif not candidate.model.converged:
            yield f"{candidate.formula} did not converge, so its figures are rough."
