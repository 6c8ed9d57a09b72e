"""Saving a model file, and loading one."""

from __future__ import annotations

import os
from typing import Any

import msgspec
import numpy as np

from slopes.errors import InputError, quoted
from slopes.inputs import note_input
from slopes.output import replacing
from slopes.paths import expanded, near_file
from slopes.results.file.reading import restored
from slopes.results.file.soundness import require
from slopes.results.file.structs import FORMAT, VERSION, Header, SavedFile
from slopes.results.file.writing import saved_groups, saved_model
from slopes.results.fit import FitResult
from slopes.results.groups import GroupResults

MAX_BYTES = 256 * 2**20


def save(fitted: FitResult | GroupResults, path: str | os.PathLike[str]) -> None:
    if isinstance(fitted, FitResult):
        content = SavedFile(FORMAT, VERSION, model=saved_model(fitted))
    else:
        content = SavedFile(FORMAT, VERSION, groups=saved_groups(fitted))
    text = to_json(content) + b"\n"
    if len(text) > MAX_BYTES:
        raise InputError(
            f"The model would take {len(text) >> 20} MB; the limit is {MAX_BYTES >> 20} MB."
        )
    with replacing(path, may_replace="model") as file:
        file.write(text)


def to_json(value: Any) -> bytes:
    """NaN and infinity become null, so that any JSON parser can read the result."""
    return msgspec.json.encode(value, enc_hook=lambda numpy_value: numpy_value.tolist())


def load(path: str | os.PathLike[str]) -> FitResult | GroupResults:
    """Read what `save` wrote: a `Model`, or `Groups`. Nothing in the file is ever run."""
    name, file = quoted(path, 200), expanded(path)
    try:
        with file.open("rb") as stream:
            size = os.fstat(stream.fileno()).st_size  # That of a pipe is 0.
            if size > MAX_BYTES or len(text := stream.read(MAX_BYTES + 1)) > MAX_BYTES:
                raise InputError(
                    f"{name} is larger than a model file can be ({MAX_BYTES >> 20} MB)."
                )
    except OSError as error:
        hint = near_file(file, ".json") if isinstance(error, FileNotFoundError) else ""
        raise InputError(f"Cannot read {name}: {error.strerror}.{hint}") from None
    fitted = from_json(text, name)
    note_input(file, "model")
    return fitted


def from_json(text: bytes, name: str) -> FitResult | GroupResults:
    try:
        text = text.removeprefix(b"\xef\xbb\xbf")
        header = msgspec.json.decode(text, type=Header)
        require(header.format == FORMAT and header.version >= 1, "its format is another")
        if header.version <= VERSION:
            return restored(msgspec.json.decode(text, type=SavedFile, dec_hook=_array))
    except (msgspec.DecodeError, ValueError, LookupError, OverflowError, RecursionError) as error:
        raise InputError(
            f"{name} is not a slopes model, or is damaged: {quoted(error, 150)}. "
            "Make it again with slopes fit --save."
        ) from None
    raise InputError(f"{name} has format version {header.version}. A newer slopes can read it.")


def _array(kind: type, value: Any) -> Any:
    return np.array(value, dtype=np.float64)
