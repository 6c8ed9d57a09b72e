"""Linear regression by gradient descent: no learning rate to tune, and every step on show."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from slopes.compute import forks  # noqa: F401  It has to see a fork that comes before the first fit.
from slopes.errors import InputError, SlopesWarning

if TYPE_CHECKING:
    from slopes.api.functions import compare, fit, fit_arrays, fit_groups
    from slopes.api.results import Comparison, Descent, Groups, Model
    from slopes.demo import houses
    from slopes.fitting.descend import descend
    from slopes.results.file.store import load

__all__ = [
    "Comparison", "Descent", "Groups", "InputError", "Model", "SlopesWarning",
    "compare", "descend", "fit", "fit_arrays", "fit_groups", "houses", "load",
]  # fmt: skip

_HOMES = {
    "demo": ("houses",),
    "api.functions": ("compare", "fit", "fit_arrays", "fit_groups"),
    "api.results": ("Comparison", "Descent", "Groups", "Model"),
    "fitting.descend": ("descend",),
    "results.file.store": ("load",),
}


def __getattr__(name: str) -> Any:
    """Import each part when it is first used, so that starting up costs only what is needed."""
    if name == "estimators":
        return import_module("slopes.estimators")
    for module, names in _HOMES.items():
        if name in names:
            return globals().setdefault(name, getattr(import_module(f"slopes.{module}"), name))
    raise AttributeError(f"module 'slopes' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
