"""All that a page or a notebook says of a result without a picture."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from slopes.report.table import ReportTable

MAX_TABLE_TERMS = 20


@dataclass(frozen=True)
class Digest:
    kind: str
    title: str
    headline: str
    rows: str
    """How many were used, and what became of the others."""
    sentences: Sequence[str]
    tables: Sequence[ReportTable]
    warnings: Sequence[str] = ()
