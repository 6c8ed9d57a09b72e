"""A pytest plug-in that puts our estimators in the place of scikit-learn's, in its test modules."""

from __future__ import annotations

from collections import defaultdict
from typing import Any
from unittest import mock

import pytest
from sklearn import linear_model

from benchmarks.conformance.known import reason_for
from slopes import estimators
from slopes.estimators.inputs import Inputs

_UNEXPECTED = "not expected"
_outcomes: dict[str, set[str]] = defaultdict(set)
"""The reasons for failing of each test function that fitted one of ours."""
_fits = mock.patch.object(Inputs, "of", wraps=Inputs.of).start()


def pytest_configure() -> None:
    """scikit-learn's own modules are loaded by now, and keep their own classes."""
    for name in estimators.__all__:
        setattr(linear_model, name, getattr(estimators, name))


def pytest_collection_modifyitems(items: list[Any]) -> None:
    """Swap those that were imported from private modules too."""
    for item in items:
        for name in set(estimators.__all__) & set(vars(item.module)):
            setattr(item.module, name, getattr(estimators, name))
        parameters = getattr(getattr(item, "callspec", None), "params", {})
        for key, value in parameters.items():
            parameters[key] = _swapped(value)


def _swapped(value: Any) -> Any:
    kind = value if isinstance(value, type) else type(value)
    if kind.__name__ not in estimators.__all__ or not kind.__module__.startswith("sklearn"):
        return value
    ours = getattr(estimators, kind.__name__)
    return ours if value is kind else ours(**value.get_params(deep=False))


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    if report.failed or (report.passed and report.when == "call" and _fits.called):
        test = report.nodeid.partition("::")[2].partition("[")[0]
        reasons = _outcomes[test]
        if report.failed:
            reasons.add(reason_for(test, report.longreprtext) or _UNEXPECTED)
    _fits.reset_mock()


def pytest_sessionfinish(session: pytest.Session) -> None:
    unexpected = any(_UNEXPECTED in reasons for reasons in _outcomes.values())
    session.exitstatus = int(unexpected or not _outcomes)


def pytest_terminal_summary(terminalreporter: Any) -> None:
    by_reason = defaultdict(list)
    for test, reasons in _outcomes.items():
        by_reason[_UNEXPECTED if _UNEXPECTED in reasons else min(reasons, default="pass")].append(
            test
        )
    write = terminalreporter.write_line
    write("| outcome | test functions |\n|---|---:|")
    for reason, tests in sorted(by_reason.items(), key=lambda pair: -len(pair[1])):
        write(f"| {reason} | {len(tests)} |")
    for test in by_reason[_UNEXPECTED]:
        write(f"{_UNEXPECTED}: {test}")
