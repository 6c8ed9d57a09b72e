"""What a result tells of where its rows came from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from slopes.columns import Account


@dataclass(frozen=True)
class Provenance:
    """What became of the input on its way to a fit."""

    dropped: Mapping[str, int] = field(default_factory=dict)
    """How many rows were not used, by reason."""
    account: Account = field(default_factory=Account)
    has_codes: bool = False
    """Whether a column seems to mark its missing values by a number such as -999."""
