"""What `slopes descend --json` prints."""

from __future__ import annotations

from typing import Any

from slopes.report.descent import formula_text, logged
from slopes.report.descent_verdict import explanation, race_in_words
from slopes.results.descent import DescentResult, DescentsResult


def descent_record(result: DescentResult | DescentsResult) -> object:
    if isinstance(result, DescentsResult):
        return list(map(_of_descent, result.descents))
    return _of_descent(result)


def _of_descent(descent: DescentResult) -> dict[str, Any]:
    setup = descent.setup
    record: dict[str, Any] = {
        "formula": formula_text(setup),
        "method": descent.method,
        "rate": descent.rate,
        "constants": descent.constants,
        "strength": setup.strength,
        "scaling": descent.scaling,
        "verdict": descent.verdict,
        "steps": descent.steps,
        "converged_at": descent.converged_at,
        "cost": descent.cost,
        "minimum": descent.minimum,
        "more_steps": descent.more_steps,
        "stable_rate": descent.stable_rate,
        "coef": descent.coef,
        "original": descent.original,
        "log": vars(logged(descent)),
        "explanation": " ".join(explanation(descent)),
        "account": setup.account,
    }
    if descent.ladder:
        record["ladder"] = list(map(_of_descent, descent.ladder))
    if descent.race:
        record["race"] = list(map(_of_descent, descent.race))
        record["race_explanation"] = race_in_words(descent.race)
    return record
