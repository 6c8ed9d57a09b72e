"""Linear regression by gradient descent: no learning rate to tune, and every step on show."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from slopes.compute import forks  # noqa: F401  It has to see a fork that comes before the first fit.
from slopes.errors import InputError, SlopesWarning

__all__ = [
    "Comparison", "Descent", "Descents", "Groups", "InputError", "Model", "SlopesWarning",
    "compare", "descend", "descend_arrays", "fit", "fit_arrays", "fit_groups", "houses", "load",
]  # fmt: skip

# A type checker that saw `__getattr__` would accept any name, however it was spelt.
if TYPE_CHECKING:
    from slopes import estimators as estimators
    from slopes.api.comparison import Comparison, compare
    from slopes.api.descend import descend, descend_arrays
    from slopes.api.descent import Descent, Descents
    from slopes.api.fit import fit, fit_arrays
    from slopes.api.groups import Groups, fit_groups
    from slopes.api.load import load
    from slopes.api.model import Model
    from slopes.demo import houses
else:
    _MODULES = {
        "slopes.api.comparison": ("Comparison", "compare"),
        "slopes.api.descend": ("descend", "descend_arrays"),
        "slopes.api.descent": ("Descent", "Descents"),
        "slopes.api.fit": ("fit", "fit_arrays"),
        "slopes.api.groups": ("Groups", "fit_groups"),
        "slopes.api.load": ("load",),
        "slopes.api.model": ("Model",),
        "slopes.demo": ("houses",),
    }

    def __getattr__(name: str) -> object:
        """Import each part when it is first used, so that starting up costs only what is needed."""
        if name == "estimators":
            return import_module("slopes.estimators")
        for module, names in _MODULES.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(module), name))
        raise AttributeError(f"module 'slopes' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
