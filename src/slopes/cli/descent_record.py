"""What `slopes descend --json` prints."""

from __future__ import annotations

from typing import Any

from slopes.report.descent import explanation
from slopes.results.descent import DescentResult


def descent_record(descent: DescentResult) -> dict[str, Any]:
    record = {
        "method": descent.method,
        "rate": descent.rate,
        "verdict": descent.verdict,
        "steps": descent.steps,
        "cost": descent.cost,
        "minimum": descent.minimum,
        "more_steps": descent.more_steps,
        "stable_rate": descent.stable_rate,
        "coef": descent.coef,
        "original": descent.original,
        "explanation": " ".join(explanation(descent)),
        "account": descent.setup.account,
    }
    beside = {"ladder": descent.ladder, "race": descent.race}
    return record | {name: list(map(descent_record, runs)) for name, runs in beside.items() if runs}
