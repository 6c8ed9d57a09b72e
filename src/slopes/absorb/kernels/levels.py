"""Between rows and their levels. `columns` has one of the design's in each of its rows."""

from __future__ import annotations

import numpy as np

from slopes.compute.arrays import Floats, Indices
from slopes.compute.jit import compiled

_RUN = 1024
"""So many rows' levels stay in cache from one column to the next."""


@compiled()
def subtract(values: Floats, codes: Indices, columns: Floats) -> None:
    for start in range(0, len(codes), _RUN):
        own = codes[start : start + _RUN]
        for j in range(len(columns)):
            column = columns[j, start : start + _RUN]
            for i in range(len(own)):
                column[i] -= values[np.uintp(own[i]), j]
