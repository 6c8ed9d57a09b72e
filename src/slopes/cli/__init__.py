"""The command line: arguments in, text out."""

from __future__ import annotations

import os
import signal
import sys
import warnings

from slopes.effort import one_off
from slopes.errors import InputError


def main() -> None:
    """Exit with 0 for a result, 2 for bad input, and 1 for a fit that did not converge."""
    from slopes.cli.commands import app

    # Leaving by an exception lets each draft of an output file be removed on the way out.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    for stream in sys.stdout, sys.stderr:
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    warnings.showwarning = lambda message, *_, **__: print(f"slopes: {message}", file=sys.stderr)
    brief = one_off.set(True)
    try:
        app(prog_name="slopes")
    except InputError as error:
        _fail(str(error))
    except MemoryError:
        _fail("There is not enough memory for this. Use fewer terms, or merge rare categories.")
    except OSError as error:
        os.dup2(
            os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno()
        )  # Nothing more can be flushed.
        _fail(f"Cannot go on: {error.strerror or error}.")
    finally:
        one_off.reset(brief)


def _fail(message: str) -> None:
    print(f"slopes: {message}", file=sys.stderr)
    sys.exit(2)
