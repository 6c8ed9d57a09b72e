"""Which kind of moments some rows get. Past MAX_WIDTH columns they are wide, and stay implicit."""

from __future__ import annotations

from slopes.errors import InputError
from slopes.hessians.data import Data
from slopes.hessians.dense import DenseData
from slopes.hessians.implicit import ImplicitData
from slopes.moments.gather import MAX_WIDTH
from slopes.moments.moments import Moments
from slopes.rows.block import Rows, settled

_FEW_DENSE_COLUMNS = 64
_MOST_RECODED = 512
"""Each new level copies the moments so far, which past so many columns costs more than a pass."""


def kind_for(width: int) -> type[Data]:
    return ImplicitData if width > MAX_WIDTH else DenseData


def read(rows: Rows, gathered: Moments | None = None) -> Data:
    """The rows with their moments, from one pass unless they have been `gathered` already."""
    if gathered is not None:
        return DenseData(rows, gathered).checked()
    return kind_for(rows.width).read(rows)


def require_dense(width: int, refusal: str) -> None:
    """Refuse a job that needs the moments written out, if there are too many columns for that."""
    if kind_for(width) is ImplicitData:
        raise InputError(refusal)


def as_dense(data: Data, job: str) -> DenseData:
    """The same data, for a `job` that needs the moments written out."""
    if not isinstance(data, DenseData):
        raise InputError(f"{job} at most {MAX_WIDTH:,} columns.")
    return data


def worth_gathering_early(width: int, may_be_recoded: bool) -> bool:
    """Whether to gather moments while a file is first read, before all its levels are known."""
    return width <= (_MOST_RECODED if may_be_recoded else MAX_WIDTH)


def ready_for_passes(rows: Rows, dense_columns: int) -> Rows:
    """Wide rows get dozens of passes. They are encoded once, if that takes little more memory."""
    if kind_for(rows.width) is ImplicitData and dense_columns <= _FEW_DENSE_COLUMNS:
        return settled(rows)
    return rows
