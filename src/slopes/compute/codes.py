"""The distinct values of a column, and each row's place among them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

_FIRST_LOOK, _ROWS_A_LEVEL = 8192, 20
"""So many rows, or so many for each, most often show every level."""
_SEARCHED = 256
"""Among more values, sorting the rows is quicker than a search for each."""


def distinct_of(values: NDArray[Any]) -> NDArray[Any]:
    """In order. `np.unique` hashes integers, which is many times slower where few repeat."""
    if values.dtype.kind not in "iu" or not len(values):
        return np.unique(values)
    ordered = np.sort(values)
    return ordered[np.append(True, ordered[1:] != ordered[:-1])]


def mark_present(present: NDArray[np.bool_], codes: NDArray[Any]) -> None:
    """Set the flag of each code that occurs. The rest go unread once every flag is set."""
    present[codes[: max(_FIRST_LOOK, _ROWS_A_LEVEL * len(present))]] = True
    if not present.all():
        present[codes] = True


def factorised(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Codes, and the values that they stand for. Integers close together need no sort."""
    if values.dtype.kind == "i" and len(values):
        low, high = int(values.min()), int(values.max())
        if high - low < len(values):
            above = np.subtract(values, low, dtype=np.intp) if low else values
            used = np.zeros(high - low + 1, np.bool_)
            mark_present(used, above)
            codes = above if used.all() else (used.cumsum(dtype=np.int32) - 1).take(above)
            return codes, low + used.nonzero()[0]
    if len(distinct_of(values[: 8 * _SEARCHED])) > _SEARCHED:
        distinct, codes = np.unique(values, return_inverse=True)
        return codes, distinct
    distinct = distinct_of(values)
    return distinct.searchsorted(values), distinct
