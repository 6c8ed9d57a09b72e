"""What `--json` prints for groups, descents and comparisons."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from slopes.model.summary import as_record

if TYPE_CHECKING:
    from slopes.model.comparison import Comparison
    from slopes.model.groups import Groups
    from slopes.model.lesson import Descent


def of_groups(groups: Groups) -> dict[str, Any]:
    return {
        "by": groups.by,
        "groups": {name: as_record(model) for name, model in groups.items()},
        "skipped": groups.skipped,
        "dropped": groups.dropped,
        "account": groups.account,
    }


def of_descent(descent: Descent) -> dict[str, Any]:
    names = "method", "rate", "verdict", "steps", "cost", "minimum", "more_steps", "stable_rate"
    record = {name: getattr(descent, name) for name in (*names, "coef", "original")}
    record["explanation"] = " ".join(descent.explanation())
    record["account"] = descent.lesson.account
    beside = {"ladder": descent.ladder, "race": descent.race}
    return record | {name: list(map(of_descent, runs)) for name, runs in beside.items() if runs}


def of_comparison(comparison: Comparison) -> list[dict[str, Any]]:
    records = [vars(candidate) | {"account": comparison.account} for candidate in comparison]
    return [{key: value for key, value in record.items() if key != "model"} for record in records]
