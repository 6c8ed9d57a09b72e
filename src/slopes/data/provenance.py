"""What a result tells of where its rows came from."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from slopes.columns import Account


def _none() -> None:
    return None


@dataclass(frozen=True)
class Provenance:
    """What became of the input on its way to a fit."""

    dropped: Mapping[str, int] = field(default_factory=dict)
    """How many rows were not used, by reason."""
    account: Account = field(default_factory=Account)
    has_codes: bool = False
    """Whether a column seems to mark its missing values by a number such as -999."""
    date_column: Callable[[], str | None] = _none
    """Finds the table's first column of dates, while the table is open."""
