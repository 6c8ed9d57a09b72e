"""The arguments that a command was given, checked before it does any work."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Mapping
from typing import Any

from slopes.cli.outputs import check_outputs
from slopes.errors import InputError


def checked(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those that were given, once it is known to be safe to act on them."""
    arguments = dict(arguments)  # A debugger rewrites `locals()` as it goes.
    _check_not_repeated(arguments)
    check_outputs(arguments)
    given = {name: value for name, value in arguments.items() if value is not None}
    if any("\udc80" <= letter <= "\udcff" for letter in "".join(given.get("missing", ()))):
        raise InputError("--missing holds bytes that are not text in this terminal's encoding.")
    return given


def _check_not_repeated(arguments: Mapping[str, Any]) -> None:
    """Click would silently keep only the last."""
    words = Counter(word.partition("=")[0] for word in sys.argv[1:])
    for name, value in arguments.items():
        option = "--" + name.replace("_", "-")
        if words[option] > 1 and not isinstance(value, list | bool):
            raise InputError(f"{option} is given more than once. Keep one.")
