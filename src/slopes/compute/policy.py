"""The one rule for when to load the compiled kernels, which takes half a second and 120 MB.

It goes by the job alone, never by what ran before, so the same call always gives the same bits.
"""

from __future__ import annotations

from enum import IntEnum

BREAK_EVEN = 2**24
"""Over so many numbers, the kernels save about as long as they take to load."""
NUMBERS_PER_SWEPT_COLUMN = 2**20
"""Along a path of lasso fits, each column costs plain sweeps as much as so many numbers do."""


class Reuse(IntEnum):
    """How many such jobs a process may be expected to run, which all share the cost of loading."""

    COMMAND = 1
    FILE = 2
    FRAME = 8
    ARRAYS = 64
    """These are fitted in loops. It leaves every job of under 2¹⁸ numbers without the kernels."""


def worth_compiling(numbers: float, reuse: Reuse) -> bool:
    """Whether a job that works through so many numbers repays loading the kernels."""
    return numbers * reuse >= BREAK_EVEN


def worth_compiling_sweeps(rows: int, width: int, reuse: Reuse) -> bool:
    """The same for a lasso's sweeps, whose cost goes by the columns. No small job waits."""
    wide_enough = worth_compiling(width * NUMBERS_PER_SWEPT_COLUMN, reuse)
    return wide_enough and worth_compiling(rows * width, Reuse.ARRAYS)


def use_kernels(repaid: bool) -> bool:
    """Whether to run a pass's kernel. Uncompiled, as under NUMBA_DISABLE_JIT, they cannot run."""
    if not repaid:
        return False
    import numba

    return not numba.config.DISABLE_JIT
