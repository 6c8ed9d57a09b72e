"""Linear regression by gradient descent: no learning rate to tune, and every step on show."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from slopes import forks  # noqa: F401  It has to see a fork that comes before the first fit.
from slopes.errors import InputError, SlopesWarning

if TYPE_CHECKING:
    from slopes.demo import houses
    from slopes.model.compare import compare
    from slopes.model.comparison import Comparison
    from slopes.model.descend import descend
    from slopes.model.files import load
    from slopes.model.fit import fit, fit_arrays
    from slopes.model.fit_groups import fit_groups
    from slopes.model.groups import Groups
    from slopes.model.lesson import Descent
    from slopes.model.model import Model

__all__ = [
    "Comparison", "Descent", "Groups", "InputError", "Model", "SlopesWarning",
    "compare", "descend", "fit", "fit_arrays", "fit_groups", "houses", "load",
]  # fmt: skip

_HOMES = {
    "demo": ("houses",),
    "model.compare": ("compare",),
    "model.comparison": ("Comparison",),
    "model.descend": ("descend",),
    "model.lesson": ("Descent",),
    "model.files": ("load",),
    "model.fit": ("fit", "fit_arrays"),
    "model.fit_groups": ("fit_groups",),
    "model.groups": ("Groups",),
    "model.model": ("Model",),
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
