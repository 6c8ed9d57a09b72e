"""What `--json` prints."""

from __future__ import annotations

from typing import Any

import msgspec

from slopes.cli.descent_record import descent_record
from slopes.questions.likelihood import aic_of, sigma_of
from slopes.results.comparison import ComparisonResult
from slopes.results.file.store import to_json
from slopes.results.fit import FitResult
from slopes.results.groups import GroupResults
from slopes.results.kinds import Result

_INTERNAL = ("mean_log_weight", "deviance", "parameters")
_SERIAL_KEYS = ("time", "correlation", "stretches", "runs_on")


def json_of(result: Result) -> str:
    return formatted(_record(result))


def formatted(record: object) -> str:
    return msgspec.json.format(to_json(record)).decode()


def _record(result: Result) -> object:
    match result:
        case FitResult():
            return _of_fit(result)
        case GroupResults():
            return _of_groups(result)
        case ComparisonResult():
            return _of_comparison(result)
        case _:
            return descent_record(result)


def _of_fit(model: FitResult) -> dict[str, Any]:
    test = model.overall_test
    return {
        "target": model.design.target,
        "coef": model.coef,
        "stderr": model.stderr,
        "freedom": model.freedom,
        "tvalue": model.tvalue,
        "pvalue": model.pvalue,
        "confint": model.confint(),
        "errors": model.uncertainty and model.uncertainty.kind,
        "clusters": {way.name: way.count for way in model.clusters},
        "serial": model.serial and {key: getattr(model.serial, key) for key in _SERIAL_KEYS},
        **{name: value for name, value in vars(model.quality).items() if name not in _INTERNAL},
        "deviance": model.deviance,
        "null_deviance": model.null_deviance,
        "heldout_deviance": model.heldout_deviance,
        "dispersion": model.dispersion,
        "event": model.event,
        "fixed_effects": model.fixed_effects,
        "sigma": sigma_of(model),
        "aic": aic_of(model),
        "overall_test": test and {"f": test[0], "pvalue": test[1]},
        "rows_used": model.rows_used,
        "dropped": model.dropped,
        "skipped": model.skipped,
        "notes": model.notes,
        "converged": model.converged,
        "separated": model.separated,
        "status": model.outcome.status,
        "steps": model.outcome.steps,
        "optimality": model.outcome.optimality,
        "strength": model.strength,
        "scale": model.scale,
        "warnings": model.warnings,
    }


def _of_groups(groups: GroupResults) -> dict[str, Any]:
    return {
        "by": groups.by,
        "groups": {name: _of_fit(model) for name, model in groups.items()},
        "skipped": groups.skipped,
        "dropped": groups.dropped,
        "account": groups.account,
    }


def _of_comparison(comparison: ComparisonResult) -> list[dict[str, Any]]:
    records = [vars(each) | {"account": comparison.account} for each in comparison.candidates]
    return [{key: value for key, value in record.items() if key != "model"} for record in records]
