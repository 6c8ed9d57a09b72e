"""Any result, on one screen of text or as the digest of a page."""

from __future__ import annotations

from typing import TypeAlias

from slopes.report.comparison import comparison_digest, comparison_text
from slopes.report.descent import descent_digest, descent_text
from slopes.report.digest import Digest
from slopes.report.fit import fit_digest, fit_text
from slopes.report.groups import groups_digest, groups_text
from slopes.results.comparison import ComparisonResult
from slopes.results.descent import DescentResult
from slopes.results.fit import FitResult
from slopes.results.groups import GroupResults

Result: TypeAlias = FitResult | GroupResults | ComparisonResult | DescentResult


def summarise(result: Result) -> str:
    match result:
        case FitResult():
            return fit_text(result)
        case GroupResults():
            return groups_text(result)
        case ComparisonResult():
            return comparison_text(result)
        case DescentResult():
            return descent_text(result)


def digest_of(result: Result) -> Digest:
    match result:
        case FitResult():
            return fit_digest(result)
        case GroupResults():
            return groups_digest(result)
        case ComparisonResult():
            return comparison_digest(result)
        case DescentResult():
            return descent_digest(result)
