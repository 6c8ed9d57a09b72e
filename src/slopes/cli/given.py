"""The arguments that a command was given, checked before it does any work."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from slopes.cli.outputs import check_outputs
from slopes.errors import InputError


def checked(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Those that were given, once it is known to be safe to act on them."""
    arguments = dict(arguments)  # A debugger rewrites `locals()` as it goes.
    for name, value in arguments.items():
        if value == Path("-"):
            shown = "MODEL" if name == "model" else f"--{name}"
            raise InputError(f"{shown} needs a file's name, not -.")
    check_outputs(arguments)
    given = {name: value for name, value in arguments.items() if value is not None}
    if any("\udc80" <= letter <= "\udcff" for letter in "".join(given.get("missing", ()))):
        raise InputError("--missing holds bytes that are not text in this terminal's encoding.")
    return given
