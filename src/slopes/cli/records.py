"""What `--json` prints for groups, descents and comparisons."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from slopes.report.summary import as_record

if TYPE_CHECKING:
    from slopes.results.comparison import ComparisonResult
    from slopes.results.descent import DescentResult
    from slopes.results.groups import GroupResults


def of_groups(groups: GroupResults) -> dict[str, Any]:
    return {
        "by": groups.by,
        "groups": {name: as_record(model) for name, model in groups.items()},
        "skipped": groups.skipped,
        "dropped": groups.dropped,
        "account": groups.account,
    }


def of_descent(descent: DescentResult) -> dict[str, Any]:
    names = "method", "rate", "verdict", "steps", "cost", "minimum", "more_steps", "stable_rate"
    record = {name: getattr(descent, name) for name in (*names, "coef", "original")}
    record["explanation"] = " ".join(descent.explanation())
    record["account"] = descent.setup.account
    beside = {"ladder": descent.ladder, "race": descent.race}
    return record | {name: list(map(of_descent, runs)) for name, runs in beside.items() if runs}


def of_comparison(comparison: ComparisonResult) -> list[dict[str, Any]]:
    records = [vars(candidate) | {"account": comparison.account} for candidate in comparison]
    return [{key: value for key, value in record.items() if key != "model"} for record in records]
