"""Whether a job repays loading the compiled kernels, which takes about half a second."""

from __future__ import annotations

from contextvars import ContextVar

one_off: ContextVar[bool] = ContextVar("one_off", default=False)
"""Set where the process ends with this job, so that no later job shares the cost of loading."""


def worth_compiling(cells: float, least: float) -> bool:
    """For a pass over `cells` numbers, in a process that would gain from `least` on."""
    return cells >= (2**26 if one_off.get() else least)
