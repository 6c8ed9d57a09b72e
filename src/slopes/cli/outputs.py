"""Refusing, before any work, a command whose outputs would destroy its inputs or each other."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from slopes.errors import InputError, quoted
from slopes.inputs import forget_inputs, note_input, role_of
from slopes.output import check_output
from slopes.paths import descriptor_at, expanded, regular_file

_OUTPUTS = ("save", "report", "plot", "animate", "output")
_NOT_CSV = (".xlsx", ".xls", ".parquet", ".json", ".jsonl", ".gz")
_STREAMS = {1: "standard output", 2: "standard error"}


def check_outputs(arguments: Mapping[str, Any]) -> None:
    named: dict[str, Path] = {name: arguments[name] for name in _OUTPUTS if arguments.get(name)}
    _note_inputs(arguments)
    if role := role_of(1):
        raise InputError(
            f"Standard output would be written into the {role}. Redirect it elsewhere."
        )
    for name, path in named.items():
        is_table = name == "output"
        check_output(path, "model" if name == "save" else None, f"--{name}", is_table)
        _check_suffix(name, path)
    _check_distinct(named)


def _note_inputs(arguments: Mapping[str, Any]) -> None:
    from slopes.tables import expand

    forget_inputs()
    if "model" in arguments:
        note_input(expanded(arguments["model"]), "model")
    for table in (arguments.get(name) for name in ("file", "effects")):
        if table is not None:
            expand(table)


def _check_suffix(name: str, path: Path) -> None:
    if name == "plot" and path.suffix.lower() not in (".png", ".svg"):
        raise InputError("--plot needs a name that ends in .png or .svg.")
    if name == "animate" and path.suffix.lower() != ".gif":
        raise InputError("--animate needs a name that ends in .gif.")
    if name == "output" and path.suffix.lower() in _NOT_CSV:
        raise InputError(
            f"Predictions are written as CSV, which {quoted(path, 200)} is not. Use .csv."
        )


def _check_distinct(named: dict[str, Path]) -> None:
    """Outputs may share a stream, where each follows the last, but not a file that one replaces."""
    streams = {_identity(number): name for number, name in _STREAMS.items()}
    files: dict[object, str] = {}
    for name, path in named.items():
        target = expanded(path)
        if (identity := _identity(target)) is None:
            continue
        replaces = descriptor_at(target) is None
        if other := files.get(identity) or (replaces and streams.get(identity)):
            raise InputError(f"--{name} would overwrite the file of {other}. Give it another name.")
        (files if replaces else streams)[identity] = f"--{name}"


def _identity(place: Path | int) -> object:
    """What all the names of a file share, even before it is made. None for a pipe or a device."""
    if status := regular_file(place):
        return status.st_dev, status.st_ino
    if isinstance(place, int) or place.exists():
        return None
    return os.path.normcase(os.path.realpath(place))
