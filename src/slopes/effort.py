"""A hint on whether to load the compiled kernels, which takes half a second and 120 MB."""

from __future__ import annotations

from contextvars import ContextVar

one_off: ContextVar[bool] = ContextVar("one_off", default=False)
"""Set where the process ends with this job, so that no later job shares the cost of loading."""
