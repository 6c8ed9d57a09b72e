"""The standard streams, which may be closed, full, or unable to spell a name."""

from __future__ import annotations

import codecs
import io
import json
import os
import re
import sys
from contextlib import suppress
from typing import TextIO

from slopes.errors import InputError

_IN_ASCII = {
    "²": "^2", "±": "+/-", "×": "*", "−": "-", "–": "-", "…": "...", "σ": "sigma", "Σ": "sum",
    "│": "|", "└": "+", **dict.fromkeys("▁▂▃", "_"), **dict.fromkeys("▄▅▆▇█", "#"),
}  # fmt: skip
"""The symbols of our own summaries."""


def prepare_streams() -> None:
    for stream in sys.stdin, sys.stdout, sys.stderr:
        if stream is None:  # A file opened later would take its number, and be written over.
            os.open(os.devnull, os.O_RDONLY)
    if sys.stderr is None:
        sys.stderr = io.StringIO()
    codecs.register_error("slopes", _spelt_out)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="slopes")


def _spelt_out(error: UnicodeError) -> tuple[str, int]:
    """What an encoding lacks, in a form that keeps different names apart."""
    assert isinstance(error, UnicodeEncodeError)
    lacking = error.object[error.start : error.end]
    spelt = "".join(_IN_ASCII.get(letter, letter) for letter in lacking)
    return spelt.encode("ascii", "backslashreplace").decode(), error.end


def standard_output() -> TextIO:
    if sys.stdout is None:
        raise InputError("Standard output is closed, so the result cannot be printed.")
    return sys.stdout


def print_json(text: str) -> None:
    """Unless the stream is UTF-8, escapes keep the text valid whichever way it is decoded."""
    out = standard_output()
    if codecs.lookup(out.encoding or "utf-8").name != "utf-8":
        text = re.sub(r"[^\x00-\x7f]+", lambda match: json.dumps(match[0])[1:-1], text)
    print(text, file=out, flush=True)


def tell(message: str) -> None:
    """Print a message, if it can be: that it cannot is no reason to lose the result."""
    try:
        print(message, file=sys.stderr, flush=True)
    except OSError:
        abandon(sys.stderr)


def abandon(stream: TextIO | None) -> None:
    """Let what a failed stream still holds go nowhere, or Python would try it again on exit."""
    if stream is not None:
        with suppress(OSError), open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())
