"""Whether to load the compiled kernels, which takes half a second and 120 MB."""

from __future__ import annotations

from contextvars import ContextVar

one_off: ContextVar[bool] = ContextVar("one_off", default=False)
"""Set where the process ends with this job, so that no later job shares the cost of loading."""


def use_kernels(repaid: bool) -> bool:
    """Whether to run a pass's kernel. Uncompiled, as under NUMBA_DISABLE_JIT, they cannot run."""
    if not repaid:
        return False
    import numba

    return not numba.config.DISABLE_JIT
